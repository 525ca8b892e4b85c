from onward.hosts.transcripts.entries import plan_of


def test_a_cancelled_step_is_neither_open_nor_done():
    todos = [{"step": name, "status": name} for name in ("completed", "cancelled", "in_progress")]
    steps = plan_of(0, todos, "step").steps
    assert [(step.text, step.done) for step in steps] == [("completed", True), ("in_progress", False)]
