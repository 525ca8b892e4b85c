"""What onward calls unfinished during a developer's real week, in which nobody saved.

A manifest labels which work was open at several checkpoints, and which of the user's statements still held.
Each checkpoint is rebuilt from a bare clone, CLONES/REPO, that has the transcripts' branch and `refs/pull/*`.
To read one checkpoint, and keep its project:

    python -m benchmarks.bench_weeks MANIFEST CLONES --checkpoint 2 --branches kept --print --keep FOLDER
"""

import argparse
import json
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks import measure
from benchmarks.bench_real_recovery import carries
from benchmarks.week.project import Project
from benchmarks.week.published import Week, seconds

BRANCHES = ("kept", "deleted")
SHOW_BYTES = 15_000
LISTED = "open work listed"
BRIEFED = "open work listed, and named in the briefing"
ENDED = "entries whose work had ended"
REPEATS = "entries that repeat another"
LUMPED = "entries that lump unrelated sessions"
TASK_BRIEFED = "task statements in the briefing"
TASK_SHOWN = "task statements in it or `onward show`"
LASTING = "lasting statements in the briefing"
LAPSED = "lapsed statements in the briefing"
COUNTS = (LISTED, BRIEFED, ENDED, REPEATS, LUMPED, TASK_BRIEFED, TASK_SHOWN, LASTING, LAPSED)


@dataclass
class Entry:
    """Something that onward calls unfinished."""

    id: str
    sessions: set[int]
    work: set[str]


class Score:
    def __init__(self):
        self.hits = Counter()
        self.totals = Counter()
        self.details = []

    def add(self, count, subject, is_hit):
        self.hits[count] += is_hit
        self.totals[count] += 1
        self.details.append(f"--- {count}: {'yes' if is_hit else 'no'}, {subject}")


def run(scratch, data):
    manifests = sorted(data.glob("weeks/*.jsonl")) if data else []
    if not manifests or not (data / "clones").exists():
        print("  skipped: DATA has no weeks/*.jsonl, or no clones/")
        return
    for manifest in manifests:
        replay(manifest, data / "clones", scratch)


def replay(manifest, clones, scratch, *, only=(), branches=BRANCHES, printing=False, keep=False):
    measure.use_throwaway_home(scratch / "home")
    for line in manifest.read_text("utf-8").splitlines():
        labels = json.loads(line)
        week = Week(labels, (clones / labels["repo"]).resolve())
        for fate in branches:
            score = Score()
            for number, checkpoint in enumerate(labels["checkpoints"]):
                if only and number not in only:
                    continue
                folder = scratch / f"{labels['name']}-{number}-{fate}"
                briefing = play(week, checkpoint, folder, score, delete_merged=fate == "deleted")
                if printing:
                    print(f"\n=== {folder.name}, {checkpoint['time']}", briefing, *score.details, sep="\n")
                    score.details.clear()
                if not keep:
                    shutil.rmtree(folder)
            print(f"  {labels['name']}, with merged branches {fate}")
            for count in COUNTS:
                print(f"    {count:<50} {score.hits[count]:>3} of {score.totals[count]}", flush=True)


def play(week, checkpoint, folder, score, *, delete_merged):
    """Build one checkpoint, add what onward says there to the score, and return the briefing."""
    measure.use_throwaway_home(folder / "home")
    project = Project(week, folder / "project", seconds(checkpoint["time"]), delete_merged=delete_merged)
    project.build()
    here = project.latest_folder()
    onward(here, "init", "--no-connect")
    unsaved = json.loads(onward(here, "resume", "--json"))["unsaved"]
    status = json.loads(onward(here, "status", "--json"))["projects"][0]
    briefing = start_hook(here)

    entries = [identify(week, checkpoint, member) for member in unsaved if not member["finished"]]
    # A member of `status` has only onward's id, so `resume` says which sessions it stands for.
    by_id = {member["id"]: member for member in unsaved}
    only_in_status = []
    for member in status["unfinished"]:
        if all(entry.id != member["id"] for entry in entries):
            only_in_status.append(identify(week, checkpoint, by_id.get(member["id"], member)))
    for entry in (*entries, *only_in_status):
        score.add(ENDED, entry, has_ended(entry, checkpoint))
    score_entries(score, week, checkpoint, entries, briefing)
    score_statements(score, week, checkpoint, entries, briefing, here)
    return briefing


def onward(folder, *arguments):
    return measure.cost([measure.ONWARD, *arguments], cwd=folder).output


