import random

import onward
from onward.model.text import count


def test_the_count_is_gits_own_however_head_moves(project):
    onward.save("The retry is half done", project=project)
    saved_at, chance = project.git("rev-parse", "HEAD"), random.Random(5)
    project.commit()
    for number in range(12):
        for move in chance.choices(["commit", "commit", "amend", "reset", "unlogged"], k=2):
            project.commit(f"Step {number}")
            if move == "amend":
                project.git("commit", "-q", "--amend", "--allow-empty", "-m", f"Better {number}")
            elif move == "reset":
                project.git("reset", "-q", "HEAD~")
            elif move == "unlogged":
                project.git("reflog", "delete", "main@{0}")
        assert onward.resume(project=project).notes[0]["stale"] == [
            count(int(project.git("rev-list", "--count", f"{saved_at}..")), "commit")
        ]
