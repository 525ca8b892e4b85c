"""The optional Kingfisher scanner."""

import pytest

from onward.system.secret_scan import scan

GITHUB = "ghp_" + "sbUsUmRNn8X74dFU0DJ9Fm1mvdCgtH474T38"
DOPPLER = "dp." + "pt." + "sbUsUmRNn8X74dFU0DJ9Fm1mvdCgtH474T38qW3zLk9"


def found(text):
    return [text[secret.start : secret.end] for secret in scan(text)]


def test_a_secret_is_found_once_and_a_commit_is_spared():
    assert found(f"é 重 {GITHUB} in 9ec5363891718accd35b9b31d92c559fe2b338f1") == [GITHUB]


def test_the_scanner_adds_its_own_finds_at_their_characters():
    pytest.importorskip("kingfisher_sdk", reason="needs onward[scanner]")
    assert found(f"é 重 {DOPPLER} é {GITHUB} é") == [DOPPLER, GITHUB]
