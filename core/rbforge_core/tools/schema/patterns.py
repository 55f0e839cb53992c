"""A schema's regular expressions, bounded in size when compiled and in time when matched."""

import re
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from rbforge_core.base.errors import InputError, LimitError
from rbforge_core.tools.schema.budget import tick
from rbforge_core.tools.schema.values import quoted

if TYPE_CHECKING:
    import regex

_MOST_CHARACTERS = 8_000
_MOST_UNROLLED = 20_000
_BASE_SECONDS = 0.5
_SECONDS_PER_CHARACTER = 2e-7
_ESCAPE = r"\\[pPN]\{[\w =&-]+\}|\\[\s\S]"
# Stand-ins that `re` can parse for the classes that it lacks.
_PROPERTIES = {"Lu": "A", "Ll": "a", "N": r"\d", "Nd": r"\d"}
REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")


def matches(pattern: str, text: str) -> bool:
    """Whether `pattern` is found in `text`. `LimitError` if finding out takes too long."""
    tick()
    seconds = _BASE_SECONDS + len(text) * _SECONDS_PER_CHARACTER
    try:
        return compiled(pattern).search(text, timeout=seconds, concurrent=True) is not None
    except (TimeoutError, MemoryError):
        raise LimitError(
            f"the schema's pattern {quoted(pattern)} takes too long on {quoted(text)}; "
            "rewrite it without nested or overlapping repeats"
        ) from None


@lru_cache(maxsize=64)
def compiled(pattern: str) -> "regex.Pattern[str]":
    import regex

    try:
        # `regex` writes out each repeat's minimum when it compiles, and no timeout covers that.
        if _unrolled(parsed(pattern)) > _MOST_UNROLLED:
            raise ValueError("its repeat counts are too large; use minLength and maxLength for lengths")
        return regex.compile(_literal_braces(pattern), regex.VERSION0, cache_pattern=False)
    except (re.error, regex.error, ValueError, OverflowError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)[:200]
        raise InputError(f"the pattern {quoted(pattern)} cannot be used: {cause}") from None


def parsed(pattern: str) -> Any:
    """The standard library's parse tree. What `regex` would group differently is refused."""
    if len(pattern) > _MOST_CHARACTERS:
        raise ValueError(f"it is over {_MOST_CHARACTERS:,} characters long")
    bare = re.sub(_ESCAPE, "_", pattern)
    if re.search(r"\[:\^?[\w =&./:-]+:\]", bare):
        raise ValueError("JSON Schema has no [:name:] classes; write a range such as [a-z]")
    if re.search(r"\(\?[a-zA-Z-]*x[a-zA-Z-]*[:)]", bare):
        raise ValueError("JSON Schema has no verbose flag")
    return import_module("re._parser").parse(re.sub(rf"{_ESCAPE}|\(\?<(?=\w)", _for_re, pattern))


def _for_re(match: re.Match[str]) -> str:
    text = match.group()
    if text.startswith((r"\p{", r"\P{")):
        return _PROPERTIES.get(text[3:-1], "a")
    return "(?P<" if text == "(?<" else text


def _literal_braces(pattern: str) -> str:
    """Escape each brace that opens no count, since `regex` reads `{e}` as fuzzy matching."""
    return re.sub(rf"({_ESCAPE})|\{{(?![0-9]*,?[0-9]*\}})", lambda match: match[1] or r"\{", pattern)


def _unrolled(tree: Any) -> int:
    if isinstance(tree, tuple) and tree and getattr(tree[0], "name", "") in REPEATS:
        least, _, body = tree[1]
        return int(least + 1) * _unrolled(body)
    if isinstance(tree, tuple) and tree and getattr(tree[0], "name", "") == "IN":
        return 1 + len(tree[1]) // 4
    parts = getattr(tree, "data", tree)
    return max(1, sum(map(_unrolled, parts))) if isinstance(parts, list | tuple) else 0
