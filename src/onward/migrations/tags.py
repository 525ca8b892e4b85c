"""Items' names in which a short secret has the shorter tag that 0.1.0 gave it."""

import re


def with_former_tags(name: str) -> str:
    """The name as 0.1.0 stored it: `[redacted-3f-a9]` was `[redacted-3f]`."""
    return re.sub(r"(\[redacted-[0-9a-f]+)-[0-9a-f]+\]", r"\1]", name)
