"""Claude Code's tool calls and their results: commands, edits, tasks, plans, questions and refusals."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from onward.hosts.transcripts.entries import Json, between, plan_of, text_of, written_plan
from onward.hosts.transcripts.prompts import user_answer
from onward.hosts.transcripts.translator import remember
from onward.model.transcript import Command, Edit, Entry, Message, Plan, PlanStep, ToolUse

_SHELLS = ("Bash", "PowerShell")
_EDITORS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_REFUSED = ("The user doesn't want to", "Permission for this tool use was denied")
_NO_OUTCOME = (*_REFUSED, "<tool_use_error>", "[Request interrupted", "Permission ", "PreToolUse:")
_BACKGROUNDED = ("Command running in background", "Command was manually backgrounded")
_CLARIFY = "The user wants to clarify these questions."
_REMEMBERED_TASKS = 100


class _Call(NamedTuple):
    tool: str = ""
    subject: str = ""  # the command, the file or the task


class _Task(NamedTuple):
    subject: str
    done_at: float = 0
    made_at: float = 0


class Tools:
    """Remembers the calls that await a result, and the task list. Both come back from a cursor as lists."""

    def __init__(self, memory: Json) -> None:
        self.memory = memory
        self.calls: dict[str, Sequence[Any]] = memory.setdefault("calls", {})
        self.tasks: dict[str, Sequence[Any]] = memory.setdefault("tasks", {})
        self.has_edited = False

    def call(self, tool: str, arguments: Json, key: str, time: float) -> Iterator[Entry]:
        """The entries of a call."""
        if tool in _SHELLS:
            command = arguments.get("command", "")
            yield Command(time=time, text=command, key=key)
            self._await(key, tool, command)
        elif tool == "TodoWrite":
            yield plan_of(time, arguments["todos"], "content")
        elif tool == "TaskUpdate" and str(arguments.get("taskId")) in self.tasks:
            yield self._update_task(str(arguments["taskId"]), arguments, time)
        elif tool == "AskUserQuestion":
            self._await(key, tool, "")
            text = "\n".join(each["question"] for each in arguments["questions"])
            yield Message(role="agent", time=time, text=text, key=key, kind="question")
        elif tool == "ExitPlanMode":
            self._await(key, tool, "plan")
            file = arguments.get("planFilePath") or self.memory.get("plan_file", "")
            yield written_plan(time, arguments.get("plan", ""), file=file)
        else:
            yield ToolUse(time=time, tool=tool)
            if tool in _EDITORS:
                yield from self._edit(tool, arguments, key, time)
            elif tool == "TaskCreate":
                self._await(key, tool, arguments.get("subject", ""))

    def needs_success(self, key: str, *, words_only: bool) -> bool:
        """Whether this call's result would give an entry that the caller wants, if it succeeded."""
        tool = _Call(*self.calls.get(key, ())).tool
        adds_no_words = tool in _SHELLS or (tool in _EDITORS and self.has_edited)
        return bool(tool) and not (words_only and adds_no_words)

    def result(self, result: Json, details: Any, time: float) -> Iterator[Entry]:
        """The entries of a result. `details` is the record's `toolUseResult`."""
        key = result["tool_use_id"]
        failed = bool(result.get("is_error"))
        call = _Call(*self.calls.pop(key, ()))
        text = text_of(result.get("content") or "")
        if not isinstance(details, dict):
            details = {}
        if failed and text.startswith(_REFUSED):
            yield from _refusal(call, text, key, time)
        elif call.tool in _SHELLS:
            did_not_end = text.startswith(_NO_OUTCOME if failed else _BACKGROUNDED)
            if not did_not_end:
                yield Command(
                    time=time, text=call.subject, failed=failed, output=text, key=key, finished=True
                )
        elif failed:
            return
        elif call.tool in _EDITORS and call.subject:
            self.has_edited = True
            yield Edit(time=time, path=call.subject)
        elif call.tool == "TaskCreate":
            task_id = str(details["task"]["id"]) if "task" in details else key
            remember(self.tasks, task_id, _Task(call.subject, made_at=time), _REMEMBERED_TASKS)
            yield self._update_task(task_id, {}, time)
        elif call.tool == "AskUserQuestion":
            yield from _answers(_chosen(details) or _quoted(text), key, time)
        elif call.tool == "ExitPlanMode":
            plan = details.get("plan") or text.partition("\n## Approved Plan")[2].partition("\n")[2]
            yield written_plan(time, plan, "accepted", details.get("filePath") or "")

    def undo(self, since: float) -> None:
        """Forget the calls, tasks and ticks of undone turns."""
        self.calls.clear()
        for task_id in list(self.tasks):
            task = _Task(*self.tasks[task_id])
            if task.made_at >= since:
                del self.tasks[task_id]
            elif task.done_at >= since:
                self.tasks[task_id] = task._replace(done_at=0)

    def _edit(self, tool: str, arguments: Json, key: str, time: float) -> Iterator[Entry]:
        path = arguments.get("file_path") or arguments.get("notebook_path", "")
        is_plan = path == self.memory.get("plan_file") or "/.claude/plans/" in path.replace("\\", "/")
        if not is_plan:
            self._await(key, tool, path)
        elif tool == "Write":
            self.memory["plan_file"] = path
            yield written_plan(time, arguments["content"], file=path)

    def _await(self, key: str, tool: str, subject: str) -> None:
        remember(self.calls, key.strip(), _Call(tool, subject.strip()))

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


def _refusal(call: _Call, text: str, key: str, time: float) -> Iterator[Entry]:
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
        yield Message(role="user", time=time, text=reason, key=key, kind="refusal", about=call.subject[:200])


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
