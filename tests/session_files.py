"""Captured transcripts and hook payloads of the hosts that write a file for each session."""

import json
import shutil

from onward.hosts.registry import HOSTS
from onward.model.transcript import Message
from tests.assistants import of_type, read_all
from tests.support import FIXTURES

SHOP = "/home/dev/shop"


class Sample:
    """A host's samples, laid out in the throwaway home, and the session whose id starts so."""

    def __init__(self, host, start=""):
        self.reader = HOSTS[host].reader()
        shutil.copytree(FIXTURES / host, HOSTS[host].path(), dirs_exist_ok=True)
        self.session, self.path = next(
            (each.session, each.path)
            for each in self.reader.sources()
            if each.session.startswith(start) and not each.subagent
        )

    def source(self):
        return self.reader.locate(self.session, "")

    def entries(self, kind=object):
        entries, last = read_all(self.reader, self.source())
        assert not last.skipped
        return of_type(kind, entries)

    def after(self, *records):
        """The entries that these records add."""
        _, before = read_all(self.reader, self.source())
        with open(self.path, "a") as file:
            file.writelines(json.dumps(record, separators=",:") + "\n" for record in records)
        entries, last = read_all(self.reader, self.source(), before.cursor)
        assert not last.skipped
        return entries


def said(entries):
    return [(each.kind, each.about, each.text) for each in of_type(Message, entries)]


def payload(host, name, project, **changes):
    text = (
        (FIXTURES / host / "payloads.json")
        .read_text()
        .replace(f'"{SHOP}', json.dumps(str(project.path))[:-1])
    )
    return {**json.loads(text)[name], **changes}
