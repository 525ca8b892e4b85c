import random
import re
import string
import uuid
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.redact import REDACTED, find_secrets, redact, redact_name
from onward.redact.words import PROVIDERS

ALPHANUMERIC = string.ascii_letters + string.digits
CONSONANTS = "bcdfghjkmnpqrstvwz"
WORDS = ["swordfish", "marmalade", "tangerine", "porcupine", "lighthouse", "buttercup"]
KEY_LINE = "-----{} RSA PRIVATE " + "KEY-----"


def generated(kind, rng):
    def drawn(alphabet, length):
        return "".join(rng.choices(alphabet, k=length))

    jumble = drawn(ALPHANUMERIC, 32)
    return {
        "hex12": "a7" + drawn("0123456789abcdef", 10),
        "hex32": drawn("0123456789abcdef", 32),
        "hex64": drawn("0123456789abcdef", 64),
        "base32": drawn(string.ascii_uppercase + "234567", 32),
        "short": "".join(drawn(alphabet, 1) for alphabet in [CONSONANTS, CONSONANTS.upper(), "2689"] * 4),
        "pin": "7" + drawn("012345689", 5),
        "code": "-".join(drawn(CONSONANTS, 2) + drawn("2689", 1) + drawn(CONSONANTS, 1) for _ in range(3)),
        "app": " ".join(drawn(string.ascii_lowercase, 4) for _ in range(4)),
        "phrase": "-".join(rng.sample(WORDS, 3)),
        "spaced": " ".join(rng.sample(WORDS, 4)),
        "seed": " ".join(rng.choices(["orbit", "maple", "canyon", "velvet", "ladder", "fossil"], k=12)),
        "leet": rng.choice(["M4rm4lade", "t4ng3rine", "P0rcup1ne7"]),
        "weak3": rng.choice(WORDS) + drawn(string.digits, 3),
        "dated": rng.choice(WORDS).title() + "2026!",
        "random": jumble,
        "hex": drawn("0123456789abcdef", 40),
        "upperhex": drawn("0123456789ABCDEF", 16),
        "digits": drawn(string.digits, 8),
        "uuid": str(uuid.UUID(int=rng.getrandbits(128))),
        "base64": drawn(ALPHANUMERIC + "+/", 43) + "=",
        "lower": drawn(string.ascii_lowercase + string.digits, 32),
        "upper": drawn(string.ascii_uppercase + string.digits, 16),
        "signs": "".join(drawn(ALPHANUMERIC, 5) + drawn("!#%^*+@~", 1) for _ in range(3)) + jumble[:3],
        "word": rng.choice(WORDS),
        "weak": rng.choice(WORDS) + drawn(string.digits, 2),
        "human": rng.choice(WORDS).title() + drawn("!@#", 1) + drawn(string.digits, 2),
        "sendgrid": f"SG.{drawn(ALPHANUMERIC, 22)}.{jumble}",
        "jwt": f"eyJ{jumble}.eyJ{jumble}.{jumble}",
        "pem": f"{KEY_LINE.format('BEGIN')}\n{jumble}\r\n{jumble}\nab==\n{KEY_LINE.format('END')}",
    }[kind]


def filled(case, seed=0):
    """A case's text, and what should be left of it."""
    rng = random.Random(f"{seed} {case}")
    case = re.sub("‹(.*?)›", lambda slot: generated(slot[1], rng), case.replace("⏎", "\n"))
    text = re.sub("«(?:([^»]*):)?(.*?)»", lambda slot: (slot[1] or "") + generated(slot[2], rng), case)
    return text, re.sub("«.*?»( «.*?»)?", REDACTED, case)


LINES = Path(__file__).with_name("test_redact_cases.txt").read_text(encoding="utf-8").splitlines()
CASES = [line for line in LINES if line and not line.startswith("# ")]
SECRETS = [case for case in CASES if "«" in case]
HARMLESS = [case for case in CASES if "«" not in case]


def test_the_table_is_large_in_both_directions():
    assert min(len(SECRETS), len(HARMLESS)) >= 150


@pytest.mark.parametrize("case", CASES)
def test_secrets_go_and_everything_else_stays(case):
    for seed in range(3):
        text, expected = filled(case, seed)
        assert redact(text) == expected
        assert (
            redact(f"Seen in the log.\n\n{text}\n\nMore later.")
            == f"Seen in the log.\n\n{expected}\n\nMore later."
        )


