"""Rendering the mirror site, against markdown-it-py and Pygments alone.

Each figure is the CPU time of a whole process that renders into an empty folder.
"""

import random
import shutil
import sys

from benchmarks.measure import ONWARD, cost, median_cpu, new_repository, report

RUNS = 3
WORDS = "retry gateway till order basket quota cookie release backoff client request limit the a of to and is"
LIBRARIES_ALONE = """
import functools, pathlib, pygments
from markdown_it import MarkdownIt
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

lexer, formatter = functools.cache(get_lexer_by_name), HtmlFormatter(nowrap=True)
highlight = lambda code, language, _: pygments.highlight(code, lexer(language), formatter)
parser = MarkdownIt("commonmark", {"highlight": highlight}).enable("table")
for path in pathlib.Path("artifacts").iterdir():
    parser.render(path.read_text("utf-8"))
"""


def page(chance, number, pages):
    """About 4 KB: prose, links to other pages, a task list, a table and code."""

    def words(count):
        return " ".join(chance.choices(WORDS.split(), k=count))

    parts = [f"# Record {number}: {words(3)}"]
    for _ in range(4):
        link = f"[{words(2)}](record-{chance.randrange(pages)}.md)"
        parts += [f"## {words(3)}", f"{words(60)} **{words(2)}** `{words(1)}` {link} {words(70)}."]
    parts.append("\n".join(f"- [{chance.choice(' x')}] {words(6)}" for _ in range(4)))
    parts.append("| a | b |\n|---|---|\n" + "\n".join(f"| {words(2)} | {words(5)} |" for _ in range(4)))
    code = "".join(
        f"def step_{n}(attempt):\n    return min(30, 2**attempt)  # {words(4)}\n" for n in range(4)
    )
    return "\n\n".join([*parts, f"```python\n{code}```\n"])


def project_with(folder, pages):
    chance = random.Random(pages)
    (new_repository(folder) / "artifacts").mkdir()
    for number in range(pages):
        (folder / "artifacts" / f"record-{number}.md").write_text(page(chance, number, pages), "utf-8")
    return folder


def render(folder):
    shutil.rmtree(folder / "workshop", ignore_errors=True)
    return cost([ONWARD, "mirror"], cwd=folder)


def run(scratch, data):
    small, large, huge = (project_with(scratch / str(pages), pages) for pages in (100, 1_000, 10_000))
    cpu = median_cpu(
        {
            "small": lambda: render(small),
            "large": lambda: render(large),
            "alone": lambda: cost([sys.executable, "-c", LIBRARIES_ALONE], cwd=large),
        },
        RUNS,
    )
    report("1,000 pages", cpu["large"], "s")
    report(
        "1,000 pages, against markdown-it-py and Pygments alone", cpu["large"] / cpu["alone"], "x", at_most=3
    )
    report("1,000 pages, against 100", cpu["large"] / cpu["small"], "x", at_most=12)
    report("10,000 pages (one run), against 1,000", render(huge).cpu / cpu["large"], "x", at_most=12)
