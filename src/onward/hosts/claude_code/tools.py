"""Claude Code's tool calls and their results: commands, edits, subagents, tasks, plans and questions."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from onward.hosts.transcripts.background import Background
from onward.hosts.transcripts.calls import Call, Toolbox
from onward.hosts.transcripts.entries import Json, between, plan_of, text_of, written_plan
from onward.hosts.transcripts.prompts import refusal, user_answer
from onward.hosts.transcripts.translator import Calls, plan_mode, remember
from onward.model.transcript import Entry, Message, Plan, PlanStep

_TOOLBOX = Toolbox(
    shells=("Bash", "PowerShell"),
    editors=("Edit", "Write", "MultiEdit", "NotebookEdit"),
    delegators=("Agent", "Task"),
    readers=(
        *("Read", "Grep", "Glob", "LS", "LSP", "NotebookRead", "WebFetch", "WebSearch", "ToolSearch"),
        *("Skill", "BashOutput", "TaskOutput", "AgentOutputTool", "ListMcpResourcesTool"),
        *("ReadMcpResourceTool", "TodoRead", "TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet"),
        *("EnterPlanMode", "ExitPlanMode", "AskUserQuestion"),
    ),
)
_TELLING_RESULTS = ("TaskCreate", "TaskOutput", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode")
_REFUSED = ("The user doesn't want to", "Permission for this tool use was denied")
_NO_OUTCOME = (*_REFUSED, "<tool_use_error>", "[Request interrupted", "Permission ", "PreToolUse:")
_BACKGROUNDED = ("Command running in background", "Command was manually backgrounded")
_EXIT_CODE = r"(?:Error: )?Exit code (-?\d{1,10})"
_HOSTS_ASIDES = (
    r"(?m)^(?:\(Bash completed with no output\)|Shell cwd was reset to .*|\[rerun: \w+\])$|</?tool_use_error>"
)
_CLARIFY = "The user wants to clarify these questions."
_REMEMBERED_TASKS = 100


class _Task(NamedTuple):
    subject: str
    done_at: float = 0
    made_at: float = 0


class Tools:
    """Remembers the calls that await a result, those that went to the background, and the task list."""

    def __init__(self, memory: Json) -> None:
        self.memory = memory
        self.calls = Calls(memory)
        self.background = Background(memory)
        self.tasks: dict[str, Sequence[Any]] = memory.setdefault("tasks", {})
        self.has_edited = False

    def call(self, tool: str, arguments: Json, key: str, time: float) -> Iterator[Entry]:
        """The entries of a call."""
        call = _TOOLBOX.call(tool, arguments, "")
        if tool == "TodoWrite":
            yield plan_of(time, arguments["todos"], "content")
        elif tool == "TaskUpdate" and str(arguments.get("taskId")) in self.tasks:
            yield self._update_task(str(arguments["taskId"]), arguments, time)
        elif tool == "AskUserQuestion":
            text = "\n".join(each["question"] for each in arguments["questions"])
            yield Message(role="agent", time=time, text=text, key=key, kind="question")
        elif tool == "ExitPlanMode":
            call = Call("read", tool, "plan")
            file = arguments.get("planFilePath") or self.memory.get("plan_file", "")
            yield written_plan(time, arguments.get("plan", ""), file=file)
        elif call.kind == "edit" and self._is_plan(call.subject):
            path = call.subject
            call = Call("read", tool)
            yield call.started(time, key)
            if tool == "Write":
                self.memory["plan_file"] = path
                yield written_plan(time, arguments["content"], file=path)
        else:
            yield call.started(time, key)
        if tool == "TaskCreate":
            call = Call("read", tool, arguments.get("subject", "").strip())
        self.calls.add(key.strip(), call)

    def needs_success(self, key: str, *, words_only: bool) -> bool:
        """Whether this call's result would give an entry that the caller wants, if it succeeded."""
        call = self.calls.get(key)
        if call.kind == "read":
            return call.tool in _TELLING_RESULTS
        return not words_only or (call.kind == "edit" and not self.has_edited)

    def result(self, result: Json, details: Any, time: float) -> Iterator[Entry]:
        """The entries of a result. `details` is the record's `toolUseResult`."""
        key = result["tool_use_id"]
        failed = bool(result.get("is_error"))
        call = self.calls.pop(key)
        text = text_of(result.get("content") or "")
        if not isinstance(details, dict):
            details = {}
        background_id = details.get("agentId") if details.get("isAsync") else details.get("backgroundTaskId")
        if failed and text.startswith(_REFUSED):
            yield from call.stopped(time, key)
            yield from _refusal(call, text, key, time)
        elif call.kind == "command" and failed and text.startswith(_NO_OUTCOME):
            return
        elif background_id or (call.kind == "command" and text.startswith(_BACKGROUNDED)):
            self.background.add(str(background_id), key, call)
        else:
            code = _exit_code(text, details, failed=failed)
            output = re.sub(_HOSTS_ASIDES, "", text)
            yield from call.ended(time, key, failed=failed, output=output, exit_code=code)
            if not failed:
                yield from self._success(call, details, text, key, time)

    def undo(self, since: float) -> None:
        """Forget the calls, tasks and ticks of undone turns."""
        self.calls.pop_all()
        for task_id in list(self.tasks):
            task = _Task(*self.tasks[task_id])
            if task.made_at >= since:
                del self.tasks[task_id]
            elif task.done_at >= since:
                self.tasks[task_id] = task._replace(done_at=0)

    def _success(self, call: Call, details: Json, text: str, key: str, time: float) -> Iterator[Entry]:
        """What a result tells besides that its call has ended."""
        task = details.get("task") or {}
        if call.kind == "edit":
            self.has_edited = True
        elif call.tool == "TaskCreate":
            task_id = str(task.get("id", key))
            remember(self.tasks, task_id, _Task(call.subject, made_at=time), _REMEMBERED_TASKS)
            yield self._update_task(task_id, {}, time)
        elif call.tool == "TaskOutput" and task:
            yield from self.background.ended(time, task["task_id"], task["status"], task.get("exitCode"))
        elif call.tool == "TaskStop":
            yield from self.background.ended(time, details.get("task_id", ""), "killed")
        elif call.tool == "AskUserQuestion":
            yield from _answers(_chosen(details) or _quoted(text), key, time)
        elif call.tool == "EnterPlanMode":
            yield from plan_mode(self.memory, time, on=True)
        elif call.tool == "ExitPlanMode":
            plan = details.get("plan") or text.partition("\n## Approved Plan")[2].partition("\n")[2]
            yield written_plan(time, plan, "accepted", details.get("filePath") or "")
            yield from plan_mode(self.memory, time, on=False)

    def _is_plan(self, path: str) -> bool:
        return path == self.memory.get("plan_file") or "/.claude/plans/" in path.replace("\\", "/")

    def _update_task(self, task_id: str, changes: Json, time: float) -> Plan:
        task = _Task(*self.tasks[task_id])
        task = task._replace(subject=changes.get("subject", task.subject).strip())
        status = changes.get("status")
        if status:
            task = task._replace(done_at=time if status == "completed" else 0)
        self.tasks[task_id] = task
        if status == "deleted":
            del self.tasks[task_id]
        tasks = [_Task(*stored) for stored in self.tasks.values()]
        return Plan(time=time, steps=[PlanStep(text=each.subject, done=bool(each.done_at)) for each in tasks])


