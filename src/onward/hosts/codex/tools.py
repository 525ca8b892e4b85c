"""Commands, edits and plans in a Codex transcript, however the version at hand logs them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from onward.hosts.codex import code_mode
from onward.hosts.transcripts.entries import plan_of
from onward.hosts.transcripts.jsonl import Json, remember
from onward.hosts.transcripts.prompts import user_answer
from onward.model.transcript import Command, Edit, Entry, Message, ToolUse

_SHELLS = ("exec_command", "shell", "shell_command", "container.exec")
_PATCH = "apply_patch"
_ASK = "request_user_input"
_POLLS = {"write_stdin": ("process", "session_id"), "wait": ("cell", "cell_id")}
_INTERRUPTED = 130
_PATCHED = "Success. Updated the following files:\n"


class Tools:
    """Pairs calls with results. A result may be logged twice, so the first one ends the wait."""

    def __init__(self, memory: Json) -> None:
        self.memory = memory
        self.calls: dict[str, list[str]] = memory.setdefault("calls", {})  # call or process: [key, command]

    def wants_result(self, line: bytes, *, successes: bool) -> bool:
        """Whether a result's line is worth parsing. Results are most of a file's bytes."""
        if (call := _call_id(line)) and call not in self.calls:
            return False
        if successes or not _is_plain_success(line):
            return True
        self.calls.pop(call, None)
        return False

    def skip_if_successful(self, line: bytes) -> bool:
        """Whether a command ended in success. If so, its other results are no longer awaited."""
        if is_success := line.rfind(b',"exit_code":0,') > 0:
            self._stop_waiting(_call_id(line))
        return is_success

    def translate(self, item: Json, time: float) -> Iterable[Entry]:
        """The entries of a response item, an event or a completed item."""
        key = str(item.get("call_id") or item.get("id") or "")
        match item.get("type"):
            case "function_call":
                return self._function(item, key, time)
            case "local_shell_call":
                return self._run(_script(item["action"]["command"]), key, time)
            case "custom_tool_call" if item["name"] == _PATCH:
                return self._run(_PATCH, key, time)
            case "custom_tool_call" if "update_plan(" in item["input"] or self.memory.get("legacy"):
                return self._scripted(item, key, time)
            case "custom_tool_call" | "web_search_call" | "McpToolCall" | "WebSearch":
                return [ToolUse(time=time, tool=item.get("name") or item["type"])]
            case "function_call_output" | "custom_tool_call_output" if key in self.calls:
                return self._output(item["output"], key, time)
            case "CommandExecution" | "exec_command_end":
                return self._ran(item, key, time)
            case "FileChange" | "patch_apply_end":
                self.calls.pop(key, None)
                applied = item.get("success", item.get("status") == "completed")
                changes = item["changes"].items() if applied else ()
                return [self._edit(change.get("move_path") or path, time) for path, change in changes]
        return ()

    def end_turn(self) -> None:
        """Stop waiting for results that were passed over unread. A process may outlast the turn."""
        for key in [key for key in self.calls if not key.startswith("process ")]:
            del self.calls[key]

    def _stop_waiting(self, key: str) -> None:
        """A command may be awaited as itself, as a process, or through a call that polls the process."""
        for call in [call for call, (command_key, _) in self.calls.items() if command_key == key]:
            del self.calls[call]

    def _function(self, call: Json, key: str, time: float) -> Iterator[Entry]:
        name = call["name"]
        if name == _PATCH:
            yield from self._run(_PATCH, key, time)
        elif name in _SHELLS:
            arguments = json.loads(call["arguments"])
            yield from self._run(_script(arguments.get("cmd") or arguments["command"]), key, time)
        elif name == "update_plan":
            yield plan_of(time, json.loads(call["arguments"])["plan"], "step")
        elif name == _ASK:
            questions = json.loads(call["arguments"])["questions"]
            asked = self.memory["asked"] = [[each["id"], each["question"]] for each in questions]
            remember(self.calls, key, [key, _ASK])
            text = "\n".join([question for _, question in asked])
            yield Message(role="agent", time=time, text=text, key=key, kind="question")
        else:
            yield ToolUse(time=time, tool=name)
            if name in _POLLS:
                awaited, argument = _POLLS[name]
                self._poll(f"{awaited} {json.loads(call['arguments']).get(argument)}", key)

    def _scripted(self, call: Json, key: str, time: float) -> Iterator[Entry]:
        script = call["input"]
        if "update_plan(" in script and (steps := code_mode.plan_steps(script)):
            yield plan_of(time, steps, "step")
        if not self.memory.get("legacy"):
            return
        if command := code_mode.commands(script):
            yield from self._run(command, key, time)
        else:
            yield ToolUse(time=time, tool=call["name"])
            self._poll(code_mode.polled(script), key)

    def _poll(self, awaited: str, key: str) -> None:
        if awaited in self.calls:
            self.calls[key] = self.calls.pop(awaited)

    def _run(self, command: str, key: str, time: float) -> Iterator[Entry]:
        is_patch = command.startswith(_PATCH)
        remember(self.calls, key, [key, _PATCH if is_patch else command])
        yield ToolUse(time=time, tool=_PATCH) if is_patch else Command(time=time, text=command, key=key)

    def _ran(self, result: Json, key: str, time: float) -> Iterator[Entry]:
        self._stop_waiting(key)
        text, output = _script(result["command"]), result.get("aggregated_output") or ""
        if result.get("status") == "declined" or result.get("exit_code") is None:
            yield Command(time=time, text=text, output=output, key=key)
        else:
            yield _ended(text, result["exit_code"], output, key, time)

    def _output(self, output: Any, call: str, time: float) -> Iterator[Entry]:
        key, command = self.calls.pop(call)
        status, text = _outcome(output)
        if command == _ASK:
            yield from self._answers(text, key, time)
        elif status.startswith("Script "):
            yield from self._script_output(output, key, command, time)
        elif process := _number_after("running with session ID ", status):
            self.calls[f"process {process}"] = [key, command]
        elif _PATCH in command and _PATCHED in text:
            lines = text.partition(_PATCHED)[2].split("\n")
            yield from (self._edit(line[2:], time) for line in lines if line.startswith(("A ", "M ", "D ")))
        elif command != _PATCH and (code := _exit_code(status)):
            yield _ended(command, int(code), text, key, time)

    def _script_output(self, output: Any, key: str, command: str, time: float) -> Iterator[Entry]:
        printed = code_mode.printed(output)
        if printed.awaits:
            remember(self.calls, printed.awaits, [key, command])
        elif command != _PATCH:
            yield _ended(command, printed.exit_code, printed.output, key, time)

    def _answers(self, output: str, key: str, time: float) -> Iterator[Entry]:
        is_answered = output.startswith("{")  # else it was cancelled
        answers = json.loads(output)["answers"] if is_answered else {}
        for name, question in self.memory.pop("asked", ()):
            given = answers.get(name, {}).get("answers", ())
            parts = [part.removeprefix("user_note: ") for part in given if part != "None of the above"]
            yield user_answer(time, question, ". ".join(parts or given), f"{key} {name}")

    def _edit(self, path: str, time: float) -> Edit:
        return Edit(time=time, path=os.path.join(self.memory.get("folder", ""), path))


def _call_id(line: bytes) -> str:
    return line[:300].partition(b'"call_id":"')[2].partition(b'"')[0].decode(errors="replace")


def _is_plain_success(line: bytes) -> bool:
    """Whether a result's line tells of a command that passed and patched nothing."""
    status = line.find(b"\\nProcess ", 0, 2000)
    is_success = status > 0 and line.startswith(b"\\nProcess exited with code 0\\n", status)
    return is_success and line.find(b"Success. Updated", status, status + 200) < 0