def start_hook(folder):
    payload = {
        "hook_event_name": "SessionStart",
        "source": "startup",
        "cwd": str(folder),
        "session_id": "successor",
        "transcript_path": str(folder.parent / "successor.jsonl"),
    }
    said = measure.cost([measure.ONWARD_HOOK, "claude-code"], cwd=folder, stdin=json.dumps(payload)).output
    return json.loads(said)["hookSpecificOutput"]["additionalContext"] if said.strip() else ""


def identify(week, checkpoint, member):
    """An entry is about the work of each session whose id it holds. One with no id is matched by keys."""
    text = json.dumps(member, ensure_ascii=False)
    sessions = {number for number, session in enumerate(week.sessions) if session.id in text}
    about = set()
    for work in week.manifest["work"]:
        matches = sessions.intersection(work["sessions"]) if sessions else carries(text, work)
        if matches and seconds(work["began"]) <= seconds(checkpoint["time"]):
            about.add(work["id"])
    return Entry(member["id"], sessions, about)


def has_ended(entry, checkpoint):
    return bool(entry.work) and entry.work.issubset(checkpoint["ended"])


def score_entries(score, week, checkpoint, entries, briefing):
    for work in week.manifest["work"]:
        if work["id"] in checkpoint["open"]:
            is_listed = any(work["id"] in entry.work for entry in entries)
            score.add(LISTED, work["id"], is_listed)
            score.add(BRIEFED, work["id"], is_listed and is_briefed(briefing, work))
    taken = set(checkpoint["ended"])
    for entry in sorted(entries, key=lambda entry: len(entry.work)):
        # Each piece of work excuses one entry. Ended entries are already counted as such.
        free = sorted(entry.work - taken)
        taken.update(free[:1])
        score.add(REPEATS, entry.id, bool(entry.work) and not free and not has_ended(entry, checkpoint))
        score.add(LUMPED, entry.id, is_lumped(week, entry))


def is_lumped(week, entry):
    """Whether its sessions fall into groups that no piece of work joins."""
    groups = []
    for work in week.manifest["work"]:
        if work["id"] not in entry.work:
            continue
        sessions = entry.sessions.intersection(work["sessions"])
        joined = [group for group in groups if group & sessions]
        groups = [group for group in groups if not group & sessions]
        groups.append(sessions.union(*joined))
    return len(entry.sessions) > 1 and len(groups) > 1


def score_statements(score, week, checkpoint, entries, briefing, folder):
    shown = {}
    for statement in week.manifest["statements"]:
        name, work = statement["id"], statement["work"]
        in_briefing = is_briefed(briefing, statement)
        if work in checkpoint["ended"]:
            score.add(LAPSED, name, in_briefing)
        elif name in checkpoint["binding"] and work is None:
            score.add(LASTING, name, in_briefing)
        elif name in checkpoint["binding"]:
            if work not in shown:
                shown[work] = show(folder, entries, work)
            score.add(TASK_BRIEFED, name, in_briefing)
            score.add(TASK_SHOWN, name, in_briefing or carries(shown[work], statement))


def show(folder, entries, work):
    """The start of `onward show` for the first entry about this work."""
    for entry in entries:
        if work in entry.work:
            return onward(folder, "show", entry.id).encode()[:SHOW_BYTES].decode(errors="ignore")
    return ""


def is_briefed(briefing, label):
    return any(carries(line, label) for line in briefing.splitlines())


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bench_weeks")
    parser.add_argument("manifest", type=Path, help="a JSON Lines file with a week on each line")
    parser.add_argument("clones", type=Path, help="a folder with a bare clone for each week's `repo`")
    parser.add_argument("--checkpoint", type=int, nargs="+", default=(), metavar="N", help="counted from 0")
    parser.add_argument("--branches", choices=BRANCHES, help="what becomes of merged ones; default: both")
    parser.add_argument("--print", action="store_true", help="each briefing, and how it was scored")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave each project and its home here")
    given = parser.parse_args()
    if given.keep and given.keep.exists():
        parser.error(f"{given.keep} exists already")
    with tempfile.TemporaryDirectory(prefix="onward-bench-") as temporary:
        replay(
            given.manifest,
            given.clones,
            Path(given.keep or temporary).resolve(),
            only=given.checkpoint,
            branches=[given.branches] if given.branches else BRANCHES,
            printing=given.print,
            keep=bool(given.keep),
        )


if __name__ == "__main__":
    main()
