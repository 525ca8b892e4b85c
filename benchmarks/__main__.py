"""Run the benchmarks: every `bench_NAME.py` here has `run(scratch, data)`."""

import argparse
import compileall
import os
import platform
import tempfile
from importlib import import_module
from pathlib import Path

import onward
from benchmarks.measure import use_throwaway_home

NAMES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; default: all")
    parser.add_argument("--data", type=Path, help="a folder with locomo/, transcripts/, weeks/ and clones/")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no benchmark called {', '.join(sorted(unknown))}")

    compileall.compile_dir(Path(onward.__file__).parent, quiet=1)
    system = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"Python {platform.python_version()}, {system}")
    environment = dict(os.environ)
    for name in arguments.names or NAMES:
        benchmark = import_module(f"benchmarks.bench_{name}")
        print(f"\n{name}: {benchmark.__doc__.splitlines()[0]}", flush=True)
        os.environ.update(environment)
        if hasattr(benchmark, "prepare"):  # installing a peer needs the user's package settings
            benchmark.prepare()
        with tempfile.TemporaryDirectory(prefix="onward-bench-") as folder:
            scratch = Path(folder).resolve()
            use_throwaway_home(scratch / "home")
            benchmark.run(scratch, arguments.data and arguments.data.resolve())


main()
