"""Reading a shell command: what kind it is, which files it names as written, and what it printed."""

import posixpath
import re
from itertools import pairwise

from onward.model.record import Record
from onward.model.text import one_line, word_set
from onward.model.transcript import Command, Edit
from onward.sessions.account.quoting import GAP, safe, shorten

_LONGEST_SCRIPT = 6000
_LAST_LINES = 3
_WORD = r"""(?:"(?:\\.|[^"\\])*+"|'[^']*+'|\\.|[^\s;&|()<>"'\\])++"""
_TOKEN = rf"(?s)&&|\|\||\$\(|[;&|\n()]|\d?[<>]+|{_WORD}"
_WRAPPED = r"""\A(cd \S+ && )?(?:\S*/)?(?:ba|z)?sh -l?c (?:'([^']*)'|"([^"\\]*)")\Z"""
_OPERATORS = ("&&", "||", ";", "&", "|", "\n")
_BEFORE_PROGRAM = r"(?s)\w+=.+|do|then|else|if|while|\{"
# Programs that change nothing unless their output is redirected, and the shell's own words.
_LOOKING = word_set("""
    cd ls cat head tail grep rg find fd sed awk wc echo printf which test [ diff sort stat pwd nl true tee jq
    set export source sleep for done fi cut tr uniq xargs tree }
""")
_GIT_LOOKING = r"git (?:-C \S+ |--no-pager )*(?:status|diff|log|show|blame|grep|describe|rev-|ls-|merge-base)"
_GIT_KINDS = {
    "pull request": r"(?:gh pr|glab mr) (?:create|merge|close)\b",
    "push": r"git (?:-[Cc] \S+ )*push\b",
    "commit": r"git (?:-[Cc] \S+ )*commit\b",
}
_CHECKS = {
    "test": "tests?|pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|gotestsum|nextest|e2e",
    "types": "typecheck|type-check|tsc|mypy|pyright",
    "lint": r"\w*lint|\w*check|analy[sz]e|verify|vet|clippy|ruff|biome|golangci|flake8|rubocop|pre-commit",
    "build": "build|compile|assemble|xcodebuild",
}
_NEVER_CHECKS = _LOOKING | word_set("""
    git gh rm mv cp ln mkdir touch chmod kill pkill pgrep curl open tar zip rsync scp basename dirname
    psql mysql command type where whereis man less more du file black isort prettier gofmt
    rmdir chown unzip wget createdb dropdb tmux screen code vim bat jj hg ssh
""")
_NO_RUN = word_set("""
    --version --help --list -list --list-tests --listTests --collect-only --co --no-run --dry-run --init
""")
# Verbs that name a check and do not run it, as in `pip show pytest` and `docker compose up test-db`.
_ABOUT_A_CHECK = word_set("""
    show ls list info view why search outdated logs uninstall remove rm stop help new init create apply get
    pull push start restart up down cp restore setup select activate venv makemigrations install add
""")
_BESIDE_A_CHECK = word_set("list format clean install autoupdate shutdown")  # as in `swift test list`
# Options whose value only shares a check's name, as in `cmake -B build` and `gradle clean -x test`.
_NAMING = word_set("-B -C -F -d -e -f -n -o -p -x --name --filter --project")
# With these, a program exits with 0 whatever its check finds.
_IGNORING = (
    r"--exit-zero|--if-present|failure\.ignore|--fail-never|mvnw? (?:\S+ )*-fn\b|make (?:\S+ )*-[in]\b"
    r"|\btest (?:\S+ )*-DskipTests"
    r"""|docker\S* (?:\S+ )*(?:-d|--detach)\b|gradlew? (?:\S+ )*-m\b|sh -l?c ["'].*[|;]"""
)
_ERROR_LINE = (
    r"\b(?:FAIL|FAILED|FAILURE|ERROR)\b|ERR[!_]|\b(?:error|fatal|panic)(?::|\[| TS)|\w(?:Error|Exception)\b:"
    r"|\b[1-9]\d* (?:tests? )?(?:fail|error|issue|problem)|(?i:fail(?:ed|ures)?:? +[1-9])|\.Failed"
    r"|(?i:exit(?:ed with)?(?: code| status|=)[: ]*[1-9])|command not found|Cannot find|Segmentation fault"
    r"|^(?:[✖✗✘❌×●]|not ok |\(fail\)|npm error|E  |e: |(?:\d+:\d+ )?error )|^\S+:\d+:\d+: "
    r"|(?i:\b(?:tests?|build|run|checks?|compilation) failed\b(?!:? +0)|\berrors?:? [1-9])|: error [A-Z]+\d"
    r"|^(?:Traceback |Killed|Aborted|Failed to |Cannot connect|Exception in |Timed out|\*\* \()|panicked at"
    r"|^No tests? (?:match|found|is available)|were failing tests"
    r"|undefined reference|: (?:No such file or directory|Permission denied)$"
)
_COUNT_LINE = r"\b[1-9]\d* pass(?:ed|ing)?\b|^. pass \d"
_KILLED = (124, 130, 137, 143)  # exit codes of a timeout or a signal


