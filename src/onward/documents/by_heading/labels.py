"""What people call the parts of a document that they keep by hand."""

import re

from onward.model.reports import BLOCKED, NEXT, NOW, TO_DO

QUESTIONS, GOAL, CONSTRAINTS, STATUS = "Open questions", "Goal", "Constraints", "Status"
WARNINGS, DECIDED, DONE, LATEST, OLD = "Watch out", "Decided", "Done", "Latest", "Earlier"
ASIDE, OPENING = "Aside", "Opening"

_STEPS = r"(?:steps?|actions?|tasks?|priorit(?:y|ies)|work|items?|moves?|jobs?|things?|goals?|focus)"
_ADVISED = r"(?:(?:immediate|recommended|suggested|exact|proposed|likely|concrete|best|planned|your|the) )*"
_LEFT = r"(?:pending|remaining|outstanding|unfinished|open)"
# Each pattern is for a label's words in lower case. The first part with one that matches names the label.
_ROLES = {
    OLD: (
        r"(?:previous|prior|earlier|older|old|past|archived?|superseded|historical)\b.*|.*\bsuperseded",
        r"(?:(?:session|change|work|activity|progress) ?)?(?:history|log)|(?:.* )?(?:template|example)s?",
    ),
    NEXT: (
        rf"{_ADVISED}(?:\w+ ){{0,3}}next (?:\w+ ){{0,2}}{_STEPS}\b.*|{_ADVISED}next(?: (?!js\b).*)?|up next",
        r"what(?: s| is| comes| to \w+(?: \w+)?| \w+ (?:should|would) \w+| should happen)? next\b.*",
        r"do (?:this |these )?(?:next|first)|for (?:the )?next (?:session|agent|time).*|tomorrow",
        r"(?:to |how to )?(?:resume|continue)(?: here| from(?: here)?| with| at| point| work| instructions)?",
        r"(?:where to )?pick (?:it )?up(?: here| from)?",
        r"(?:immediate|first|recommended) (?:steps?|actions?|tasks?|priorit(?:y|ies))",
        r"action (?:required|items)|upcoming(?: work| tasks| steps)?",
        r"(?:where to start|start here)(?: next.*)?",
        r"(?:what to do )?(?:when|once) (?:you|we|i) (?:\w+ )?(?:back|return|resume|continue)",
        r".{0,6}(?:下一步|后续|接下来|次の|次に|次回|다음).*|следующи[йе] шаги?.*|(?:что )?дальше.*|далее",
        r"(?:pr[oó]xim[oa]s?|siguientes?) (?:pas+os?|etapas?|tareas?).*|prochaines? [eé]tapes?.*",
        r"n[aä]chste[rn]? schritte?.*|prossim[io] pass[io].*",
    ),
    BLOCKED: (
        r"(?:(?:current|active|open|known|main|key|remaining|hard) )*block(?:ers?|ed|ing)\b.*",
        r"\w+ (?:and |or )?blockers?|what(?: s| is) block(?:ed|ing).*|(?:waiting|stuck) (?:on|for)",
        r"impediments|.{0,4}(?:阻塞|卡点|ブロッカー).*|bloque(?:os?|ios?)|блокеры",
    ),
    QUESTIONS: (
        r"(?:(?:open|pending|unresolved|outstanding) (?:questions?|decisions?)|questions)\b.*",
        r"decisions? (?:needed|pending|required)",
    ),
    NOW: (
        r"(?:right )?now|(?:what(?: s| is) |currently |work |tasks? )?in (?:progress|flight)\b.*",
        r"wip|doing|ongoing|still running|under ?way|focus|active|where (?:we|i) (?:left off|stopped).*",
        r"(?:current|active) (?:work |sub )?(?:focus|task|work|goal|objective|bead|issue|priority|step)s?",
        r"(?:currently |what i was |what we re )?working on|当前任务|进行中|進行中|сейчас|в работе",
    ),
    TO_DO: (
        rf"(?:{_LEFT} )?to ?dos?(?: list)?|{_LEFT}(?: \w+)? (?:{_STEPS}|threads|ends|loops)\b.*",
        r"remaining (?!.*(?:risk|issue|question))\w.*",
        r"pending|remaining|outstanding|unfinished|missing|loose ends|follow ?ups?",
        r"not (?:yet )?(?:done|started|built|implemented)(?: yet)?|(?:still|left) (?:to do|open)",
        r"work (?:left|remaining)",
        r"what(?: s| is)? (?:left|remains|remaining|not done|missing|pending|needs)\b.*",
        r"what(?: s| is)? still (?:needs|needed|open|to|left|missing|pending|remains)\b.*",
        r".{0,4}(?:待办|待完成|未完成|残タスク|남은).*|pendientes?|pend[eê]ncias",
    ),
    GOAL: (
        r"(?:(?:project|overall|main|primary|session|the) )?(?:goals?|objectives?|mission)",
        r"core value|目标|цель",
    ),
    CONSTRAINTS: (
        r"(?:(?:important|key|hard|critical|active) )?(?:constraints?|guardrails|invariants)\b.*",
        r"(?:hard|ground|standing) rules|non negotiables?|do not(?: touch| change| do)?|leave alone",
    ),
    WARNINGS: (
        r"(?:(?:known|open|important|key) )?(?:gotchas?|issues|bugs|risks|pitfalls|traps|caveats)\b.*",
        r"watch out.*|what (?:didn t|did not|doesn t) work.*|dead ends|failed (?:approaches|attempts)",
    ),
    DECIDED: (r"(?:(?:key|recent|important|design) )?decisions?(?: made| log)?",),
    DONE: (
        r"(?:(?:recently|work|last) )?(?:done|completed|finished|shipped|resolved)\b.*|accomplishments",
        r"what(?: s| was| is| we| i| has been)?(?: just)? (?:done|did|completed|shipped|changed|built)\b.*",
        r"complete",
    ),
    STATUS: (
        r"(?:(?:current|project|overall) )*(?:state|status|position)(?: summary)?|tl dr|stopped at",
        r"where (?:things stand|we are).*|session continuity|当前状态|现状",
        r"(?:active|current) context|текущий статус",
    ),
}
_PATTERN = "|".join(f"({'|'.join(patterns)})" for patterns in _ROLES.values())
_LONGEST_LABEL = 120

