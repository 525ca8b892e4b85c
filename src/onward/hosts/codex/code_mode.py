"""Codex's code mode, in which the model calls tools from JavaScript and prints what it likes of the results.

A plan is left only as that source. So are commands, in the legacy format.
"""

from __future__ import annotations

import json
import re
from typing import Any

from onward.model.record import Record

_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
_PLAN_SOURCE = 8000
_MOST_FIELDS = 100
_ESCAPES = {"n": "\n", "t": "\t"}
_SHORT_LINE = 40


class Printed(Record):
    """What a script printed of its commands."""

    output: str
    awaits: str = ""  # "cell 7" or "process 4711", while that is still running
    exit_code: int | None = None


def plan_steps(script: str) -> list[dict[str, str]]:
    """The steps of the last plan that a script sets."""
    source = script.rpartition("update_plan(")[2][:_PLAN_SOURCE]
    pairs = zip(_values("step", source), _values("status", source), strict=False)
    return [{"step": text, "status": status} for text, status in pairs]


def commands(script: str) -> str:
    """The commands that a script spells out, one after another."""
    calls = script.split("tools.exec_command(")[1:_MOST_FIELDS]
    return "\n".join(command for call in calls for command in _values("cmd", call)[:1])


def polled(script: str) -> str:
    """The process that a script waits for, if any."""
    found = re.search(r"""tools\.write_stdin\(\s*+\{\s*+["']?session_id\W{1,9}(\d+)""", script)
    return f"process {found[1]}" if found else ""


def printed(output: Any) -> Printed:
    """Take a script's result apart. It has an exit code or a process's id only if the model printed one."""
    first, *blocks = [output] if isinstance(output, str) else [block.get("text", "") for block in output]
    status, _, text = first.partition("\nOutput:\n")
    if cell := re.match(r"Script running with cell ID (\w+)", status):
        return Printed(output="", awaits=f"cell {cell[1]}")
    result = Printed(output="", exit_code=None if status.startswith("Script completed") else 1)
    for block in filter(None, (text, *blocks)):
        _add(result, block)
    return result


def _add(result: Printed, block: str) -> None:
    if not (fields := _whole_result(block)):
        last_line = block.rstrip().rpartition("\n")[2][: _SHORT_LINE + 1]
        told = re.fullmatch(r"(?i)(session|exit)[_ ]?(?:id|code)?\W{1,3}(\d{1,9})", last_line)
        names = {"session": "session_id", "exit": "exit_code"}
        fields = {"output": block} | ({names[told[1].lower()]: int(told[2])} if told else {})
    result.output += f"{fields['output'].rstrip()}\n"
    if fields.get("session_id"):
        result.awaits = f"process {fields['session_id']}"
    if isinstance(code := fields.get("exit_code"), int):
        result.exit_code = result.exit_code or code


def _whole_result(block: str) -> dict[str, Any]:
    """A command's result that was printed as JSON."""
    try:
        fields = json.loads(block) if block.startswith('{"') and '"output":"' in block else {}
    except ValueError:  # cut for its length
        return {}
    return fields if isinstance(fields.get("output"), str) else {}


def _values(name: str, source: str) -> list[str]:
    """The strings given to a key, which may be bare, in any of JavaScript's quotes."""
    found = re.findall(rf"""\b{name}["']?\s*+:\s*+({_STRING})""", source)
    return [re.sub(r"\\(.)", lambda sign: _ESCAPES.get(sign[1], sign[1]), each[1:-1]) for each in found]
