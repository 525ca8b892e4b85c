"""Finding pi's transcripts: `sessions/--<launch folder's slug>--/<time>_<session>.jsonl`."""

from onward.hosts.registry import HOSTS
from onward.hosts.transcripts.places import listing
from onward.hosts.transcripts.session_files import SessionFiles


class _Files(SessionFiles):
    host = "pi"
    records = "onward.hosts.pi.records"

    def groups(self) -> list[str]:
        return listing(HOSTS[self.host].path("sessions"))

    def session_of(self, path: str) -> str:
        return super().session_of(path).split("_", 1)[-1]


READER = _Files()
