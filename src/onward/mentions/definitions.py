"""Which symbols a source file defines, judged line by line in any common language."""

from onward.system import files

_READ_BYTES = 256 * 1024
_PROSE = (".md", ".mdx", ".rst", ".txt", ".json", ".jsonl", ".lock", ".log", ".html", ".csv")
_DECLARES = {
    "def",
    "class",
    "function",
    "func",
    "fn",
    "fun",
    "struct",
    "enum",
    "interface",
    "trait",
    "record",
}
# Inside a function these make local variables.
_DECLARES_AT_TOP = {"const", "let", "var", "val", "static", "type", "module", "object", "#define"}
_USES = {"import", "if", "else", "for", "while", "switch", "match", "return", "await", "new", "impl"}
_WORD_BYTES = bytes(byte if chr(byte).isalnum() or chr(byte) == "_" else 32 for byte in range(128)).ljust(256)


def is_source(path: str) -> bool:
    """Whether a file may hold code of its own, and not just quote some."""
    return not path.endswith(_PROSE)


def defined_in(path: str, symbols: set[bytes]) -> list[str]:
    """Those of the symbols that the file defines."""
    if not symbols or not is_source(path):
        return []
    try:
        with files.open_file(path) as file:
            source = file.read(_READ_BYTES).removeprefix(b"\xef\xbb\xbf")
    except (OSError, ValueError):
        return []
    present = [symbol.decode() for symbol in symbols.intersection(source.translate(_WORD_BYTES).split())]
    lines = source.decode(errors="replace").splitlines() if present else []
    return [symbol for symbol in present if any(defines(line, symbol) for line in lines if symbol in line)]


def defines(line: str, symbol: str) -> bool:
    """Whether this line, which holds the symbol, is its definition."""
    before, _, after = line.partition(symbol)
    words = before.split()
    if after[:1].isalnum() or after[:1] == "_" or before[-1:] not in ("", " ", "\t", "*"):
        return False
    if _USES.intersection(words) or "require(" in after:
        return False
    if before.startswith("func (") and before.endswith(") "):  # a method in Go
        return True
    if not all(word.strip("#*&<>[](),").replace("(", "").replace("<", "").isidentifier() for word in words):
        return False
    if words and (words[-1] in _DECLARES or (words[-1] in _DECLARES_AT_TOP and not before[0].isspace())):
        return True
    is_assigned = not before and after.lstrip().startswith(("=", ":"))
    is_method = (
        after.startswith("(") and after.rstrip().endswith("{") and after.count("(") == after.count(")")
    )
    return is_assigned or is_method


def is_everyday_name(symbol: str, lines: list[str]) -> bool:
    """Whether a name such as `session_id` is mostly a key or a variable, though some file defines it too."""
    as_data = (f'"{symbol}"', f"'{symbol}'", f"{symbol}=", f"{symbol} =", f"{symbol}:")
    calls = sum(f"{symbol}(" in line for line in lines)
    return symbol[0].islower() and sum(any(form in line for form in as_data) for line in lines) > calls + 1
