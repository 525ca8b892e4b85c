"""Keys that say whose they are."""

_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    r"""(?:(?:[\s"',>]|\\[rn]){0,40}+(?:[A-Z][\w-]{6,8}: [^\n\\]{1,80}|[A-Za-z0-9+/=]{16,}))++"""
    r"""(?:[\w\s"',>+/=\\]{0,80}-----END [A-Z ]{1,40}-----)?"""
)
# What it is, lower-case hints, and an expression that matches from a hint on.
PROVIDERS = (
    ("Anthropic key", "sk-ant-", r"sk-ant-[\w-]{20,}"),
    ("OpenAI-style key", "sk-", r"sk-(?=[\w-]{0,80}?[A-Za-z0-9]{16})[\w-]{20,}"),
    (
        "GitHub token",
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
        r"(?:gh._[A-Za-z0-9]{20}|github_pat_\w{20})\w*",
    ),
    ("GitLab token", "glpat- glrt- gldt- glptt-", r"gl[a-z]+-[\w-]{20,}(?:\.\w+)*"),
    ("AWS key id", "akia asia", r"A[KS]IA[A-Z0-9]{16}\b"),
    ("Google key", "aiza gocspx-", r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}"),
    ("Slack token", "xox xapp-", r"(?:xox[a-z]|xapp)-\d[\w-]{14,}"),
    ("Stripe key", "sk_live_ rk_live_ sk_test_ whsec_", r"(?:.k_...._|whsec_)[A-Za-z0-9]{16,}"),
    ("package registry token", "npm_ pypi-", r"npm_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}"),
    ("package registry token", "dckr_pat_", r"dckr_pat_[\w-]{24,}"),
    ("model provider key", "hf_ gsk_ xai- pplx- r8_", r"[a-z8]+[_-][A-Za-z0-9]{30,}"),
    (
        "cloud provider token",
        "dop_v1_ shpat_ shpss_ lin_api_ sbp_ ntn_ glsa_ nfp_ sntryu_",
        r"(?:[a-z1]{2,6}_){1,2}[A-Za-z0-9]{30,}\w*",
    ),
    ("cloud provider token", "hvs. dp.st. atatt3", r"(?:hvs\.|dp\.st\.(?:\w{1,35}\.)?|ATATT3)[\w=-]{24,}"),
    ("tailnet or age key", "tskey- age-secret-key-", r"(?:tskey|AGE-SECRET-KEY)-[\w-]{24,}"),
    ("SendGrid key", "sg.", r"SG\.[\w-]{16,40}\.[\w-]{30,}"),
    ("Google access token", "ya29.", r"ya29\.[\w.-]{30,}"),
    (
        "JSON web token",
        "eyj",
        r"eyJ[\w-]{10,400}+\.[\w-]{10,}+\.[\w-]*|eyJ(?<![\w-]{4})[\w-]++\.[\w-]++\.[\w-]*",
    ),
    ("Telegram bot token", ":aa", r"(?<=\d{8}):(?P<key>AA[\w-]{30,})"),
)
HINTS = [(hint, name, expression) for name, hints, expression in PROVIDERS for hint in hints.split()]
# These begin too far before their long word for the hint to be looked for there.
DISTANT_HINTS = (
    ("-----begin", "private key", _PRIVATE_KEY),
    ("hooks.slack.com", "webhook", r"hooks\.slack\.com/\w+/(?P<key>[\w/-]{24,})"),
    ("/api/webhooks/", "webhook", r"/api/webhooks/(?P<key>\d{15,}/[\w-]{24,})"),
)
