"""One transcript that cannot be opened hides no other, and holds nothing up."""

import os
import shutil

import pytest

from onward.hosts.registry import HOSTS
from onward.hosts.transcripts import jsonl
from tests.support import FIXTURES


@pytest.mark.skipif(os.name == "nt", reason="needs a named pipe")
@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("claude-code", ".claude/projects/shop/agent-1.jsonl"),
        ("codex", ".codex/sessions/2026/01/01/rollout-1.jsonl"),
        ("codex", ".codex/sessions/2026/01/01/rollout-1.jsonl.zst"),
        ("opencode", ".local/share/opencode/opencode.db"),
    ],
)
def test_a_pipe_in_a_transcripts_place_is_passed_over(home, host, name):
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    os.mkfifo(home / name)
    assert list(HOSTS[host].reader().sources()) == []


def test_openclaws_session_files_are_listed_even_if_they_cannot_be_opened(home, monkeypatch):
    def refuse(path, *_):
        raise PermissionError(path)

    shutil.copytree(FIXTURES / "openclaw" / "2026.5.2", home / ".openclaw")
    reader = HOSTS["openclaw"].reader()
    sessions = [source.session for source in reader.sources()]
    monkeypatch.setattr(jsonl, "open_file", refuse)
    assert [source.session for source in reader.sources()] == sessions != []
