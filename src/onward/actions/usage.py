"""Report each host's allowance, and tokens by day."""

import time
from datetime import date, datetime, timedelta

from onward.hosts.registry import HOSTS
from onward.index.indexer import Progress, consult
from onward.index.tokens import Day, tokens_by_day
from onward.model.errors import UsageError
from onward.model.record import Record
from onward.model.transcript import Limit
from onward.project.root import Folder, find_project
from onward.sessions import rate_limits

MAX_DAYS = 3660


class Usage(Record):
    """What the user's hosts have spent, in all projects."""

    limits: list[Limit]  # as the hosts reported them; none whose window has reset since
    unknown: dict[str, str]  # a host with no such reading: where to look
    days: list[Day]
    zone: str  # in which days start
    notices: list[str]  # what the figures may lack, and why


def usage(*, project: Folder = ".", days: int = 14, progress: Progress | None = None) -> Usage:
    """The allowances as last reported, and the tokens of the last days, after updating the index."""
    if not 1 <= days <= MAX_DAYS:
        raise UsageError(f"{days} days cannot be shown", f"choose from 1 to {MAX_DAYS:,}")
    first_day = str(date.today() - timedelta(days - 1))
    spent, notices = consult(
        find_project(project), lambda catalog: tokens_by_day(catalog.database, first_day), progress
    )
    limits = rate_limits.newest(time.time())
    known = {limit.host for limit in limits}
    unknown = {}
    for name, host in HOSTS.items():
        if host.usage_hint and name not in known:
            unknown[name] = host.usage_hint
    offset = datetime.now().astimezone().strftime("%z")
    zone = f"UTC{offset[:3]}:{offset[3:]}"
    return Usage(limits=limits, unknown=unknown, days=spent, zone=zone, notices=notices)
