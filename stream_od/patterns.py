"""The patterns with which rules and subscribers name fields and keys."""

import re
from functools import lru_cache


def matches(pattern: str, text: str) -> bool:
    """`*` stands for any text. Nothing else is special, since names such as `flow [l/s]` hold brackets."""
    return pattern == "*" or _compiled(pattern).fullmatch(text) is not None


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    first, *rest = map(re.escape, pattern.split("*"))
    # Atomic groups take each middle part at its first place, so that no text can make the match slow.
    return re.compile(
        first + "".join(f"(?>.*?{part})" for part in rest[:-1]) + "".join(f".*{part}" for part in rest[-1:]), re.S
    )
