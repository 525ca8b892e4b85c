import os
import sys
from importlib import import_module
from pathlib import Path

import pytest

from onward.hosts.registry import HOSTS

api = pytest.importorskip("mypy.api")


def test_mypy_holds_each_hosts_modules_to_their_protocols(tmp_path):
    """The registry loads them by name, which a type checker cannot follow."""
    lines = ["from onward.hosts import protocols"]
    for host in HOSTS.values():
        package = host.name.replace("-", "_")
        parts = {"Wire": "", "Connector": ".connect", "Reader": ".transcript"}
        if host.has_jobs:
            parts["Scheduler"] = ".status"
        if host.has_status_line:
            parts["StatusLine"] = ""
        for protocol, part in parts.items():
            module = f"onward.hosts.{package}{part}"
            instance = f".{protocol.upper()}" if hasattr(import_module(module), protocol.upper()) else ""
            lines += [f"import {module}", f"{package}_{protocol}: protocols.{protocol} = {module}{instance}"]
    (tmp_path / "parts.py").write_text("\n".join(lines))
    cache = Path(__file__).parents[2] / ".mypy_cache" / "parts"
    limit = sys.getrecursionlimit()
    report, _, status = api.run(
        [f"--config-file={os.devnull}", f"--cache-dir={cache}", str(tmp_path / "parts.py")]
    )
    sys.setrecursionlimit(limit)  # which mypy raises
    assert status == 0, report
