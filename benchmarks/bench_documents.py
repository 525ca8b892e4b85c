"""Reading documents: unchanged, changed, and at the size limit in shapes that could blow up."""

import time

from benchmarks.measure import report
from onward.actions.init import init
from onward.documents.read import read_documents
from onward.model.state import fold
from onward.project.root import find_project
from onward.system.files import MAX_DOCUMENT_BYTES

HEAD = "## Session Continuity\n| Timestamp | Agent | Summary |\n|---|---|---|\n"
# 360 characters, the median of real rows.
ROW = (
    "| 2026-03-04 | implementer | {} "
    + "The gateway swallows 429s, so retry. " * 9
    + "Next: cap it at 30 s. |\n"
)
SHAPES = {
    "rows": ("NOTES.md", ROW),
    "sections": ("NOTES.md", "## Session Continuity\n" + ROW),
    "one line of pipes and comments": ("NOTES.md", "| <!-- `{} "),
    "history entries": ("TASK_HISTORY.md", "## 2026-03-04 Entry {}\n" + "- A line of what was done.\n" * 9),
}


def read_cpu(project):
    start = time.process_time()
    assert not read_documents(project, fold([])).problems
    return time.process_time() - start


def project_with(folder, name, unit, size):
    folder.mkdir(parents=True)
    init(project=folder, connect=False)
    body = "".join(unit.format(number) for number in range(size // len(unit.format(9_999_999))))
    (folder / name).write_text(HEAD + body, encoding="utf-8")
    return find_project(folder)


def run(scratch, data):
    usual = project_with(scratch / "usual", "NOTES.md", ROW, 9000)
    report("Read a 9 KB NOTES.md that has changed", 1000 * read_cpu(usual), "ms")
    report("Read it unchanged", 1000 * min(read_cpu(usual) for _ in range(20)), "ms")
    for shape, (name, unit) in SHAPES.items():
        small, large = (
            read_cpu(project_with(scratch / f"{shape} {size}", name, unit, size))
            for size in (MAX_DOCUMENT_BYTES // 10, MAX_DOCUMENT_BYTES - len(HEAD))
        )
        report(f"Read 16 MiB of {shape}", large, "s")
        report("  against a tenth of that", large / small, "x", at_most=15)
