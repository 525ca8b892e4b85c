"""A program written against the released version keeps working: the surface may grow, but never shrink."""

import json
import os
from importlib import import_module

import pytest

from tests import surface
from tests.support import FIXTURES


def released(part):
    rows = map(json.loads, (FIXTURES / "released/surface-1.jsonl").read_text("utf-8").splitlines())
    subjects = {subject: facts for name, subject, *facts in rows if name == part}
    assert subjects
    return subjects


def test_every_verb_keeps_its_flags_and_arguments():
    import_module("nh3")  # under Wine, where it cannot load, this skips
    verbs = released("commands")
    assert surface.broken(verbs, surface.commands(verbs)) == []


def test_json_keeps_its_keys(tmp_path):
    assert surface.broken(released("json"), surface.json_keys(tmp_path)) == []


def test_mcp_tools_keep_their_arguments_and_results():
    import_module("pydantic_core")  # under Wine, where it cannot load, this skips
    assert surface.broken(released("mcp"), surface.mcp_tools()) == []


@pytest.mark.skipif(os.name == "nt", reason="the recorded commands are those for a POSIX shell")
def test_hook_commands_keep_their_bytes():
    assert surface.broken(released("hooks"), surface.hook_commands()) == []