@pytest.mark.parametrize(
    ("sentence", "password"),
    [
        ("密码是{}，不要提交", "Heron#7310"),
        ("Пароль от стенда: {}, логин прежний", "Blue4Heron27"),
        ("Use {} as the password for the archive.", "Blue4Heron"),
    ],
)
def test_a_password_may_have_a_number_anywhere_among_its_words(sentence, password):
    assert redact(sentence.format(password)) == sentence.format("[redacted]")


@pytest.mark.parametrize("password", ["rq6hAr2v", "Zk29dLq0", "xXpvNHvp", "cbDAYfXTuPmjjh"])
@pytest.mark.parametrize("sentence", ["das Passwort ist {}", "la contraseña es {}", "密码是{}，不要提交"])
def test_a_short_generated_password_is_found_in_other_languages_too(sentence, password):
    assert redact(sentence.format(password)) == sentence.format("[redacted]")


@pytest.mark.parametrize("password", ["rq6hAr2v", "x7kq2mzp9wte"])
@pytest.mark.parametrize(
    "sentence",
    [
        "user: admin pass: {}",
        "use {} as the password",
        "login with admin / {}",
        "la password è {}",
        "пароль от базы {}",
    ],
)
def test_a_short_generated_password_is_found_wherever_it_is_announced(sentence, password):
    assert redact(sentence.format(password)) == sentence.format("[redacted]")


def test_every_provider_is_named_in_a_finding():
    named = {secret.name for case in SECRETS for secret in find_secrets(filled(case)[0])}
    assert named >= {name for name, _, _ in PROVIDERS}


def test_a_private_key_goes_when_escaped_or_cut_short():
    begin, end, body = KEY_LINE.format("BEGIN"), KEY_LINE.format("END"), filled("«random»")[0]
    assert redact(f'"{begin}\\n{body}\\n{end}\\n"') == '"[redacted]\\n"'
    assert redact(f"{begin}\nProc-Type: 4,ENCRYPTED\n\n{body}\ncut short") == "[redacted]\ncut short"


def test_each_field_of_a_long_query_is_judged():
    text, expected = filled("https://example.invalid/?key=1" + "&token=«hex»&sort_key=name" * 30)
    assert redact(text) == expected


def test_half_a_character_shifts_nothing():
    text, expected = filled("token=«random»")
    assert redact("\ud83d " + text) == "\ud83d " + expected


FRAGMENTS = [piece for case in CASES for piece in (filled(case)[0], *filled(case)[0].split())]
TEXTS = st.lists(
    st.sampled_from(FRAGMENTS) | st.sampled_from(" \n=:'\"@\\") | st.text(max_size=3), max_size=12
)


@given(TEXTS, st.sampled_from(["", " "]))
def test_redacting_again_changes_nothing(pieces, glue):
    for once in (redact(glue.join(pieces)), redact_name(glue.join(pieces))):
        assert redact(once) == redact_name(once) == once
    assert redact(f"Start.\n\n{glue.join(pieces)}").startswith("Start.")


def test_names_that_differ_only_in_a_secret_stay_apart():
    texts = [filled("Rotate token: «random»", seed)[0] for seed in range(500)]
    names = set(map(redact_name, texts))
    assert len(names) == len(texts)
    assert all(re.fullmatch(r"Rotate token: \[redacted-[0-9a-f]{8}\]", name) for name in names)


def test_a_short_password_has_a_short_tag_which_one_character_always_changes():
    names = {redact_name(f"Try password={WORDS[0]}{last}") for last in ALPHANUMERIC}
    assert len(names) == len(ALPHANUMERIC)
    assert {len(name) for name in names} == {len("Try password=[redacted-00-00]")}
    assert len({redact_name(f"password=Xq{number:03}zk9w!") for number in range(1000)}) == 1000


def test_a_tagged_name_differs_from_the_redacted_text_only_in_its_tags():
    for case in CASES:
        text, expected = filled(case)
        assert re.sub(r"(?<=\[redacted)[\w-]+", "", redact_name(text)) == expected


@pytest.mark.parametrize("value", ["Bearer abc123DEF456gh", "Basic dXNlcjpwYXNz", "token abcdefabcdef12"])
def test_whatever_follows_a_scheme_in_the_header_goes(value):
    assert (
        redact(f"curl -H 'Authorization: {value}'")
        == f"curl -H 'Authorization: {value.split()[0]} [redacted]'"
    )
