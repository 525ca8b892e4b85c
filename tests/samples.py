"""Sample input that uses most of onward, in forms that every release accepts."""

import json
import os
import re
import shlex
import time
from datetime import datetime
from pathlib import Path

from tests.support import FIXTURES, Folder

HOSTS = ("claude-code", "codex", "gemini-cli", "hermes", "openclaw", "opencode")
EVERY_ITEM = shlex.split(
    "--active Retries --pending Export --blocked Deploy 'waiting for DNS' --decided 'Keep CSV' "
    "--rejected Polling 'too slow' --constraint 'Never push' --platform Slack connected "
    "--cron nightly failing --verify 'make test'"
)
HAND_KEPT_NOTES = """\
## Session Continuity

| Timestamp | Agent | Summary |
|---|---|---|
| 2020-01-02 09:00 | planner | Invoices wait for finance. |
"""


def place_sample(host, name, folder):
    """Put a recorded transcript where its host would, as if it had run in this folder an hour ago."""
    text = _an_hour_ago((FIXTURES / host / f"{name}.jsonl").read_text("utf-8"))
    if host == "codex":
        thread = json.loads(text.partition("\n")[0])["payload"]["id"]
        path = f".codex/sessions/2026/12/25/rollout-2026-12-25T11-00-00-{thread}.jsonl"
    else:
        session = re.search(r'"sessionId": ?"(.*?)"', text)[1]
        path = f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(folder.path))}/{session}.jsonl"
    written = Folder(Path.home()).write(path, text.replace("/home/dev/shop", folder.path.as_posix()))
    os.utime(written, (time.time() - 3600,) * 2)
    return written


def _an_hour_ago(text):
    moment = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?=[.\d]*Z)"
    shift = time.time() - 3600 - datetime.fromisoformat(max(re.findall(moment, text)) + "Z").timestamp()

    def moved(found):
        seconds = datetime.fromisoformat(found[0] + "Z").timestamp() + shift
        return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))

    text = re.sub(r'(?<="resets_at":)\d+', lambda found: str(int(int(found[0]) + shift)), text)
    return re.sub(moment, moved, text)
