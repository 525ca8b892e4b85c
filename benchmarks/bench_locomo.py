"""How often search finds the session that answers a question, on LoCoMo.

Each conversation is a project, and each of its sessions a Claude Code transcript, all in one index. A photo's
caption is part of its turn. The ranking was tuned on the first five conversations only.
"""

import json
import re
import uuid
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.corpus import has_data
from benchmarks.measure import report
from onward.actions.search import search

TUNED_ON = 5


def run(scratch, data):
    if not has_data(data, "locomo/locomo10.json"):
        return
    samples = json.loads((data / "locomo/locomo10.json").read_bytes())
    for sample in samples:
        write_sessions(sample["conversation"], scratch / sample["sample_id"])
    ranks = [list(rank_answers(sample["qa"], scratch / sample["sample_id"])) for sample in samples]
    for what, part, bar in [
        ("tuned on", ranks[:TUNED_ON], None),
        ("held out", ranks[TUNED_ON:], 92),
        ("in all", ranks, 92),
    ]:
        found = [rank for conversation in part for rank in conversation]
        for top in (1, 5):
            share = 100 * sum(rank <= top for rank in found) / len(found)
            report(
                f"hit@{top}, {len(found):,} questions {what}", share, "%", at_least=bar if top == 5 else None
            )


def session_id(project, number):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{project.name}/{int(number)}"))


def write_sessions(conversation, project):
    project.mkdir()
    folder = Path.home() / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project))
    folder.mkdir(parents=True)
    for name, turns in conversation.items():
        if not re.fullmatch(r"session_\d+", name):
            continue
        session = session_id(project, name.removeprefix("session_"))
        start = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")
        lines = []
        for number, turn in enumerate(turns):
            role = "user" if turn["speaker"] == conversation["speaker_a"] else "assistant"
            text = f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}"
            record = {
                "type": role,
                "uuid": f"{session}-{number}",
                "sessionId": session,
                "cwd": str(project),
                "timestamp": f"{start + timedelta(seconds=number):%Y-%m-%dT%H:%M:%S}.000Z",
                "message": {"role": role, "content": [{"type": "text", "text": text}]},
            }
            lines.append(json.dumps(record, separators=(",", ":")) + "\n")
        (folder / f"{session}.jsonl").write_text("".join(lines), encoding="utf-8")


def rank_answers(questions, project):
    """For each question with evidence, the place of the first session that holds some."""
    for question in questions:
        if evidence := " ".join(question.get("evidence", [])):
            right = {session_id(project, number) for number in re.findall(r"D:?(\d+):", evidence)}
            hits = search(question["question"], project=project, limit=5).results
            yield next((place for place, hit in enumerate(hits, 1) if hit.session in right), float("inf"))