class Step(Record):
    """One simple command of a script."""

    words: list[str]
    folder: str  # where the script's own `cd` has led by then; empty before any
    then: str = ""  # the operator that follows it


class Script:
    """A command line, split into steps. The bodies of here-documents are left out."""

    def __init__(self, command: str) -> None:
        self.text = _without_documents(re.sub(_WRAPPED, r"\1\2\3", command))
        self.steps = _split(self.text)
        self.checks = [step for step in self.steps if _purpose(step)]

    def kind(self) -> str:
        """One of "check", "pull request", "push", "commit", "look" and "command"."""
        lines = [" ".join(step.words) for step in self.steps]
        for kind, pattern in _GIT_KINDS.items():
            if any(re.match(pattern, line) for line in lines):
                return kind
        if self.checks:
            return "check"
        for step, line in zip(self.steps, lines, strict=True):
            if _written_by(step) or not (step.words[0] in _LOOKING or re.match(_GIT_LOOKING, line)):
                return "command"
        return "look"

    def purposes(self) -> list[str]:
        """What its checks are for, of "test", "types", "lint" and "build"."""
        return sorted(set(map(_purpose, self.checks)))

    def spelled(self, folder: str) -> str:
        """The script on one line, with paths from the session's folder."""
        text = re.sub(r"\$\(cat <<\S+\s+\)", "…", self.text).replace("\n", "; ")
        if folder:
            text = re.sub(rf"""^cd ["']?{re.escape(folder)}/?["']? *(?:&&|;) *""", "", text)
            text = text.replace(f"{folder}/", "")
        return shorten(one_line(safe(text)), 150)

    def verdict(self, command: Command) -> str:
        """What the exit code proves: "passed" or "failed", or nothing if it may be another step's."""
        judged = self.checks or [step for step in self.steps if step.words[0] not in _LOOKING]
        if command.exit_code is None or command.exit_code in _KILLED or not judged:
            return ""
        if command.exit_code:
            return "failed" if judged[-1] is self.steps[-1] else ""
        first = self.steps.index(judged[0])
        is_chained = all(step.then == "&&" for step in self.steps[first:-1]) and self.steps[-1].then != "&"
        may_be_skipped = any(step.then in ("||", "$(") for step in self.steps[:first])
        if not is_chained or may_be_skipped or judged[0].words[0] == "!":
            return ""
        if any(re.search(_IGNORING, " ".join(step.words)) for step in judged):
            return ""
        # A wrapper script can swallow a failure, so a complaint leaves the reader to judge.
        return "" if _error_lines(_lines(command.output)) else "passed"

    def edits(self, time: float) -> list[Edit]:
        """The files that it wrote, edited in place, moved or removed, as far as it spells them out."""
        edits = []
        for step in self.steps:
            removed = _removed_by(step)
            for name in removed + _written_by(step):
                path = posixpath.join(step.folder, name.strip("\"'"))
                if re.search(r".[./]", name) and not re.search(r"[$*?{`]|^~|^/dev/", path):
                    edits.append(Edit(time=time, path=path, deleted=name in removed))
        return edits


def printed(output: str, *, has_passed: bool = False) -> str:
    """An output's first error-like lines, its count of tests and its last lines. For a pass, one will do."""
    lines = _lines(safe(output))
    count = [line for line in lines if re.search(_COUNT_LINE, line[:400])][-1:]
    if has_passed:
        return "".join(map(_short_line, count or lines[-1:]))
    ending = lines[-_LAST_LINES:]
    errors = [line for line in dict.fromkeys(_error_lines(lines)) if line not in ending][:2]
    earlier = errors + [line for line in count if line not in errors + ending]
    parts = [" / ".join(map(_short_line, group)) for group in (earlier, ending) if group]
    return GAP.join(parts)


def is_probe(script: str) -> bool:
    """Whether a script only asks something, with a line of code or of a forge. Its failure is an answer."""
    return bool(re.search(r"""(?:python[\d.]*|node|ruby) -[ce] |\bgh \w+ (?:view|list|diff)""", script))


def commit_line(output: str) -> str:
    """Git's "[main 1a2b3c4] Subject" for the last commit in an output."""
    found: list[str] = re.findall(r"(?m)^\[.{1,200} [0-9a-f]{7,40}\] .*", safe(output))
    return _short_line(found[-1]) if found else ""


def branch_in(output: str) -> str:
    """The branch that git last said it had switched to or committed on."""
    pattern = r"(?m)^Switched to (?:a new )?branch '(.+)'|^\[(\S+) [0-9a-f]{7,40}\] "
    found = re.findall(pattern, output)
    return "".join(found[-1]) if found else ""


def _lines(output: str) -> list[str]:
    lines = map(one_line, output.split("\n"))
    return [line for line in lines if re.search(r"\w", line) and not line.startswith("Exit code ")]


