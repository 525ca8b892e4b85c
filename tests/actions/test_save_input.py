"""What people and programs really give to `save`, and what it says back."""

import pytest

import onward
from onward.actions.save.from_file import read_draft

WHOLE = {"constraints": ["Delete the staging data only after the backup", "Ask first"]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Constraints:\n- Delete the staging data\n  only after the backup\n- Ask first", WHOLE),
        ("Constraints:\n- Delete the staging data\nonly after the backup\n- Ask first", WHOLE),
        ("## 2. 🚫 Constraints (hard)\n- Delete the staging data only after the backup\n- Ask first", WHOLE),
        ("Constraints:\n- Never touch\nPostgres\n- Ask", {"constraints": ["Never touch Postgres", "Ask"]}),
        (
            "Constraint: Delete it\nONLY after the backup",
            {"constraints": ["Delete it ONLY after the backup"]},
        ),
        *(
            (f"Constraint: {rule}\n{summary}", {"constraints": [rule], "summary": summary})
            for rule in (
                "Ask first",
                "Never run a migration on the production server without asking me first",
            )
            for summary in ("client.py has it.", "`retry` works.", "3 tests fail.", "直した。", "It works.")
        ),
        (
            "Constraint: Ask first\nnpm test passes",
            {"constraints": ["Ask first"], "summary": "npm test passes"},
        ),
        ("Constraint: Never deploy\non Fridays", {"constraints": ["Never deploy on Fridays"]}),
        ("Constraints:\n- A\nnotes:\n- b", {"constraints": ["A"], "summary": "notes:\n- b"}),
        ("__Constraints:__\n- A\n__Pending__:\n- B", {"constraints": ["A"], "pending": ["B"]}),
        ("Constraint: Delete the staging data\r\n\tonly after\r\nthe backup\r\nConstraint: Ask first", WHOLE),
        ("## Constraints\n\n1. Delete the staging data\n   only after the backup\n\n2. Ask first\n", WHOLE),
        ("Constraints\n---\n* Delete the staging data only after the backup\n* Ask first\n---", WHOLE),
        ("**Constraints**\nDelete the staging data\nonly after the backup\n\nAsk first", WHOLE),
        (
            "### Constraints:\n- Never touch the\nBilling tables",
            {"constraints": ["Never touch the Billing tables"]},
        ),
        (
            "Constraints:\n- Never touch:\n  - prod\n  - billing",
            {"constraints": ["Never touch: prod; billing"]},
        ),
        ("Pending:\n- [x] A\n- [ ] B\nDone:\n- [ ] C\n- [X] D", {"done": ["A", "D"], "pending": ["B", "C"]}),
        ("Pending:\n- A\nThe gateway is slow.", {"pending": ["A"], "summary": "The gateway is slow."}),
        ("## Pending\n- A\n- [ ] \n-\n", {"pending": ["A"]}),
        ("  Active: A\n  Pending: B", {"active": ["A"], "pending": ["B"]}),
        ("## Blocked\n- Deploy\n  - waiting for DNS", {"blocked": [("Deploy", "waiting for DNS")]}),
        ("## Dead ends\n- Polling — rate limits", {"rejected": [("Polling", "rate limits")]}),
        (
            "Constraint：不要推送\nBlocked：部署：等待",
            {"constraints": ["不要推送"], "blocked": [("部署", "等待")]},
        ),
        ("Active: A\n\ufeffActive: B\n\x1b[1mDone:\x1b[0m C", {"active": ["A", "B"], "done": ["C"]}),
        ("## Blockers\n- None", {"summary": "Blockers: None"}),
        (
            "## Summary\nWhy.\n## Next steps\n- A\n## Background\n- a bullet",
            {"pending": ["A"], "summary": "Why.\n## Background\n- a bullet"},
        ),
        (
            "## Goal\nMove it\n\n- A\n- B\n## Verify\n```sh\nmake\n```",
            {"goal": "Move it", "pending": ["A", "B"], "verify": "make"},
        ),
        ("Next: cap it.\nScope: only the API", {"summary": "Next: cap it.\nScope: only the API"}),
        (
            "Goal: G\nQuestion: Q?\nFinding: F\nScope: branch\nUntil: 3d\nKeep: yes",
            {
                "goal": "G",
                "questions": ["Q?"],
                "findings": ["F"],
                "scope": "branch",
                "until": "3d",
                "keep": True,
            },
        ),
        (
            '{"goal": "G", "question": "Q?", "finding": "F", "scope": "branch", "until": "3d", "keep": true}',
            {
                "goal": "G",
                "questions": ["Q?"],
                "findings": ["F"],
                "scope": "branch",
                "until": "3d",
                "keep": True,
            },
        ),
    ],
)
def test_a_file_as_people_write_it(text, expected):
    read = read_draft(text, "draft")
    assert {key: value for key, value in read.items() if value and key != "order"} == expected


