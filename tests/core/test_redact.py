import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.core import redact as module
from onward.core.redact import find_secrets, redact

JUMBLE = "q7Rw2Zk9Lm4Xp8Tn3Vb6Yc1Hd5Jf0Gs" + "UaEi"
KEY_LINE = "-----{} RSA PRIVATE " + "KEY-----"
COMMIT = "9fceb02d0ae598e95dc970b74767f19372d61af8"
UUID = "f27bf233-e301-4567-80cb-8b0dcaf7864c"

# Name, what stands before the secret, the secret, and what follows it.
SAMPLES = [
    ("Anthropic key", "", "sk-" + "ant-api03-" + JUMBLE, ""),
    ("OpenAI-style key", "", "sk-" + "proj-" + JUMBLE, ""),
    ("OpenAI-style key", "line\\n", "sk-" + JUMBLE, ""),
    ("GitHub token", "", "ghp" + "_" + JUMBLE, ""),
    ("GitHub token", "https://", "github" + "_pat_" + JUMBLE, "@example.invalid/shop.git"),
    ("GitLab token", "", "glpat" + "-" + JUMBLE[:20], ""),
    ("AWS key id", "", "AKI" + "A" + JUMBLE[:16].upper(), ""),
    ("Google key", "", "AIz" + "a" + JUMBLE, ""),
    ("Google access token", "", "ya" + "29." + JUMBLE, ""),
    ("Slack token", "", "xox" + "b-1234567890-" + JUMBLE, ""),
    ("Stripe key", "", "sk_" + "live_" + JUMBLE, ""),
    ("package registry token", "", "npm" + "_" + JUMBLE, ""),
    ("package registry token", "", "pypi" + "-AgE" + JUMBLE, ""),
    ("model provider key", "", "hf" + "_" + JUMBLE, ""),
    ("cloud provider token", "", "dop" + "_v1_" + COMMIT, ""),
    ("tailnet or age key", "", "tskey" + "-auth-" + JUMBLE, ""),
    ("SendGrid key", "", "SG" + f".{JUMBLE[:22]}.{JUMBLE}", ""),
    ("JSON web token", "", "ey" + f"J{JUMBLE}.eyJ{JUMBLE}.{JUMBLE}", ""),
    (
        "private key",
        "",
        f"{KEY_LINE.format('BEGIN')}\n{JUMBLE}\r\n{JUMBLE}\nab==\n{KEY_LINE.format('END')}",
        "",
    ),
    ("private key", '"', f"{KEY_LINE.format('BEGIN')}\\n{JUMBLE}\\n{KEY_LINE.format('END')}", '\\n"'),
    ("private key", "", f"{KEY_LINE.format('BEGIN')}\nProc-Type: 4,ENCRYPTED\n\n{JUMBLE}", "\ncut short"),
    ("password in a URL", "postgres://shop:", "p@ss" + "w0rd", "@db.invalid:5432/shop"),
    ("password in a URL", "redis://:", "swordfish", "@cache.invalid"),
    ("webhook", "https://hooks.slack" + ".com/services/", "T000/B000/" + JUMBLE, ""),
    ("Telegram bot token", "bot123456789:", "AA" + JUMBLE, "/getMe"),
    ("bearer token", "-H 'X-Auth: Bearer ", JUMBLE, "'"),
    ("authorization header", "Authorization: Basic ", "c2hvcDpzd29yZGZpc2g" + "=", ""),
    ("password", "DB_PASSWORD=", "swordfish", ""),
    ("password", "PGPASSWORD='", "sword fish", "' psql"),
    ("password", "password: ", "hunter" + "2", ""),
    ("password", '{\\"password\\": \\"', "swordfish", '\\"}'),
    ("password", "mysql --password=", "swordfish", ""),
    ("password", "login --password ", "hunter" + "22", ""),
    ("password", "curl -s \\\n  -u 'shop:", "sword" + "fish", "' https://example.invalid"),
    ("password", "mysqldump -u root -p", "sword" + "fish", " shop"),
    ("password", "Server=db;Password=", "Sw0rd!", ";Port=1"),
    ("secret", "client_secret: ", JUMBLE, ""),
    ("secret", "AWS_SECRET_ACCESS_KEY=", "/" + JUMBLE + "+/ab", ""),
    ("secret", "aws_secret_access_key = ", JUMBLE, ""),
    ("secret", '"apiKey": "', UUID, '"'),
    ("secret", "x-api-key: ", COMMIT, ""),
    ("secret", "https://example.invalid/?access_token=", JUMBLE, "&page=2"),
    ("secret", "İstanbul 東京 \ud83d SECRET_KEY = '", JUMBLE, "'"),
]
HARMLESS = [
    'curl -u "$USER:$API_PASSWORD" https://example.invalid; curl -u user:password localhost',
    "curl --user-agent shop:1.0.0 localhost && docker run -u 1000:1000 mysql:8 -p3306:3306",
    "mysql -u root -p shop --port 3306",
    f"Reverted {COMMIT} in session {UUID}; cache key: {COMMIT}",
    "src/task-scheduler-configuration-2024/disk-usage-by-directory.py",
    "the sk-learn-compatible-estimator-interface and asia-southeast1-docker-registry",
    "Token bucket in the gateway: it cannot see per-user quota",
    "Blocked on the password: waiting for a reset. Secret: rotation is overdue. Token: expired",
    "Use a Bearer token, or basic authentication, in the Authorization header",
    'token = request.headers["X-Token"]; password = getpass(); secret = settings.SECRET_KEY',
    "def login(password: str, token: Optional[str] = None, api_key=api_key): ...",
    "def sign(private_key: Ed25519PrivateKey): ... # https://user:pass@host",
    "token = self.oauth2_token\npassword = args.password\nif token == expected123: pass",
    "max_tokens=4096 MAX_TOKEN=100000 input_tokens: 12345678 SORT_KEY=created_at",
    "API_KEY=$OPENAI_API_KEY TOKEN=${TOKEN} PASSWORD=<password> SECRET={{ secret }} PASSWORD=$(cat pw)",
    "API_KEY=your-api-key-here PASSWORD=changeme PASSWORD=******** token: GITHUB_TOKEN",
    "ghp" + "_" + "x" * 36,
    "PRIVATE_KEY=/etc/ssl/private/shop2.pem OLDPWD=/home/dev secret: ./secrets/db1.txt",
    "https://example.invalid:8080/a@b git@example.invalid:shop.git postgres://user:password@host/db",
    '{"password": "Enter your password", "token": "string"}',
    f"A PEM file starts with {KEY_LINE.format('BEGIN')} and ends likewise.",
    "12 passed, npm_config_registry_override_setting, hf_hub_download_with_progress_and_retries",
]


