"""Commands, edits, plans and other calls in a Codex transcript, however the version at hand logs them.

In code mode the model calls tools from JavaScript, and prints what it likes of the results. A plan is then
logged only as that source. So are commands, in the legacy format.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from onward.hosts.codex import agents
from onward.hosts.tool_paths import text_in
from onward.hosts.transcripts.calls import Call, run_in, short_line, subject_of, tool_name
from onward.hosts.transcripts.entries import Json, plan_of, text_of
from onward.hosts.transcripts.prompts import user_answer
from onward.hosts.transcripts.translator import remember
from onward.model.record import Record
from onward.model.transcript import Command, Edit, Entry, Message, ToolUse

_SHELLS = ("exec_command", "shell", "shell_command", "container.exec")
_PATCH = "apply_patch"
_ASK = "request_user_input"
_READERS = (
    *("write_stdin", "wait", "view_image", "read_file", "list_dir", "grep_files", "list_agents", "get_goal"),
    *("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
)
_INTERRUPTED = 130
_PATCHED = "Success. Updated the following files:\n"
_CALL_ID = re.compile(rb'"call_id":"([^"]*)')

_SCRIPT_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
_SCRIPT_ESCAPES = {"n": "\n", "t": "\t"}
_SCRIPT_POLL = r"""tools\.write_stdin\(\s*+\{\s*+["']?session_id\W{1,9}(\d+)"""
_PRINTED_NUMBER = r"(?i)(session|exit)[_ ]?(?:id|code)?\W{1,3}(\d{1,9})"
_LONGEST_PLAN_SOURCE = 8000
_MOST_SCRIPT_COMMANDS = 100


class _Awaited(NamedTuple):
    """A call whose result is still to come. `key` is that of the call that started it."""

    key: str
    command: str  # or the subject of another tool
    tool: str = ""  # unless it is a shell


class _Printed(Record):
    """What a script printed of its commands."""

    output: str = ""
    awaits: str = ""  # "cell 7" or "process 4711", while that is still running
    exit_code: int | None = None


class Tools:
    """Pairs calls with results. A result may be logged twice, so the first one ends the wait."""

    def __init__(self, memory: Json) -> None:
        self.memory = memory
        # By the id of a call, a process or a cell. They come back from a cursor as lists.
        self.calls: dict[str, Sequence[str]] = memory.setdefault("calls", {})

    def wants_result(self, line: bytes, *, words_only: bool) -> bool:
        """Whether a result's line is worth parsing. Results are most of a file's bytes."""
        call = _call_id(line)
        if call and call not in self.calls:
            return False
        if words_only and _is_plain_success(line):
            self.calls.pop(call, None)
            return False
        return True

    def skip_if_successful(self, line: bytes) -> bool:
        """Whether a command ended in success. If so, its other results are no longer awaited."""
        if line.rfind(b',"exit_code":0,') < 0:
            return False
        self._stop_waiting(_call_id(line))
        return True

    def translate(self, item: Json, time: float) -> Iterable[Entry]:
        """The entries of a response item, an event or a completed item."""
        key = str(item.get("call_id") or item.get("id") or "")
        match item.get("type"):
            case "function_call":
                return self._function(item, key, time)
            case "local_shell_call":
                return [self._run(_command_text(item["action"]["command"]), key, time)]
            case "custom_tool_call" if item["name"] == _PATCH:
                return [self._run(_PATCH, key, time)]
            case "custom_tool_call" if "update_plan(" in item["input"] or self.memory.get("legacy"):
                return self._script(item, key, time)
            case "custom_tool_call" | "web_search_call" | "WebSearch":
                # What a script does is logged in items of its own.
                return [ToolUse(time=time, tool=item.get("name") or item["type"], key=key, kind="read")]
        return self._result(item, key, time)

    def _result(self, item: Json, key: str, time: float) -> Iterable[Entry]:
        match item.get("type"):
            case "function_call_output" | "custom_tool_call_output" if key in self.calls:
                return self._output(item["output"], key, time)
            case "CommandExecution" | "exec_command_end":
                return [self._ran(item, key, time)]
            case "FileChange" | "patch_apply_end":
                return self._patched(item, key, time)
            case "McpToolCall" | "mcp_tool_call_end":
                self.calls.pop(key, None)
                return _mcp_ended(item, key, time)
            case "SubAgentActivity" | "sub_agent_activity":
                spawn = self.calls.get(key or item.get("event_id", ""), ("", ""))
                return agents.from_activity(item, _Awaited(*spawn).command, time)
            case "CollabAgentToolCall":
                return agents.from_item(item, time)
            case "message":
                return agents.from_message(item, time)
        return ()

    def end_turn(self) -> None:
        """Stop waiting for results that were passed over unread. A process may outlast the turn."""
        for call in list(self.calls):
            if not call.startswith("process "):
                del self.calls[call]

    def _stop_waiting(self, key: str) -> None:
        """A command may be awaited as itself, as a process, or through a call that polls the process."""
        for call in list(self.calls):
            if _Awaited(*self.calls[call]).key == key:
                del self.calls[call]

    def _function(self, call: Json, key: str, time: float) -> Iterator[Entry]:
        name = call["name"]
        if name == _PATCH:
            yield self._run(_PATCH, key, time)
        elif name in _SHELLS:
            arguments = json.loads(call["arguments"])
            command = self._placed(arguments.get("cmd") or arguments["command"], arguments)
            yield self._run(command, key, time)
        elif name == "update_plan":
            yield plan_of(time, json.loads(call["arguments"])["plan"], "step")
        elif name == _ASK:
            questions = json.loads(call["arguments"])["questions"]
            self.memory["asked"] = [[each["id"], each["question"]] for each in questions]
            remember(self.calls, key, _Awaited(key, _ASK))
            text = "\n".join(each["question"] for each in questions)
            yield Message(role="agent", time=time, text=text, key=key, kind="question")
        elif name in agents.AGENT_TOOLS:
            subject = text_in(json.loads(call["arguments"]), "target", "id", "task_name", "message")
            remember(self.calls, key, _Awaited(key, short_line(subject), name))
            yield ToolUse(time=time, tool=name, key=key, kind="read")
        elif name in _READERS:
            yield ToolUse(time=time, tool=name, key=key, kind="read")
            if name == "write_stdin":
                self._poll(f"process {json.loads(call['arguments']).get('session_id')}", key)
            elif name == "wait":
                self._poll(f"cell {json.loads(call['arguments']).get('cell_id')}", key)
        else:
            namespace = call.get("namespace") or ""
            tool = tool_name(f"{namespace.rstrip('_')}__{name.lstrip('_')}" if namespace else name)
            subject = subject_of(json.loads(call.get("arguments") or "{}"))
            remember(self.calls, key, _Awaited(key, subject, tool))
            yield ToolUse(time=time, tool=tool, subject=subject, key=key)

    def _script(self, call: Json, key: str, time: float) -> Iterator[Entry]:
        script = call["input"]
        steps = _script_plan(script)
        if steps:
            yield plan_of(time, steps, "step")
        if not self.memory.get("legacy"):
            return
        commands = _script_commands(script)
        if commands:
            yield self._run(commands, key, time)
            return
        yield ToolUse(time=time, tool=call["name"], key=key, kind="read")
        polled = re.search(_SCRIPT_POLL, script)
        if polled:
            self._poll(f"process {polled[1]}", key)

    def _poll(self, awaited: str, key: str) -> None:
        """Expect the result of a running process or cell under this call's id."""
        if awaited in self.calls:
            self.calls[key] = self.calls.pop(awaited)

    def _placed(self, command: Any, call: Json) -> str:
        """Codex names a command's folder beside it, as a path or an address, in place of a `cd`."""
        text = _command_text(command)
        place = text_in(call, "workdir", "cwd")
        if place.startswith("file://"):
            place = _path_at(place)
        return text if text.startswith(_PATCH) else run_in(place, text, self.memory.get("folder", ""))

    def _run(self, command: str, key: str, time: float) -> Entry:
        if command.startswith(_PATCH):
            remember(self.calls, key, _Awaited(key, _PATCH))
            return ToolUse(time=time, tool=_PATCH, key=key, kind="edit")
        remember(self.calls, key, _Awaited(key, command))
        return Command(time=time, text=command, key=key)

    def _ran(self, result: Json, key: str, time: float) -> Command:
        self._stop_waiting(key)
        text = self._placed(result["command"], result)
        output = result.get("aggregated_output") or ""
        if result.get("status") == "declined" or result.get("exit_code") is None:
            return Command(time=time, text=text, output=output, key=key)
        return _ended(text, result["exit_code"], output, key, time)

    def _patched(self, result: Json, key: str, time: float) -> Iterator[Entry]:
        self.calls.pop(key, None)
        if not result.get("success", result.get("status") == "completed"):
            call = Call("edit", _PATCH, ", ".join(result.get("changes") or ()))
            yield from call.ended(time, key, failed=True, output=result.get("stderr") or "")
            return
        for path, change in result["changes"].items():
            moved_to = change.get("move_path")
            yield self._edit(path, time, deleted=bool(moved_to) or change.get("type") == "delete")
            if moved_to:
                yield self._edit(moved_to, time, deleted=False)

    def _output(self, output: Any, call: str, time: float) -> Iterator[Entry]:
        awaited = _Awaited(*self.calls.pop(call))
        status, text = _status_and_output(output)
        process = _number_after("running with session ID ", status)
        if awaited.tool in agents.AGENT_TOOLS:
            yield from agents.from_result(awaited.tool, awaited.command, text, time)
        elif awaited.tool:
            other = Call("other", awaited.tool, awaited.command)
            yield from other.ended(time, call, failed=False, output=text)
        elif awaited.command == _ASK:
            yield from self._answers(text, awaited.key, time)
        elif status.startswith("Script "):
            yield from self._script_ended(_script_output(output), awaited, time)
        elif process:
            self.calls[f"process {process}"] = awaited
        else:
            yield from self._process_ended(awaited, status, text, time)

    def _process_ended(self, awaited: _Awaited, status: str, text: str, time: float) -> Iterator[Entry]:
        if _PATCH in awaited.command and _PATCHED in text:
            for line in text.partition(_PATCHED)[2].split("\n"):
                if line.startswith(("A ", "M ", "D ")):
                    yield self._edit(line[2:], time, deleted=line.startswith("D "))
        elif awaited.command == _PATCH:
            yield from Call("edit", _PATCH).ended(time, awaited.key, failed=True, output=text)
        else:
            code = _number_after("Process exited with code ", status) or _number_after("Exit code: ", status)
            if code:
                yield _ended(awaited.command, int(code), text, awaited.key, time)

    def _script_ended(self, printed: _Printed, awaited: _Awaited, time: float) -> Iterator[Entry]:
        if printed.awaits:
            remember(self.calls, printed.awaits, awaited)
        elif awaited.command != _PATCH:
            yield _ended(awaited.command, printed.exit_code, printed.output, awaited.key, time)

    def _answers(self, output: str, key: str, time: float) -> Iterator[Entry]:
        is_answered = output.startswith("{")  # else it was cancelled
        answers = json.loads(output)["answers"] if is_answered else {}
        for name, question in self.memory.pop("asked", ()):
            given = answers.get(name, {}).get("answers", ())
            parts = [part.removeprefix("user_note: ") for part in given if part != "None of the above"]
            yield user_answer(time, question, ". ".join(parts or given), f"{key} {name}")

    def _edit(self, path: str, time: float, *, deleted: bool) -> Edit:
        return Edit(time=time, path=os.path.join(self.memory.get("folder", ""), path), deleted=deleted)


def _mcp_ended(item: Json, key: str, time: float) -> Iterator[Entry]:
    """The legacy format nests the call under "invocation", and the result under "Ok" or "Err"."""
    asked = item.get("invocation", item)
    call = Call("other", f"{asked.get('server')}.{asked.get('tool')}", subject_of(asked.get("arguments")))
    result = item.get("result") or {}
    error = result.get("Err") or (item.get("error") or {}).get("message")
    result = result.get("Ok") or result
    failed = bool(error or result.get("isError") or item.get("status") == "failed")
    return call.ended(time, key, failed=failed, output=error or text_of(result.get("content", "")))


def _path_at(address: str) -> str:
    """The path of a `file://` address. A hook has no time to load `urllib`."""
    path = re.sub(r"^file://(?:/(?=\w:))?", "", address).encode(errors="replace")
    path = re.sub(rb"%([0-9A-Fa-f]{2})", lambda escape: bytes([int(escape[1], 16)]), path)
    return path.decode(errors="replace")


def _call_id(line: bytes) -> str:
    found = _CALL_ID.search(line, 0, 300)
    return found[1].decode(errors="replace") if found else ""


def _is_plain_success(line: bytes) -> bool:
    """Whether a result's line tells of a command that passed and patched nothing."""
    status = line.find(b"\\nProcess ", 0, 2000)
    is_success = status > 0 and line.startswith(b"\\nProcess exited with code 0\\n", status)
    return is_success and line.find(b"Success. Updated", status, status + 200) < 0


def _number_after(words: str, status: str) -> str:
    """The number after these words on the last line that has them: an earlier one may quote the command."""
    _, found, rest = status.rpartition(words)
    number = rest.partition("\n")[0].strip()
    if found and number.lstrip("-").isdigit():
        return number
    return ""


def _command_text(command: Any) -> str:
    """The command as the agent wrote it, without the shell that it was handed to."""
    if isinstance(command, str):
        return command
    if len(command) > 2 and command[-2] in ("-c", "-lc", "-Command"):
        command = command[-1:]
    return " ".join(command)


def _ended(command: str, code: int | None, output: str, key: str, time: float) -> Command:
    """A command that the agent stopped with Ctrl-C, such as a server, has neither passed nor failed."""
    finished = code != _INTERRUPTED and not output.rstrip().endswith("^C")
    return Command(
        time=time,
        text=command,
        output=output,
        key=key,
        finished=finished,
        failed=finished and bool(code),
        exit_code=code if finished else None,
    )


def _status_and_output(result: Any) -> tuple[str, str]:
    """Split a result into what Codex said of the process, and what the process printed."""
    if isinstance(result, list):
        result = "".join(block.get("text", "") for block in result)
    if result.startswith('{"output":'):
        wrapped = json.loads(result)
        return f"Exit code: {wrapped['metadata']['exit_code']}", wrapped["output"]
    status, separator, output = result.partition("\nOutput:\n")
    if not separator:
        return "", result
    return status, output


def _script_plan(script: str) -> list[dict[str, str]]:
    """The steps of the last plan that a script sets."""
    if "update_plan(" not in script:
        return []
    source = script.rpartition("update_plan(")[2][:_LONGEST_PLAN_SOURCE]
    pairs = zip(_script_strings("step", source), _script_strings("status", source), strict=False)
    return [{"step": text, "status": status} for text, status in pairs]


def _script_commands(script: str) -> str:
    """The commands that a script spells out, one on each line."""
    commands = []
    for call in script.split("tools.exec_command(")[1:_MOST_SCRIPT_COMMANDS]:
        commands += _script_strings("cmd", call)[:1]
    return "\n".join(commands)


def _script_strings(name: str, source: str) -> list[str]:
    """The strings given to a key, which may be bare, in any of JavaScript's quotes."""
    strings = []
    for quoted in re.findall(rf"""\b{name}["']?\s*+:\s*+({_SCRIPT_STRING})""", source):
        strings.append(re.sub(r"\\(.)", lambda sign: _SCRIPT_ESCAPES.get(sign[1], sign[1]), quoted[1:-1]))
    return strings


def _script_output(output: Any) -> _Printed:
    """Take a script's result apart. It has an exit code or a process's id only if the model printed one."""
    if isinstance(output, str):
        output = [{"text": output}]
    first, *blocks = [block.get("text", "") for block in output]
    status, _, text = first.partition("\nOutput:\n")
    cell = re.match(r"Script running with cell ID (\w+)", status)
    if cell:
        return _Printed(awaits=f"cell {cell[1]}")
    printed = _Printed(exit_code=None if status.startswith("Script completed") else 1)
    for block in (text, *blocks):
        if not block:
            continue
        result = _printed_as_json(block) or _printed_as_text(block)
        printed.output += f"{result['output'].rstrip()}\n"
        if result.get("session_id"):
            printed.awaits = f"process {result['session_id']}"
        if status.startswith("Script completed"):  # as in a shell, the code is the last command's
            printed.exit_code = result.get("exit_code")
    return printed


def _printed_as_json(block: str) -> Json:
    """A command's result that was printed whole; empty if the block is anything else."""
    if not block.startswith('{"') or '"output":"' not in block:
        return {}
    try:
        result: Json = json.loads(block)
    except ValueError:  # cut for its length
        return {}
    return result if isinstance(result.get("output"), str) else {}


def _printed_as_text(block: str) -> Json:
    """A command's result, from output whose last line may be such as `exit_code: 1` or `session 4711`."""
    result: Json = {"output": block}
    told = re.fullmatch(_PRINTED_NUMBER, block.rstrip().rpartition("\n")[2])
    if told:
        field = "session_id" if told[1].lower() == "session" else "exit_code"
        result[field] = int(told[2])
    return result
