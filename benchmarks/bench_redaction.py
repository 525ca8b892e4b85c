"""Redaction: what it flags in real transcripts, what clean text costs, and inputs built to slow it down.

Each flagged line is printed, since only a reader can tell a false alarm from a real secret.

`python -m benchmarks.bench_redaction FILE` scores a labelled set instead. The file is JSON:
{"secrets": [{"text": "...", "secret": "the part that must go"}], "harmless": ["a text that must stay"]}
"""

import json
import lzma
import sys
import time
import types
from pathlib import Path

from benchmarks import corpus
from benchmarks.measure import cost, git, median_cpu, report
from onward.redact import find_secrets, redact

RELEASE = "09026d1"  # the first
NEAR_MISSES = [
    *(
        "sk-",
        "eyJ-",
        "-eyJ",
        "hf_",
        "glpat-",
        "://a:",
        "://a:b@",
        "bearer ",
        "-----BEGIN RSA PRIVATE KEY-----",
    ),
    *(
        "token=",
        "token=a&",
        "key=q7Rw2Zk9Lm4Xp8Tn3Vb6;",
        'password="\\',
        "ghp_a1",
        "slack.com/a1",
        "token='",
        'token=\\"',
        "password: ",
        "password is a1 ",
        "key",
        "PASSWORD=a,",
        "token: a: b ",
    ),
    *(
        " -p",
        "mysql -p",
        "curl -u ",
        "htpasswd -b ",
        "cookie: a=",
        "echo ",
        "echo '",
        "identified by ",
        "a1B2",
    ),
    *("key q7Rw2Zk9Lm4Xp8Tn3Vb6 ", "key q7Rw2Zk9Lm4Xp8Tn3Vb6/", "pwd=hunter2 ", "token=[redacted]", " "),
    *(
        "password ",
        "login a1b2c3 ",
        "пароль ",
        "密码",
        "senha=",
        "a1!",
        "a:b@c",
        "://a/hook/",
        "?key=",
        "sqlplus ",
    ),
    *(
        "jdbc:oracle:",
        ":5432:a:",
        "seed ",
        "seed: abc ",
        "bearer a1",
        "auth(",
        '("aB1cD2eF3gH4")',
        "PIN ",
        "env A",
    ),
    *("?a", "#", "?u=a&p=", "pdo(", "with the password ", "proxy:8080:a:", "pwd={", "AUTH "),
    *("recovery code: a1b2-", "machine ", "net use ", "jwt.sign({", "printf ", "kind: Secret ", "a_sk_"),
]


def run(scratch, data):
    released = released_source(scratch)
    if corpus.has_data(data, "transcripts"):
        texts = real_texts(data)
        list_alarms(texts)
        if released:
            compare_clean_text(texts, released)
    if released:
        compare_first_call(released)
    growth = {unit: seconds(redact, [unit * (400_000 // len(unit))]) for unit in NEAR_MISSES}
    ratios = {unit: growth[unit] / 8 / seconds(redact, [unit * (50_000 // len(unit))]) for unit in growth}
    worst, slowest = max(ratios, key=ratios.get), max(growth, key=growth.get)
    report(
        f"CPU per byte at 400 kB over 50 kB, worst of {len(ratios)}: {worst!r}", ratios[worst], "x", at_most=2
    )
    report(f"the slowest of them, {slowest!r}, CPU per MB", growth[slowest] / 0.4, "s")


def released_source(scratch):
    try:
        source = git(Path(__file__).parent, "show", f"{RELEASE}:src/onward/core/redact.py")
    except RuntimeError:
        print("  NOT RUN: the comparison with the first release, which this clone lacks.")
        return None
    path = scratch / "released_redact.py"
    path.write_text(source.replace("onward.core.record", "onward.model.record"))  # which has moved
    return path


def real_texts(data):
    """Every distinct text of more than one word in the transcripts, tools' output included."""
    files = [path.read_bytes() for path in sorted(data.glob("transcripts/**/*.jsonl"))]
    files += [lzma.decompress(path.read_bytes()) for path in sorted(data.glob("recovery/*.jsonl.xz"))]
    lines = (line for file in files for line in file.splitlines() if line.strip())
    return list(dict.fromkeys(text for line in lines for text in strings(parsed(line)) if " " in text))


def parsed(line):
    try:
        return json.loads(line)
    except ValueError:  # real transcripts have torn lines
        return None


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


def list_alarms(texts):
    flagged = {
        text[secret.start : secret.end]: text[max(secret.start - 50, 0) : secret.start]
        for text in texts
        for secret in find_secrets(text)
    }
    for value, before in flagged.items():
        print(f"    {before!r} -> {value[:24]!r}")
    megabytes = sum(map(len, texts)) / 1e6
    report(f"distinct values flagged in {len(texts):,} real texts, {megabytes:.0f} MB", len(flagged))


def compare_clean_text(texts, source):
    old = types.ModuleType("released")
    exec(source.read_text(), vars(old))
    clean = [text for text in texts if redact(text) == text]
    for what, group in [
        ("up to 200 characters", [text for text in clean if len(text) <= 200]),
        ("up to 2,000", [text for text in clean if 200 < len(text) <= 2000]),
        ("longer", [text for text in clean if len(text) > 2000]),
    ]:
        batches = [group[start : start + 50] for start in range(0, len(group), 50)]  # taking turns
        new, then = zip(
            *((seconds(redact, batch), seconds(old.redact, batch)) for batch in batches), strict=True
        )
        ratio = sum(new) / sum(then)
        report(f"clean real text, {what}: CPU beside the first release's", ratio, "x")


def compare_first_call(source):
    """A hook pays for the import and for compiling, once in each process."""
    for what, text in [("plain", "Fix the retry in src/shop/cart.py"), ("hinted", "The token test passes")]:
        commands = {
            module: [sys.executable, "-c", f"from {module} import redact; redact({text!r})"]
            for module in ("onward.redact", source.stem)
        }
        cpu = median_cpu(
            {name: lambda run=run: cost(run, cwd=source.parent) for name, run in commands.items()}
        )
        report(
            f"a new process and one {what} line: CPU beside the first release's",
            cpu["onward.redact"] / cpu[source.stem],
            "x",
        )


def seconds(function, texts):
    """The least CPU of three runs."""
    spent = []
    for _ in range(3):
        started = time.process_time()
        for text in texts:
            function(text)
        spent.append(time.process_time() - started)
    return min(spent)


def score(path):
    """A secret is caught if fewer than six of its characters are left where it stands."""
    cases = json.loads(path.read_text(encoding="utf-8"))
    missed = []
    for case in cases["secrets"]:
        start = case["text"].index(case["secret"])
        left = set(range(start, start + len(case["secret"])))
        for secret in find_secrets(case["text"]):
            left -= set(range(secret.start, secret.end))
        if len(left) >= min(6, len(case["secret"])):
            missed.append(case["text"])
    flagged = [text for text in cases["harmless"] if redact(text) != text]
    for what, wrong, total in [
        ("secrets caught", missed, len(cases["secrets"])),
        ("harmless texts spared", flagged, len(cases["harmless"])),
    ]:
        print(f"{what}: {total - len(wrong)} of {total} ({1 - len(wrong) / total:.0%})")
        for text in wrong:
            print(f"    {text!r} -> {redact(text)!r}")


if __name__ == "__main__":
    score(Path(sys.argv[1]))
