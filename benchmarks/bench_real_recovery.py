"""What the start hook tells a successor of real sessions that never saved.

DATA/recovery/cases.jsonl names transcripts and the facts that a successor needs, and may give the `next` step
and `stale` statements. DATA/checks.jsonl, if there is one, labels commands as passed or failed.
To read the briefings, or try a few cases:

    python -m benchmarks.bench_real_recovery DATA --print --only 03 17
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import measure, replay
from onward.model.transcript import Command, Message
from onward.sessions.account.card import Stretch
from onward.sessions.account.digest import Digest
from onward.sessions.account.telling import fit_lines, lines_of
from onward.sessions.account.work_trees import Files

# Broader than what onward looks for, and not shared with it.
COMPLAINT = (
    r"(?i)(?<!\b0 )(?<!no )(?:fail|error|undefined|not found|no such|cannot|panic|denied|[✗✖×])"
    r"|\b[1-9]\d* (?:issue|problem)"
)
USERS_KINDS = ("instruction", "decision")


def run(scratch, data, *, only=(), printing=False, **setting):
    if not (data and (data / "recovery" / "cases.jsonl").exists()):
        print("  skipped: DATA has no recovery/cases.jsonl")
        return
    folder = data / "recovery"

    def briefed():
        for case in read_lines(folder / "cases.jsonl"):
            if not only or case["file"].startswith(tuple(only)):
                session = replay.Session(folder / case["file"], hit_limit=case["ending"] == "limit")
                yield case, session, *brief([session], scratch / case["file"].partition(".")[0], **setting)
                session.path.unlink()

    score_facts(briefed(), printing)
    if (data / "checks.jsonl").exists() and not only:
        score_checks(read_lines(data / "checks.jsonl"), printing)


def read_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def brief(sessions, folder, *, on_branch=False, warm=False):
    """A project in which these sessions ran, and what the next session is told there.

    Only the transcripts tell of the work: no file, commit or stash is made up.
    """
    measure.use_throwaway_home(folder / "home")
    project = measure.new_repository(folder / "project")
    last = max(sessions, key=lambda session: session.end)
    if on_branch and last.branch not in ("", "HEAD", "main"):
        measure.git(project, "checkout", "-qb", last.branch)
    measure.cost([measure.ONWARD, "init", "--no-connect"], cwd=project)
    for session in sessions:
        session.place(project, last.end)
    if warm:
        measure.cost([measure.ONWARD, "resume"], cwd=project)
    payload = {"hook_event_name": "SessionStart", "source": "startup", "cwd": str(project)}
    payload |= {"session_id": "successor", "transcript_path": str(folder / "successor.jsonl")}
    said = measure.cost([measure.ONWARD_HOOK, "claude-code"], cwd=project, stdin=json.dumps(payload)).output
    return project, json.loads(said)["hookSpecificOutput"]["additionalContext"] if said.strip() else ""


def score_facts(cases, printing):
    facts, briefed, shown, sizes = Counter(), Counter(), Counter(), []
    next_steps, stale = [], []
    for case, session, project, briefing in cases:
        depth = show(project, briefing, session)
        sizes.append((len(briefing.encode()), len(depth.encode())))
        if printing:
            print(f"\n=== {case['file']}: {case['ending']}, {sizes[-1][0]} bytes\n{briefing}")
        steps = [case["next"]] if "next" in case else [f for f in case["facts"] if f["kind"] == "next"]
        next_steps += [carries(briefing, step) for step in steps]
        stale += stale_in(briefing, case, printing)
        for fact in case["facts"]:
            in_briefing, in_either = carries(briefing, fact), carries(f"{briefing}\n{depth}", fact)
            facts[fact["kind"]] += 1
            briefed[fact["kind"]] += in_briefing
            shown[fact["kind"]] += in_either
            if printing and not in_briefing:
                verdict = "only in show" if in_either else "MISSED"
                print(f"--- {verdict}, {fact['kind']}: {fact['fact']} {fact['keys']}")
    if not sizes:
        return
    for where, found, bars in (
        ("the briefing", briefed, (85, 85)),
        ("it or `onward show`", shown, (95, None)),
    ):
        groups = {"facts": list(facts), "instructions and decisions": USERS_KINDS}
        for (what, kinds), bar in zip(groups.items(), bars, strict=True):
            hits, total = (sum(counts[kind] for kind in kinds) for counts in (found, facts))
            report_share(f"{what} in {where}", hits, total, bar)
    report_share("next steps in the briefing", sum(next_steps), len(next_steps), 84)
    if stale:
        what = f"stale or false statements in the briefing, {sum(stale)} of {len(stale)}"
        measure.report(what, 100 * sum(stale) / len(stale), "%", at_most=30)
    print(
        "  in the briefing: " + ", ".join(f"{kind} {briefed[kind]}/{facts[kind]}" for kind in sorted(facts))
    )
    measure.report(
        f"largest of {len(sizes)} briefings", max(size for size, _ in sizes), "bytes", at_most=6000
    )
    measure.report("largest `onward show`", max(size for _, size in sizes), "bytes", at_most=15_000)


def stale_in(briefing, case, printing):
    """For each statement that later events made false, whether the briefing quotes it at all."""
    found = []
    for statement in case.get("stale", ()):
        found.append(carries(briefing, statement))
        if printing and found[-1]:
            print(f"--- STALE: {statement['statement']} {statement['keys']}")
    return found


def score_checks(checks, printing):
    """Each command is told as a session's last check, with words after it."""
    wrong = Counter()
    for check in checks:
        digest = Digest()
        failed = bool(check["exit_code"] or check["is_error"])
        result = {"output": check["output"], "exit_code": check["exit_code"], "failed": failed}
        digest.add(Command(time=1, text=check["command"], finished=True, **result))
        digest.add(Message(role="agent", time=2, text="Next."))
        told = fit_lines(lines_of(Stretch(digest), Files()), 2000)
        is_visible = "  Failing: " in told or re.search(COMPLAINT, told.partition("which ")[2])
        faults = {
            "checks wrongly called passed": "  Passed: " in told and check["label"] == "failed",
            "checks wrongly called failing": "  Failing: " in told and check["label"] == "passed",
            "failures with no sign in the account": check["label"] == "failed" and not is_visible,
        }
        for fault, is_found in faults.items():
            wrong[fault] += is_found
            if printing and is_found:
                print(f"\n=== {fault}: {check['command'][:300]}\n{check['output'][-400:]}\n---{told}")
    failures = sum(check["label"] == "failed" for check in checks)
    print(f"  {len(checks)} commands, of which {failures} failed")
    for (fault, number), bar in zip(wrong.items(), (0, 0, failures // 26), strict=True):
        measure.report(fault, number, at_most=bar)


def show(project, briefing, session):
    """The output of the `onward show` that the briefing names, else of the one for the session's id."""
    named = re.search(r"In full: `?onward show ([\w:-]+)", briefing)
    return measure.cost([measure.ONWARD, "show", named[1] if named else session.id], cwd=project).output


def carries(text, fact):
    text = plain(text)
    return all(any(plain(key) in text for key in group) for group in fact["keys"])


def plain(text):
    return " ".join(text.casefold().replace("`", "").replace("*", "").split())


def report_share(what, hits, total, bar):
    if total:
        measure.report(f"{what}, {hits} of {total}", 100 * hits / total, "%", at_least=bar)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bench_real_recovery")
    parser.add_argument("data", type=Path, help="a folder with recovery/cases.jsonl")
    parser.add_argument("--only", nargs="+", default=(), metavar="PREFIX", help="of the cases' file names")
    parser.add_argument("--print", action="store_true", help="each briefing, with what it missed")
    parser.add_argument("--on-branch", action="store_true", help="start on the session's branch, not main")
    parser.add_argument("--warm", action="store_true", help="run `onward resume` before the hook")
    parser.add_argument("--together", action="store_true", help="print one briefing after all of DATA/*.xz")
    given = parser.parse_args()
    data, setting = given.data.resolve(), {"on_branch": given.on_branch, "warm": given.warm}
    with tempfile.TemporaryDirectory(prefix="onward-bench-") as folder:
        scratch = Path(folder).resolve()
        if given.together:
            paths = [path for path in data.glob("*.xz") if path.name.startswith(tuple(given.only) or "")]
            print(brief([replay.Session(path) for path in paths], scratch, **setting)[1])
        else:
            run(scratch, data, only=given.only, printing=given.print, **setting)


if __name__ == "__main__":
    main()
