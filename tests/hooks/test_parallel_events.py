from concurrent.futures import ThreadPoolExecutor

from onward.sessions import store


def test_events_that_come_at_once_all_count(project):
    payload = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": "s",
        "cwd": str(project.path),
        "prompt": "Go",
    }
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda _: project.hook("claude-code", payload), range(12)))
    assert store.load("claude-code", "s").turns == 12
