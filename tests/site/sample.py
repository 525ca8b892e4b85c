"""A made-up project to mirror, and ways to look at the result."""

import html
import os
import re
import struct
import subprocess
import zlib
from contextlib import contextmanager
from pathlib import Path

from tests.support import ONWARD

AGENTS = """\
# Working on the shop

The shop takes orders for three bakeries. Read the [retry design](artifacts/retry-design.md#backoff) before
you touch `client.py`, and the [release steps](docs/releasing.md) before a deploy.

> [!WARNING]
> Ask before changing the public API: the tills update only once a month.

## Commands

| Task | Command | Takes |
|---|---|--:|
| Unit tests | `make test` | 20 s |
| Against the gateway's sandbox | `make test-gateway` | 4 min |

## Retries

```python
def backoff(attempt: int) -> float:
    # Full jitter, so that the tills do not retry in step.
    return random.uniform(0, min(30, 2**attempt))
```

## Before you hand over

- [x] Tests pass
- [ ] The handoff says why the next step is next

<!-- Keep this file under a page. -->

Name a branch fix/<ticket>, and see https://example.invalid/style for the rest.[^1]

[^1]: The old guide is in [a file that is not mirrored](PRIVATE.md).
"""
DESIGN = """\
---
status: accepted
---
# Retry design

Why retries live in the client, and what we measured before deciding.

## Backoff

![Waits by attempt](waits.png) ![The path of a call](flow.svg) ![Build status](https://example.invalid/b.svg)

The gateway swallows 429s, so it cannot see a till's quota. 再試行は三回まで。
"""
DRAWING = """\
<svg xmlns="http://www.w3.org/2000/svg" width="60" height="40">
<script>document.title = "ran"</script><rect width="60" height="40" fill="teal"/>
</svg>
"""
HOSTILE = (
    """\
# Hostile <img src=x onerror="window.ran=1"> & "title"

<script>window.ran = 1</script>

<svg onload="window.ran=1"></svg> <iframe src="https://example.invalid/"></iframe>
<style>body { background: url(https://example.invalid/a) }</style>
<meta http-equiv="refresh" content="0;url=https://example.invalid/"> <base href="https://example.invalid/">

<a href="javascript:window.ran=1">one</a> [two](javascript:window.ran=1)
<a href=" jav&#9;ascript:ran=1">three</a>
<a href="data:text/html,<script>ran=1</script>">four</a> <a href="/\\example.invalid/">five</a>
<details open ontoggle="window.ran=1"><summary>six</summary></details>
<img src="//example.invalid/a.png" srcset="https://example.invalid/a.png 2x">
<picture><source srcset="https://example.invalid/a.png"></picture>
<input type="image" src="https://example.invalid/a.png" autofocus onfocus="window.ran=1">
<table><tr><td style="background: url(https://example.invalid/a); position: fixed">seven</td></tr></table>
</div></article></main><a id="onwardPages" class="switch-theme">eight</a>

```"><script>window.ran=1</script>
</code></pre><script>window.ran=1</script>
```

```raw
<script>window.ran=1</script>
```

| {{ 7 * 7 }} | """
    + "wide | " * 30
    + "\n|"
    + "-|" * 31
    + "\n\n"
    + "unbroken" * 60
    + "\n\n    "
    + "code " * 60
    + "\n"
)
PROSE = {
    "AGENTS.md": AGENTS,
    "README.md": "# Shop\n\nOnline orders for three bakeries, from the basket to the till.\n",
    "SOUL.md": "# How we work\n\nSay what you ran. Leave a note for whoever is next.\n",
    "docs/releasing.md": "# Releasing\n\nTag, wait for the sandbox, then follow [the rules](/AGENTS.md).\n",
    "artifacts/retry-design.md": DESIGN,
    "artifacts/login-review.md": "# Login cookie review\n\nIts scope is wider than the shop needs.\n",
    "artifacts/flow.svg": DRAWING,
    "notes/session-note-001-gateway.md": "# 001: Gateway 429s\n\nTraced the dropped orders to the gateway.\n",
    "notes/session-note-002-backoff.md": "# 002: Backoff cap\n\nCapped the wait at 30 s; a test is next.\n",
    "PRIVATE.md": "# Private\n\nThe landlord's name is unpublishable.\n",
}
CHOSEN = ("AGENTS.md", "README.md", "SOUL.md", "docs/releasing.md")

LOOKS_LIKE_MARKUP = (
    "2*60*1000 ms",
    "*.pyc and build/*.o",
    "src/**/*.ts(x) and lib/**/*.js",
    "**/*.py and **/*.pyi",
    "__init__.py and _private_",
    r"C:\Users\.cache\* and a\|b",
    "~/a or ~/b, 1~2~3",
    "handlers[name](request) and steps[0]()",
    "'*' and '*', or '_' and '_'",
    "- old = 1\n+ new = 2",
    "| Sign |\n|---|\n| `a|b` |",
)


def text_of(page):
    return html.unescape(re.sub("<[^<>]*>", "", page))


def png(shade=200):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", 60, 40, 8, 0, 0, 0, 0)
    pixels = zlib.compress(bytes([0, *[shade] * 60]) * 40)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def furnish(folder):
    folder.commit("Write things down", {**PROSE, "artifacts/waits.png": png()})
    return folder


def contents(folder):
    """Every file below a folder, by its relative path."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@contextmanager
def viewing(folder, *options):
    """Run `onward view`, and give its address."""
    command = [ONWARD, "view", *options]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            yield server.stdout.readline().split()[2]
        finally:
            server.terminate()


@contextmanager
def opening(folder, monkeypatch, *options):
    """Run `onward view --open`, and give its address and the one that the browser was started with."""
    os.mkfifo(pipe := folder.path.with_name("browser-arguments"))
    monkeypatch.setenv("BROWSER", f"""sh -c 'echo "$0" > {pipe}' %s""")
    monkeypatch.setenv("TMPDIR", str(pipe.parent))
    with viewing(folder, "--open", *options) as url:
        yield url, pipe.read_text().strip()
