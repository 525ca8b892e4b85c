"""A home full of transcripts, made at run time from real ones. Each copy gets fresh ids."""

import itertools
import re
from pathlib import Path

PROJECTS = 5
UUID = re.compile(rb"\b[0-9a-f]{8}(?=(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
CALL_ID = re.compile(rb'(?<=")((?:msg|toolu|req|call|resp)_)\w{8}')
FOLDER = re.compile(rb'(?<="cwd":)\s*"[^"]*"')


def has_data(data, name):
    """Whether the data set is there. Says so loudly if it is not."""
    if data and (data / name).exists():
        return True
    print(f"  NOT RUN: this needs {name} in the folder given as DATA. See docs/benchmarks.md.")
    return False


def build(data, home, projects, megabytes):
    """Write that many MB of the projects' transcripts where the hosts keep them, and return their count."""
    originals = [(path, template(path.read_bytes())) for path in sorted(data.glob("transcripts/*/*/*.jsonl"))]
    written = 0
    for number, (path, original) in enumerate(itertools.cycle(originals)):
        if written >= megabytes * 1_000_000:
            break
        written += write_copy(path, original, number, home, projects[number % len(projects)]).stat().st_size
    return number


def write_copy(path, original, number, home, project):
    """Put a template where its host would, as a session of this project, and return the new file."""
    fresh = b"%04x" % (number * 40503 % 65536)
    session = template(path.stem.removeprefix("rollout-").encode()).replace(b"\1", fresh).decode()
    if path.name.startswith("rollout-"):
        target = Path(home, ".codex/sessions/2026/04", f"{number % 28 + 1:02}")
        target /= f"rollout-2026-04-{target.name}T12-00-00-{session}.jsonl"
    else:
        slug = re.sub(r"[^A-Za-z0-9]", "-", str(project))
        target = Path(home, ".claude/projects", slug, f"{session}.jsonl")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(original.replace(b"\1", fresh).replace(b"\2", str(project).encode()))
    return target


def template(text):
    """Mark where a copy's own id and folder go, with bytes that JSON never holds."""
    text = UUID.sub(lambda found: b"\1" + found[0][4:], text)
    return FOLDER.sub(b'"\2"', CALL_ID.sub(lambda found: found[0] + b"\1", text))
