"""What the start hook tells a successor of real sessions that never saved.

DATA/recovery/cases.jsonl names transcripts and the facts that a successor needs. An endings.jsonl beside it
says of whole sessions whether they finished. To read the briefings, or try a few cases:

    python -m benchmarks.bench_real_recovery DATA --print --only 03 17
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import measure, replay

NOTICE = "Unsaved session"
USERS_KINDS = ("instruction", "decision")


def run(scratch, data, *, only=(), printing=False, **setting):
    if not (data and (data / "recovery" / "cases.jsonl").exists()):
        print("  skipped: DATA has no recovery/cases.jsonl")
        return
    folder = data / "recovery"

    def labelled(name):
        lines = (folder / name).read_text("utf-8").splitlines() if (folder / name).exists() else []
        for case in map(json.loads, lines):
            if not only or case["file"].startswith(tuple(only)):
                session = replay.Session(folder / case["file"], hit_limit=case.get("ending") == "limit")
                yield case, session, *brief([session], scratch / case["file"].partition(".")[0], **setting)
                session.path.unlink()

    score_facts(labelled("cases.jsonl"), printing)
    score_endings(labelled("endings.jsonl"), printing)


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
    for case, session, project, briefing in cases:
        depth = show(project, briefing, session)
        sizes.append((len(briefing.encode()), len(depth.encode())))
        if printing:
            print(f"\n=== {case['file']}: {case['ending']}, {sizes[-1][0]} bytes\n{briefing}")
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
        ("the briefing", briefed, (75, 70)),
        ("it or `onward show`", shown, (88, None)),
    ):
        groups = {"facts": list(facts), "instructions and decisions": USERS_KINDS}
        for (what, kinds), bar in zip(groups.items(), bars, strict=True):
            hits, total = (sum(counts[kind] for kind in kinds) for counts in (found, facts))
            report_share(f"{what} in {where}", hits, total, bar)
    print(
        "  in the briefing: " + ", ".join(f"{kind} {briefed[kind]}/{facts[kind]}" for kind in sorted(facts))
    )
    measure.report(
        f"largest of {len(sizes)} briefings", max(size for size, _ in sizes), "bytes", at_most=3000
    )
    measure.report("largest `onward show`", max(size for _, size in sizes), "bytes", at_most=8000)


def score_endings(endings, printing):
    total, right = Counter(), Counter()
    for case, _, _, briefing in endings:
        is_right = (NOTICE in briefing) != case["finished"]
        total[case["finished"]] += 1
        right[case["finished"]] += is_right
        if printing:
            label = "finished" if case["finished"] else "unfinished"
            print(f"\n=== {case['file']}: {label} ({case['why']})")
            print("--- right" if is_right else f"{briefing}\n--- WRONG")
    report_share("unfinished sessions reported", right[False], total[False], 90)
    report_share("finished sessions left alone", right[True], total[True], 70)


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
