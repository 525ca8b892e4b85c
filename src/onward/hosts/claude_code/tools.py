"""Claude Code's tool calls and their results: commands, edits, tasks, plans, questions and refusals."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from onward.hosts.transcripts.entries import plan_of, text_of, written_plan
from onward.hosts.transcripts.jsonl import Json, remember
from onward.hosts.transcripts.prompts import user_answer
from onward.model.transcript import Command, Edit, Entry, Message, Plan, PlanStep, ToolUse

SHELLS = ("Bash", "PowerShell")
EDITORS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_REFUSED = ("The user doesn't want to", "Permission for this tool use was denied")
_NO_OUTCOME = (*_REFUSED, "<tool_use_error>", "[Request interrupted", "Permission ", "PreToolUse:")
_BACKGROUNDED = ("Command running in background", "Command was manually backgrounded")
_CLARIFY = "The user wants to clarify these questions."
_REMEMBERED_TASKS = 100


class Tools:
    """Remembers the calls that await a result, and the task list."""

    def __init__(self, memory: Json) -> None:
        self.memory = memory
        self.calls: dict[str, list[str]] = memory.setdefault("calls", {})  # id: [tool, subject]
        self.tasks: dict[str, list[Any]] = memory.setdefault("tasks", {})  # id: [subject, when done, made]
        self.has_edited = False

    def call(self, tool: str, arguments: Json, key: str, time: float) -> Iterator[Entry]:
        """The entries of a call."""
        if tool in SHELLS:
            yield Command(time=time, text=arguments.get("command", ""), key=key)
            self._await(key, tool, arguments.get("command", ""))
        elif tool == "TodoWrite":
            yield plan_of(time, arguments["todos"], "content")
        elif tool == "TaskUpdate" and str(arguments.get("taskId")) in self.tasks:
            yield self._update_task(str(arguments["taskId"]), arguments, time)
        elif tool == "AskUserQuestion":
            self._await(key, tool, "")
            text = "\n".join([each["question"] for each in arguments["questions"]])
            yield Message(role="agent", time=time, text=text, key=key, kind="question")
        elif tool == "ExitPlanMode":
            self._await(key, tool, "plan")
            file = arguments.get("planFilePath") or self.memory.get("plan_file", "")
            yield written_plan(time, arguments.get("plan", ""), file=file)
        else:
            yield ToolUse(time=time, tool=tool)
            if tool in EDITORS:
                yield from self._edit(tool, arguments, key, time)
            elif tool == "TaskCreate":
                self._await(key, tool, arguments.get("subject", ""))

    def result(self, result: Json, details: Any, time: float) -> Iterator[Entry]:
        """The entries of a result. `details` is the record's `toolUseResult`."""
        key, failed = result["tool_use_id"], bool(result.get("is_error"))
        tool, subject = self.calls.pop(key, ("", ""))
        text = text_of(result.get("content") or "")
        details = details if isinstance(details, dict) else {}
        if failed and text.startswith(_REFUSED):
            yield from _refusal(tool, subject, text, key, time)
        elif tool in SHELLS:
            if not text.startswith(_NO_OUTCOME if failed else _BACKGROUNDED):
                yield Command(time=time, text=subject, failed=failed, output=text, key=key, finished=True)
        elif failed:
            return
        elif tool in EDITORS and subject:
            self.has_edited = True
            yield Edit(time=time, path=subject)
        elif tool == "TaskCreate":
            task = str(details["task"]["id"]) if "task" in details else key
            remember(self.tasks, task, [subject, 0, time], _REMEMBERED_TASKS)
            yield self._update_task(task, {}, time)
        elif tool == "AskUserQuestion":
            yield from _answers(_chosen(details) or _quoted(text), key, time)
        elif tool == "ExitPlanMode":
            plan = details.get("plan") or text.partition("\n## Approved Plan")[2].partition("\n")[2]
            yield written_plan(time, plan, "accepted", details.get("filePath") or "")

    def undo(self, since: float) -> None:
        """Forget the calls, tasks and ticks of undone turns."""
        self.calls.clear()
        for task, (_, done, *made) in list(self.tasks.items()):
            if made and made[0] >= since:
                del self.tasks[task]
            elif done >= since:
                self.tasks[task][1] = 0

    def _edit(self, tool: str, arguments: Json, key: str, time: float) -> Iterator[Entry]:
        path = arguments.get("file_path") or arguments.get("notebook_path", "")
        is_plan = path == self.memory.get("plan_file") or "/.claude/plans/" in path.replace("\\", "/")
        if not is_plan:
            self._await(key, tool, path)
        elif tool == "Write":
            self.memory["plan_file"] = path
            yield written_plan(time, arguments["content"], file=path)

    def _await(self, key: str, tool: str, subject: str) -> None:
        remember(self.calls, key.strip(), [tool, subject.strip()])

    def _update_task(self, task: str, changes: Json, time: float) -> Plan:
        state, status = self.tasks[task], changes.get("status")
        state[0] = changes.get("subject", state[0]).strip()
        if status:
            state[1] = time if status == "completed" else 0
        if status == "deleted":
            del self.tasks[task]
        steps = [PlanStep(text=text, done=bool(done)) for text, done, *_ in self.tasks.values()]
        return Plan(time=time, steps=steps)


def _refusal(tool: str, subject: str, text: str, key: str, time: float) -> Iterator[Entry]:
    reason = text.partition("the user said:")[2].partition("\n\nNote: The user's next message")[0].strip()
    if reason.startswith(_CLARIFY):  # the host's words, around what had been answered so far
        asked = [part.partition('"\n  Answer: ') for part in reason.split('\n- "')[1:]]
        yield from _answers({question: answer for question, _, answer in asked}, key, time)
    elif reason:
        # A plan refused without a reason stays proposed: "clear context and implement" is logged just so.
        if tool == "ExitPlanMode":
            yield written_plan(time, "", "refused")
        yield Message(role="user", time=time, text=reason, key=key, kind="refusal", about=subject[:200])


def _answers(answers: dict[str, str], key: str, time: float) -> Iterator[Entry]:
    for number, (question, answer) in enumerate(answers.items()):
        yield user_answer(time, question, answer, f"{key} {number}")


def _chosen(details: Json) -> dict[str, str]:
    """Each answer, with the note that the user added to it."""
    chosen = {}
    for question, answer in (details.get("answers") or {}).items():
        note = (details.get("annotations") or {}).get(question, {}).get("notes")
        parts = [", ".join(answer) if isinstance(answer, list) else answer, note]
        chosen[question] = ". ".join(filter(None, dict.fromkeys(parts)))
    return chosen


def _quoted(text: str) -> dict[str, str]:
    """The answers as the model is told them: `…: "question"="answer", "question"="answer". You can now…`."""
    listed = text.partition(': "')[2].partition('". You can now')[0]
    pairs = [pair.partition('"="') for pair in listed.split('", "')]
    return {question: answer.rstrip('".') for question, _, answer in pairs}
