"""Opening a session in the browser: one of 5,000 turns against one of 50.

Each figure is the CPU time that the server and a client in one process spend on one page. Both sessions
have been indexed. The long one's page comes without its digest, which its script then asks for.
"""

import random
import threading
import time
from functools import partial
from urllib.request import urlopen

from benchmarks.bench_site import WORDS
from benchmarks.measure import Cost, median_cpu, new_repository, report
from onward.actions.init import init
from onward.actions.sessions import sessions
from onward.actions.view import view
from tests.past import Transcript

RUNS = 15
TURNS_IN_AN_EXCHANGE = 5


def session_of(folder, turns):
    chance, session = random.Random(turns), Transcript(folder, at=time.time() - 20_000)

    def words(count):
        return " ".join(chance.choices(WORDS.split(), k=count))

    for number in range(turns // TURNS_IN_AN_EXCHANGE):
        session.user(f"Fix {words(20)}.").agent(f"First {words(15)}.")
        session.command(f"grep -r {words(2)}").command(f"pytest tests/test_{number % 40}.py")
        session.agent(f"**{words(3)}**: {words(40)}.\n\n- `{words(1)}` {words(12)}.\n- {words(15)}.")
    return session.session


def load(address):
    cpu, wall = time.process_time(), time.perf_counter()
    with urlopen(address) as response:
        page = response.read().decode()
    assert page.count(' id="turn-') == 50
    return Cost(time.process_time() - cpu, time.perf_counter() - wall, page)


def run(scratch, data):
    for name, opts_in in (("opted in", True), ("not opted in", False)):
        folder = new_repository(scratch / name)
        if opts_in:
            init(project=folder, connect=False)
        short, long = session_of(folder, 50), session_of(folder, 5000)
        sessions(project=folder)
        with view(project=folder) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            asked = {"short": short, "long": long, "hit": f"{long}&around=2500&q=gateway"}
            pages = {key: partial(load, f"{server.url}now/session.html?id={id}") for key, id in asked.items()}
            cpu = median_cpu(pages, RUNS)
            digest = load(f"{server.url}now/session.html?id={long}&digest=1").cpu
            server.shutdown()
        report(f"{name}: 50 turns", cpu["short"] * 1000, "ms")
        report(f"{name}: 5,000 turns, against 50", cpu["long"] / cpu["short"], "x", at_most=2)
        report(f"{name}: a hit at turn 2,500, against 50", cpu["hit"] / cpu["short"], "x", at_most=2)
        report(f"{name}: the digest that follows, read from the whole transcript", digest * 1000, "ms")
