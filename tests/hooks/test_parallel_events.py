from concurrent.futures import ThreadPoolExecutor

from onward.model.ids import session_handle
from onward.project.root import find_project
from onward.sessions.store import load_session


def test_events_that_come_at_once_all_count(project):
    payload = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": "s",
        "cwd": str(project.path),
        "prompt": "Go",
    }
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda _: project.hook("claude-code", payload), range(12)))
    assert load_session(find_project(project), session_handle("claude-code", "s")).turns == 12
