import pytest

from tests.real_hosts.drivers import TRUST
from tests.real_hosts.world import briefings, footer_command
from tests.support import ONWARD

pytestmark = pytest.mark.hosts


def test_codex_saves_from_its_sandbox_in_a_subfolder(world, codex):
    world.project.commit(files={"web/app.js": ""})
    world.project.onward("connect", "codex")

    def save(request):
        return codex.shell(footer_command(briefings(request)[-1], "The cap is in.", "Retries"))

    looking = codex.shell(f"git status --porcelain; {ONWARD} resume")
    flags = (TRUST, "--cd", str(world.project / "web"))
    _, saved, looked = codex.ask("hi", save, looking, flags=flags)
    assert "web/.onward-inbox/" in codex.result(saved)
    assert "The cap is in." in codex.result(looked)
    assert "??" not in codex.result(looked)
    # The turn-end hook has taken it in.
    assert not (world.project / "web/.onward-inbox").exists()
    assert len(list((world.project / ".git/onward/handoffs").glob("*/*.json"))) == 1
