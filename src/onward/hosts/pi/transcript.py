"""Finding pi's transcripts: `sessions/--<launch folder's slug>--/<time>_<session>.jsonl`."""

from __future__ import annotations

from onward.hosts.registry import HOSTS
from onward.hosts.transcripts.session_files import SessionFiles, listing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onward.hosts.transcripts.jsonl import Translator


class _Files(SessionFiles):
    host = "pi"

    def groups(self) -> list[str]:
        return listing(HOSTS[self.host].path("sessions"))

    def session_of(self, path: str) -> str:
        return super().session_of(path).split("_", 1)[-1]

    def translator(self) -> type[Translator]:
        from onward.hosts.pi.records import Records

        return Records


READER = _Files()
