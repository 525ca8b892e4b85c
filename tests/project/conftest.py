import time

import pytest

from onward.model.times import HOUR


@pytest.fixture
def wait(monkeypatch):
    """Moves onward's clock and git's together."""
    offset, real = [0], time.time
    monkeypatch.setattr(time, "time", lambda: real() + offset[0])

    def wait(seconds=HOUR):
        offset[0] += seconds
        for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
            monkeypatch.setenv(name, f"@{int(time.time())} +0000")

    return wait
