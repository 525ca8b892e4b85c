import os
from importlib import import_module
from pathlib import Path

import pytest

from onward.hosts.registry import HOSTS

api = pytest.importorskip("mypy.api")

PROTOCOLS = {
    "wire": "Wire",
    "connect": "Connector",
    "transcript": "Reader",
    "status": "Scheduler",
    "status_line": "StatusLine",
}


def test_mypy_holds_each_hosts_modules_to_their_protocols(tmp_path):
    """The registry loads them by name, which a type checker cannot follow."""
    lines = ["from onward.hosts import protocols"]
    for host in HOSTS.values():
        package = host.name.replace("-", "_")
        for part in PROTOCOLS.keys() & {"wire", "connect", *host.parts}:
            module, protocol = f"onward.hosts.{package}.{part}", PROTOCOLS[part]
            instance = f".{protocol.upper()}" if hasattr(import_module(module), protocol.upper()) else ""
            lines += [f"import {module}", f"{package}_{part}: protocols.{protocol} = {module}{instance}"]
    (tmp_path / "parts.py").write_text("\n".join(lines))
    cache = Path(__file__).parents[2] / ".mypy_cache" / "parts"
    report, _, status = api.run(
        [f"--config-file={os.devnull}", f"--cache-dir={cache}", str(tmp_path / "parts.py")]
    )
    assert status == 0, report