def _error_lines(lines: list[str]) -> list[str]:
    passing = ("✓", "✔", "ok ", "(pass)", "PASS", "--- PASS", "=== RUN")  # a test's name can hold any word
    return [line for line in lines if not line.startswith(passing) and re.search(_ERROR_LINE, line[:400])]


def _short_line(line: str) -> str:
    """What tells one long path from another is its end."""
    line = re.sub(r"(?<![\w:/.])(?:[A-Z]:)?(?:[/\\]?[\w.@-]++[/\\]){4,}+", "…/", line[:1000])
    return shorten(re.sub(r"([-=_.─━*])\1{3,}", r"\1\1\1", line), 150)


def _without_documents(command: str) -> str:
    lines = []
    terminator = ""
    for line in map(str.strip, command.replace("\\\n", " ").split("\n")):
        if terminator:
            if line == terminator:
                terminator = ""
        elif line and not line.startswith("#"):
            lines.append(line)
            opener = re.search(r"""(?<!<)<<-? *["']?(\w+)""", line)
            terminator = opener[1] if opener else ""
    text = re.sub(r" ?\d?>&\d", "", "\n".join(lines)).replace("&>", ">")
    if len(text) > _LONGEST_SCRIPT:  # the step that stands for the rest hides any exit code
        return text[:_LONGEST_SCRIPT].rpartition(" ")[0] + "; …"
    return text


def _split(script: str) -> list[Step]:
    steps: list[Step] = []
    words: list[str] = []
    folder = ""
    for token in [*re.findall(_TOKEN, script.replace("$(", " $( ")), ""]:
        if token in (*_OPERATORS, "$(", "$", ""):
            if words:
                steps.append(Step(words=words, folder=folder, then="$(" if token == "$" else token))
            if words[:1] == ["cd"]:
                target = words[1].strip("\"'") if words[1:] else "~"
                folder = posixpath.normpath(posixpath.join(folder, target))
            words = []
        elif token not in ("(", ")") and (words or not re.fullmatch(_BEFORE_PROGRAM, token)):
            words.append(token)
    return steps


def _purpose(step: Step) -> str:
    if step.words[0] in _NEVER_CHECKS or not _NO_RUN.isdisjoint(step.words) or step.words[-1] == "-h":
        return ""
    if "--test" in step.words:
        return "test"
    if "--check" in step.words:
        return "lint"
    names = _names(step.words)
    if re.fullmatch(r"make|ninja|mvnw? (?:clean )?(?:package|install)", " ".join(names)):
        return "build"
    for name, following in pairwise([*names[:7], ""]):
        if name in _ABOUT_A_CHECK:
            break
        if following in _BESIDE_A_CHECK or name.endswith(("-clean", ":clean")):
            continue
        task = name.rpartition(":")[2] if name.startswith(":") else name  # Gradle's `:app:testDebug`
        for purpose, pattern in _CHECKS.items():
            if re.match(rf"(?:run[-_])?(?:{pattern})(?:$|[-:_.A-Z])", task):
                return purpose
    return ""


def _names(words: list[str]) -> list[str]:
    """The words that could name a program or its task, without their folders."""
    names = []
    for before, word in pairwise(["", *words]):
        if re.match(r"\d?[<>]", word):
            break
        if before not in _NAMING and not word.startswith(("-", '"', "'", "/tmp/")) and not word.isdigit():
            names.append(word.rpartition("/")[2])
    return names


def _written_by(step: Step) -> list[str]:
    """Another program's redirected output is a log, and so is what `tee` gets through a pipe."""
    program = step.words[0]
    if program in ("cat", "echo", "printf"):
        return [word for before, word in pairwise(step.words) if before in (">", ">>")][:1]
    if program == "tee" and "<<" in step.words:
        return _operands(step.words)[:1]
    is_in_place = any(re.match(r"-[0Ep]*i|--in-place", word) for word in step.words)
    if program in ("sed", "perl") and is_in_place:
        scripts = max(step.words.count("-e"), 1)
        return _operands(step.words)[scripts:]
    if step.words[:2] == ["git", "mv"]:  # a plain `mv` often puts back a copy, which changes nothing
        return [name for name in _operands(step.words[1:])[-1:] if "." in posixpath.basename(name)[1:]]
    return []


def _removed_by(step: Step) -> list[str]:
    """What it removes, or moves away. A moved file keeps its time, so only the command shows who moved it."""
    words = step.words[1:] if step.words[0] == "git" else step.words
    if words[:1] == ["rm"]:
        return _operands(words)
    if words[:1] == ["mv"]:
        return _operands(words)[:-1]
    return []


def _operands(words: list[str]) -> list[str]:
    """A step's arguments up to any redirection, without options and empty ones."""
    operands = []
    for word in words[1:]:
        if re.match(r"\d?[<>]", word):
            break
        if word[0] != "-" and word.strip("\"'"):
            operands.append(word)
    return operands