def _exit_code(text: str, details: Json, *, failed: bool) -> int | None:
    """The host calls some codes a success, such as grep's 1, and then gives their meaning in their place."""
    if failed:
        stated = re.match(_EXIT_CODE, text)
        return int(stated[1]) if stated else None
    if details.get("returnCodeInterpretation") or details.get("interrupted"):
        return None
    return 0


def _refusal(call: Call, text: str, key: str, time: float) -> Iterator[Entry]:
    reason = between(text, "the user said:", "\n\nNote: The user's next message").strip()
    if reason.startswith(_CLARIFY):  # the host's words, around what had been answered so far
        answers = {}
        for part in reason.split('\n- "')[1:]:
            question, _, answer = part.partition('"\n  Answer: ')
            answers[question] = answer
        yield from _answers(answers, key, time)
    elif reason:
        # A plan refused without a reason stays proposed: "clear context and implement" is logged just so.
        if call.tool == "ExitPlanMode":
            yield written_plan(time, "", "refused")
        yield refusal(time, (call.subject or call.tool)[:200], reason, key)


def _answers(answers: dict[str, str], key: str, time: float) -> Iterator[Entry]:
    for number, (question, answer) in enumerate(answers.items()):
        yield user_answer(time, question, answer, f"{key} {number}")


def _chosen(details: Json) -> dict[str, str]:
    """Each answer, with the note that the user added to it."""
    annotations = details.get("annotations") or {}
    chosen = {}
    for question, given in (details.get("answers") or {}).items():
        answer = ", ".join(given) if isinstance(given, list) else given
        note = annotations.get(question, {}).get("notes")
        parts = [answer] if note == answer else [answer, note]
        chosen[question] = ". ".join(part for part in parts if part)
    return chosen


def _quoted(text: str) -> dict[str, str]:
    """The answers as the model is told them: `…: "question"="answer", "question"="answer". You can now…`."""
    answers = {}
    for pair in between(text, ': "', '". You can now').split('", "'):
        question, _, answer = pair.partition('"="')
        answers[question] = answer.rstrip('".')
    return answers
