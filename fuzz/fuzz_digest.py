"""Fuzz the session digest with any entries, in any order and with any text. Needs atheris."""

import sys

import atheris

with atheris.instrument_imports(include=["onward"]):
    from sessions import check_entries

    from onward.hosts.transcripts.entries import cleaned
    from onward.model import transcript

# Bytes stand for whole phrases, which a fuzzer would take long to spell.
PHRASES = (
    *("git commit -m ", "git add ", "git status", "git stash", "git push", "git switch -c ", "git -C "),
    *("gh pr create", "pytest ", "cd ", " && ", " <<'EOF'\n", "\nEOF\n", "$(cat ", "[main 1a2b3c4] "),
    *("3 failed, 2 passed", "modified:   a.py", "CONFLICT (content): ", "https://example.com/pull/7"),
    *("Never touch ", "Next, I will ", "I decided to ", "Should I go on?", "```\n", "\n1. ", "\n# "),
    *("/home/dev/shop/a.py", "token = ", "| a | b |\n"),
)
SHORTHAND = dict(enumerate(PHRASES, start=0x80))
KINDS = ["said", "queued", "command", "question", "answer", "refusal"]
MARKS = ["finished", "interrupted", "limit", "throttled", "error", "compacted", "woken"]


def entry(data, time):
    def text():
        return data.ConsumeBytes(data.ConsumeIntInRange(0, 40)).decode("latin-1").translate(SHORTHAND)

    pick, flag = data.PickValueInList, data.ConsumeBool
    key = pick(["", "a", "b"])
    makers = [
        lambda: transcript.Message(
            role=pick(["user", "agent"]), time=time, text=text(), key=key, kind=pick(KINDS), about=text()
        ),
        lambda: transcript.Command(
            time=time, text=text(), output=text(), key=key, failed=flag(), finished=flag()
        ),
        lambda: transcript.Summary(time=time, text=text()),
        lambda: transcript.Edit(time=time, path=text()),
        lambda: transcript.ToolUse(time=time, tool=text()),
        lambda: transcript.PullRequest(time=time, url=text()),
        lambda: transcript.Plan(time=time, steps=[transcript.PlanStep(text=text(), done=flag())]),
        lambda: transcript.WrittenPlan(
            time=time, title=text(), text=text(), key=key, state=pick(["proposed", "accepted", "refused"])
        ),
        lambda: transcript.About(folder=text(), branch=text(), title=text(), began=pick([0, time])),
        lambda: transcript.Mark(time=time, kind=pick(MARKS)),
        lambda: transcript.Undo(time=time, since=time - pick([0, 2, 999])),
    ]
    return pick(makers)()


def check(raw):
    data, entries, time = atheris.FuzzedDataProvider(raw), [], 1_772_615_700
    while data.remaining_bytes():
        time += data.PickValueInList([1, 1, 0, -1, -999])
        entries.append(entry(data, time))
    check_entries(cleaned(entries), len(entries) // 2)


atheris.Setup(sys.argv, check)
atheris.Fuzz()
