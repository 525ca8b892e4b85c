"""Does the briefing carry what matters? Facts carried, not tasks solved."""

import time

from benchmarks.measure import report, use_throwaway_home
from benchmarks.month import DAYS, Month, saved_part
from onward.model.times import DAY

SEEDS = (1, 2, 3, 4, 5)
BUDGET = 3000
KINDS = ("blockers", "constraints", "active tasks", "next step")


def run(scratch, data):
    starts = []
    for seed in SEEDS:
        use_throwaway_home(scratch / f"home-{seed}")
        month = Month(scratch / f"month-{seed}", seed)
        starts += [start for start in month.run(time.time() - DAYS * DAY) if start.day >= DAYS - 7]
    print(f"  {len(starts)} starts in the last weeks of {len(SEEDS)} months of {month.decisions} decisions")
    for method in starts[0].texts:
        _score(method, starts, is_ours=method == "onward")


def _score(method, starts, is_ours):
    texts = [start.texts[method] if is_ours else _within_budget(start.texts[method]) for start in starts]
    pairs = list(zip(starts, texts, strict=True))
    held = {
        kind: [_holds(text, fact) for start, text in pairs for fact in start.facts[kind]] for kind in KINDS
    }
    for kind in KINDS:
        report(f"{method}: {kind}", _percent(held[kind]), "%")
    everything = [is_held for kind in KINDS for is_held in held[kind]]
    report(f"{method}: all of those facts", _percent(everything), "%", at_least=99 if is_ours else None)
    done = sum(name in saved_part(text) for start, text in pairs for name in start.done)
    report(f"{method}: done tasks shown as open", done, at_most=0 if is_ours else None)
    outdated = sum(step in text for start, text in pairs for step in start.retired_steps)
    report(f"{method}: outdated next steps shown, per start", outdated / len(starts))
    largest = max(len(text.encode()) for text in texts)
    report(f"{method}: largest text", largest, "bytes", at_most=BUDGET if is_ours else None)


def _within_budget(text):
    """A baseline keeps its end, where its newest part is."""
    return text.encode()[-BUDGET:].decode(errors="ignore")


def _holds(text, phrases):
    return all(phrase in text for phrase in phrases)


def _percent(outcomes):
    return 100 * sum(outcomes) / len(outcomes)