def test_a_files_new_parts_reach_the_handoff_in_its_order(project):
    text = "Goal: G\nPending: A\nActive: B\nConstraint: C\nScope: branch\nUntil: 3d\n"
    items = project.json("save", "--from", "-", stdin=text)["handoff"]["items"]
    assert [(item["name"], item["scope"], bool(item["until"])) for item in items] == [
        *((name, "", False) for name in "GAB"),
        ("C", "branch", True),
    ]


def test_a_huge_file_is_refused_without_a_false_excess(project):
    project.write("draft", "x" * 5_000_000)
    assert "is over the limit of 64 KiB" in project.onward("save", "--from", "draft", status=1).stderr


@pytest.mark.parametrize(
    "wrong",
    [
        {"blocked": ["CI"]},
        {"rejected": ("ab", "cd")},
        {"active": [3]},
        {"summary": ["x"]},
        {"goal": ["x"]},
        {"done": 3},
    ],
)
def test_the_api_refuses_a_wrong_type(project, wrong):
    with pytest.raises(onward.OnwardError, match=next(iter(wrong))):
        onward.save(project=project, **wrong)


def test_the_api_takes_a_mapping_for_pairs(project):
    saved = onward.save(project=project, platforms={"HN": "down"}, blocked=[{"name": "CI", "reason": "red"}])
    assert [(item.name, item.detail) for item in saved.handoff.items] == [("CI", "red"), ("HN", "down")]


@pytest.mark.parametrize(
    ("first", "second", "is_twin"),
    [
        ({"active": ["Rate-limit retries"]}, {"active": ["Retry on rate limits"]}, True),
        ({"pending": ["Add retry logic to the client"]}, {"active": ["Implement client retries"]}, True),
        ({"decided": ["Use SQLite for the cache"]}, {"decided": ["Use Postgres for the cache"]}, True),
        ({"decided": ["Use SQLite"]}, {"decided": ["Use Postgres, not SQLite"]}, True),
        ({"rejected": [("Token bucket", "blind")]}, {"decided": ["Use a token bucket"]}, True),
        ({"decided": ["Use SQLite"]}, {"decided": ["Use pnpm"]}, False),
        ({"active": ["Add login tests"]}, {"active": ["Add signup tests"]}, False),
        ({"active": ["Migrate shard 1"]}, {"active": ["Migrate shard 2"]}, False),
        ({"active": ["Retries"]}, {"active": ["retries"]}, False),
        (
            {"active": ["Client retries"]},
            {"active": ["Client retry logic"], "closes": ["Client retries"]},
            False,
        ),
    ],
)
def test_save_names_a_near_twin_and_how_to_end_it(project, first, second, is_twin):
    onward.save(project=project, **first)
    advice = onward.save(project=project, **second).advice
    assert len(advice) == is_twin
    for line in advice:
        assert onward.close(line.split("onward close ")[1].rstrip("`."), project=project).retired


def test_a_stray_reason_is_named_with_the_command_that_undoes_it(project):
    assert "undo" not in project.onward("save", "--active", "T", "The real note").stdout
    answer = project.onward(
        "save", "--decided", "Use SQLite", "because it is embedded", "--active", "T"
    ).stdout
    project.onward(*answer.split("`onward ")[1].split("`")[0].split())
    assert [note["summary"] for note in onward.resume(project=project).notes] == ["The real note"]


def test_names_that_differ_only_in_a_secret_stay_apart(project):
    one, two = (f"Rotate ghp_{letters * 9}" for letters in ("a1B2", "c3D4"))
    onward.save(project=project, pending=[one, two])
    assert len(onward.resume(project=project).tasks) == 2
    onward.close(one, project=project)
    assert not onward.save(project=project, done=[two]).retired
    assert not onward.resume(project=project).tasks


def test_a_file_in_workshop_is_evidence_where_there_is_no_mirror(project):
    project.commit(files={"workshop/lathe.py": "pass\n"})
    assert [file.path for file in onward.save("See lathe.py", project=project).handoff.files] == [
        "workshop/lathe.py"
    ]