def _exit_code(status: str) -> str:
    return _number_after("Process exited with code ", status) or _number_after("Exit code: ", status)


def _number_after(words: str, status: str) -> str:
    """On the last such line, since an earlier one may quote the command."""
    _, found, rest = status.rpartition(words)
    number = rest.partition("\n")[0].strip()
    return number if found and number.lstrip("-").isdigit() else ""


def _script(command: Any) -> str:
    """The command as the agent wrote it, without the shell that it was handed to."""
    if isinstance(command, str):
        return command
    return " ".join(
        command[-1:] if len(command) > 2 and command[-2] in ("-c", "-lc", "-Command") else command
    )


def _ended(command: str, code: int | None, output: str, key: str, time: float) -> Command:
    """A command that the agent stopped with Ctrl-C, such as a server, has neither passed nor failed."""
    finished = code != _INTERRUPTED and not output.rstrip().endswith("^C")
    verdict = {"finished": finished, "failed": finished and bool(code), "has_exit_code": code is not None}
    return Command(time=time, text=command, output=output, key=key, **verdict)


def _outcome(output: Any) -> tuple[str, str]:
    """Split a result into what Codex said of the process, and what the process printed."""
    if isinstance(output, list):
        output = "".join(block.get("text", "") for block in output)
    if output.startswith('{"output":'):
        wrapped = json.loads(output)
        return f"Exit code: {wrapped['metadata']['exit_code']}", wrapped["output"]
    status, separator, text = output.partition("\nOutput:\n")
    return (status, text) if separator else ("", output)
