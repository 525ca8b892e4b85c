import pytest

from tests.faults.killing import SEED, Killer
from tests.released import release  # noqa: F401
from tests.upgrade.machine import Machine


@pytest.fixture(params=["calm", "killed"])
def machine(request, release, home, tmp_path):  # noqa: F811
    """A machine with an earlier release. On a `killed` one, the first commands after the upgrade die."""
    killer = Killer(f"{SEED} {request.node.name}", tmp_path) if request.param == "killed" else None
    return Machine(release, home, tmp_path / "bin", killer)
