"""Put a published transcript where its host would have left it, as if it had just run in another project."""

import json
import lzma
import os
import re
import time
import uuid
from datetime import UTC, datetime

from benchmarks.bench_recovery import transcript_path

ENDED_AGO = 20 * 60
_STAMP = re.compile(r'("timestamp": ?")(\d{4}-[\d-]+T[\d:.]+)Z')
_WINDOWS_FOLDER = re.compile(r'"cwd": ?"[A-Za-z]:')
_WINDOWS_PATH = re.compile(r"\b([A-Za-z]):((?:(?:\\\\|/)[\w.@+-]+)+)")


class Session:
    def __init__(self, file, *, hit_limit=False):
        self.text = lzma.decompress(file.read_bytes()).decode().rstrip("\n") + "\n"
        if _WINDOWS_FOLDER.search(self.text):
            self.text = _WINDOWS_PATH.sub(_as_in_git_bash, self.text)
        self.host = "codex" if "session_meta" in self.text[:200] else "claude-code"
        if self.host == "codex":
            meta = json.loads(self.text.partition("\n")[0])["payload"]
            self.id, self.folder = meta["id"], meta["cwd"]
            self.branch = (meta.get("git") or {}).get("branch") or ""
        else:
            first, *later = self._values("cwd")  # the project is the highest that the shell went
            self.folder = min((each for each in (first, *later) if first.startswith(each)), key=len)
            self.id = self._values("sessionId")[-1]
            self.branch = ["", *self._values("gitBranch")][-1]
        last = max(stamp for _, stamp in _STAMP.findall(self.text))
        self.end = _seconds(last)
        if hit_limit:
            record = self._codex_limit() if self.host == "codex" else self._claude_limit()
            self.text += json.dumps({"timestamp": f"{last}Z", **record}, separators=(",", ":")) + "\n"

    def place(self, project, latest):
        """Write it under the home folder, shifted so that the time `latest` was 20 minutes ago."""
        shift = time.time() - ENDED_AGO - latest
        text = _STAMP.sub(lambda found: found[1] + _stamp(_seconds(found[2]) + shift), self.text)
        self.path = transcript_path(self.host, project, self.id, self.end + shift)
        self.path.write_text(text.replace(self.folder, str(project)), encoding="utf-8")
        os.utime(self.path, (self.end + shift, self.end + shift))

    def _values(self, key):
        return re.findall(f'"{key}": ?"([^"]+)"', self.text)

    def _codex_limit(self):
        error = {"message": "You've hit your usage limit.", "codex_error_info": "usage_limit_exceeded"}
        return {"type": "event_msg", "payload": {"type": "task_complete", "error": error}}

    def _claude_limit(self):
        content = [{"type": "text", "text": "You've hit your limit · resets 3pm (UTC)"}]
        return {
            "parentUuid": self._values("uuid")[-1],
            "isSidechain": False,
            "type": "assistant",
            "uuid": str(uuid.uuid4()),
            "message": {"role": "assistant", "model": "<synthetic>", "content": content},
            "error": "rate_limit",
            "isApiErrorMessage": True,
            "cwd": self.folder,
            "sessionId": self.id,
            "gitBranch": self.branch,
        }


def _as_in_git_bash(path):
    return f"/{path[1].lower()}" + path[2].replace("\\\\", "/")


def _seconds(stamp):
    return datetime.fromisoformat(stamp).replace(tzinfo=UTC).timestamp()


def _stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