@pytest.mark.parametrize(("name", "before", "secret", "after"), SAMPLES, ids=[row[0] for row in SAMPLES])
def test_a_secret_goes_and_its_surroundings_stay(name, before, secret, after):
    assert [found.name for found in find_secrets(before + secret + after)] == [name]
    assert redact(f"Try {before}{secret}{after} again") == f"Try {before}[redacted]{after} again"


def test_every_pattern_has_a_sample():
    assert {name for name, _, _ in (*module._PREFIXED, *module._IN_CONTEXT)} == {row[0] for row in SAMPLES}


@pytest.mark.parametrize("text", HARMLESS)
def test_hashes_paths_placeholders_prose_and_code_are_spared(text):
    assert redact(text) == text


PIECES = st.sampled_from([part for row in SAMPLES for part in row[1:]] + HARMLESS + list(" \n=:'\"@"))


@given(st.lists(PIECES | st.text(max_size=3), max_size=8).map(" ".join))
def test_redacting_twice_changes_nothing_more(text):
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "unit", ["sk-", "eyJ-", "-eyJ", "://a:", "token=", "bearer ", "glpat-", "hf_", KEY_LINE.format("BEGIN")]
)
def test_long_runs_of_near_misses_come_to_an_end(unit):
    assert redact(unit * 20_000 + " and more").endswith(" more")