_NONE = r"none|nothing|n/a|nil|tb[ad]|empty|not set|no|нет|无|なし|없음|ninguno|nenhum|keine|aucun"
_AS_YET = (
    r"yet|known|current(?:ly)?|active|pending|open|hard|identified|so far|(?:right|for) now|at present"
    r"|(?:at|for) th\w+ \w+|block\w+|блокеров|questions"
)
_NOTHING = (
    rf"(?i)\W*(?:(?:{_NONE})(?: (?:{_AS_YET}))*(?:\W*$|\s+[-–—(]|(?:(?<=none)|(?<=blockers))[.,;] )|$)"
    r"|\[[^\]]*\]\W*$|\{[^}]*\}$"
)
_FINISHED = (
    r"\[[xX✓✔]\]|[✅✓✔☑]|~~|(?i:[\[(](?:resolved|done|fixed|completed?|closed)\b[^\])]{0,30}[\])])"
    r"|(?:RESOLVED|DONE|FIXED|COMPLETED?)\b"
)
_FINISHED_AT_END = (
    r"(?:[✅✓✔]|(?<!(?i:not|yet|lly))[ (\[✅](?:DONE|RESOLVED|FIXED|COMPLETED?)\b[^a-z]{0,16})$"
)
_NEXT_IN_TEXT = (
    r"(?i)(?:^|[.;!] |[-–—] )(?:the |my |our )?next(?: steps?| up| session| time| thing| action| task)?"
    r"(:|,| is(?: to)?\b| are\b| will be\b| (?:I|we)(?:'ll| will| need to| should)\b) (.+)"
)
_CELL_STATES = (
    r"(?i)\W*(?:(done|completed?|resolved|fixed|closed|shipped|merged)|(in.progress|wip|doing)|(blocked)"
    r"|(next|up next)|(to.?do|pending|not started))(?:\W*$| ?[-–—(:])"
)


def role_of(label: str) -> str:
    """The part that a heading or label names, whatever its numbers, emoji, date and asides; else nothing."""
    label = re.sub(r"[(\[（][^()\[\]（）]*[)\]）]", " ", label[:_LONGEST_LABEL].casefold())
    for phrase in re.split(r" [-–—]+ |[:—：]", label, maxsplit=1):
        words = " ".join(re.findall(r"[^\W\d_]+", phrase))
        if found := re.fullmatch(_PATTERN, words):
            return list(_ROLES)[(found.lastindex or 1) - 1]
    return ""


def says_nothing(text: str) -> bool:
    """Whether this stands in for content: "None yet.", "(none)", "TBD", "[Next task]"."""
    return bool(re.match(_NOTHING, text[:200].replace("_", " ")))


def is_finished(text: str) -> bool:
    """Whether an item is ticked, struck out or marked as resolved."""
    return bool(re.match(_FINISHED, text) or re.search(_FINISHED_AT_END, text[-40:]))


def next_step_in(text: str, *, is_news: bool) -> str:
    """A next step that running text names. "Next, ..." counts only in news, since manuals say it too."""
    found = re.search(_NEXT_IN_TEXT, text)
    return found[2] if found and (is_news or found[1] != ",") else ""


def role_of_cell(cell: str) -> str:
    """The part that a table's row belongs to, if this cell gives its status."""
    if found := re.match(_CELL_STATES, cell[:60]):
        return (DONE, NOW, BLOCKED, NEXT, TO_DO)[(found.lastindex or 1) - 1]
    return DONE if cell.startswith(("✅", "[x]")) else ""
