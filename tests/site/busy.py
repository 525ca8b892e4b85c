"""A made-up project in the middle of its work, for the viewer to show."""

import os
import time
from types import SimpleNamespace
from unittest import mock

from onward.actions.close import close
from onward.actions.edit import edit
from onward.actions.init import init
from onward.actions.save import save
from onward.actions.undo import undo
from onward.model.times import DAY, HOUR, MINUTE
from tests.past import Transcript, codex_rollout

HOSTILE = (
    "<script>window.ran = 1</script> <img src=x onerror='window.ran = 1'> </pre></title>{{ 7 * 7 }}"
    " ![pixel](https://example.invalid/p.png) [run](javascript:window.ran=1) Copy <source> to __init__.py"
)
DIAGNOSIS = """\
The gateway **swallows 429s**: it answers the till with 200 before the bakery's API has accepted the order.

| Bakery | Orders | Dropped |
|---|--:|--:|
| Mill Street | 1,204 | 31 |
| Harbour | 860 | 2 |

The retry has to live in `client.py`, where the status is still known:

```python
def wait(attempt):
    return min(30, 2**attempt)  # seconds
```
"""


def work_in(folder):
    """Leave saved work of every kind, sessions and usage. Returns the sessions."""
    init(project=folder, connect=False)
    now = time.time()
    with mock.patch.dict(
        os.environ, GIT_COMMITTER_DATE=f"{int(now - 2 * HOUR)} +0000"
    ):  # before its last edit
        folder.commit("Add the client", {"client.py": "WAIT = 1\n"})
    _save_work(folder)
    _spend(folder, now)

    solved = Transcript(folder, at=now - 26 * HOUR).user(
        "Find out why sourdough orders go missing on Saturdays"
    )
    solved.agent("I'll start with the gateway's log.").command("grep -c 429 logs/gateway.log")
    solved.command("cat logs/till.log", error="cat: logs/till.log: No such file or directory")
    solved.agent(DIAGNOSIS).user("Good. Leave the gateway alone, since another team owns it.")
    edited = {"file_path": str(folder / "README.md"), "old_string": "Shop", "new_string": "Shop\n"}
    solved.tool("Edit", edited, "ok").agent("Understood. The README now says who owns it.")

    cut_off = Transcript(folder, at=now - 25 * MINUTE).user("Add jitter to the retry backoff, and test it")
    cut_off.agent("The cap is in. Full jitter spreads the tills' retries best, so I am adding that.")
    folder.write("client.py", "WAIT = 30\n")
    cut_off.tool(
        "Edit", {"file_path": str(folder / "client.py"), "old_string": "1", "new_string": "30"}, "ok"
    )
    cut_off.command("pytest tests/test_retry.py", error="FAILED tests/test_retry.py::test_jitter")
    hit_limit(cut_off)
    return SimpleNamespace(solved=solved, cut_off=cut_off)


def hit_limit(session):
    refusal = {"isApiErrorMessage": True, "error": "rate_limit", "apiError": "usage_limit_reached"}
    session.append(session.line("assistant", [{"type": "text", "text": "You've hit your limit"}], refusal))


def long_session(folder, exchanges=60):
    """Two turns to an exchange. A word lies deep in turn 100, and two commands lie before its reply."""
    session = Transcript(folder)
    for number in range(1, exchanges + 1):
        session.user(f"Check the receipt layout of till {number}")
        filler = "\n\n".join(f"Line {line} of the receipt is as it should be." for line in range(120))
        session.agent(
            f"{filler}\n\nThe pumpernickel price overflows.\n\n{filler}" if number == 50 else "Fine."
        )
        if number == 50:
            session.command("cat receipt.txt").command("make receipts")
            session.agent("I widened the price column to seven characters, and it fits now.")
    return session


def _save_work(folder):
    def saved(*note, **items):
        return save(*note, project=folder, **items)

    saved(
        "Dropped orders are 429s that the gateway swallows.",
        agent="investigator",
        findings=["The bakery API allows 20 orders a second, for all tills together"],
        rejected=[("Polling Stripe", "rate limits")],
        constraints=["Never run migrations on the live server"],
        decided=["Retry in the gateway"],
        pending=["Translate the receipts"],
    )
    close("Retry in the gateway", because="Another team owns it", project=folder)
    edit("Translate the receipts", "Translate the receipts into Welsh", project=folder)
    saved(decided=["Drop Sunday deliveries"])
    undo(project=folder)

    folder.git("switch", "-qc", "fix/login")
    folder.commit("Narrow the cookie", {"login.py": "PATH = '/shop'\n"})
    saved("Cookie scope is still too wide.", agent="reviewer", pending=["Expire old cookies"])
    folder.git("switch", "-q", "main")
    folder.git("merge", "-q", "--no-ff", "--no-edit", "fix/login")

    folder.git("config", "user.name", "ops")
    saved(blocked=[("Move checkout to the new domain", "Waiting for the DNS change")])
    folder.git("config", "--unset", "user.name")

    steps = ["Reproduce the drop", "Cap the backoff", "Add jitter", "Alert on dropped orders", "Roll out"]
    saved(goal="No order is lost at the Saturday peak", pending=steps)
    saved(
        "Retry lives in `client.py`, capped at 30 s. Next: jitter, or all tills retry at the same moment.",
        agent="implementer",
        done=steps[:2],
        active=steps[2:3],
        decided=["Retry in the client"],
        questions=["Should a till queue orders while it is offline?"],
    )


def _spend(folder, now):
    for back, tokens in enumerate((410, 220, 0, 630, 380, 90, 540, 300)):
        Transcript(folder, at=now - back * DAY - 1).spend(f"reply-{back}", fresh=tokens * 1000, output=900)
    limits = {
        "primary": {"used_percent": 95, "window_minutes": 300, "resets_at": int(now + 2 * HOUR)},
        "secondary": {"used_percent": 38, "window_minutes": 10080, "resets_at": int(now + 3 * DAY)},
    }
    tokens = {"input_tokens": 150_000, "output_tokens": 4000, "total_tokens": 154_000}
    info = {"total_token_usage": tokens, "last_token_usage": tokens}
    codex_rollout(folder, {"type": "token_count", "info": info, "rate_limits": limits})
