"""DeepSeek: `<｜tool▁call▁begin｜>`, then `function<｜tool▁sep｜>NAME` or `NAME<｜tool▁sep｜>`, then JSON."""

import re

from rbforge_core.guardrails.rescue.segments import NAME, Segment, Syntax
from rbforge_core.guardrails.rescue.values import call_with_json
from rbforge_core.guardrails.toolset import Toolset

# Some servers give the bars and spacers of these tokens in ASCII.
_BEGIN = r"<[｜|]tool[▁_]call[▁_]begin[｜|]>"
_SEPARATOR = r"<[｜|]tool[▁_]sep[｜|]>"


def _read(opening: re.Match[str], tools: Toolset) -> Segment:
    return call_with_json(opening["after"] or opening["before"], opening.string, opening.end())


SYNTAX = Syntax(
    "deepseek",
    re.compile(
        rf"{_BEGIN}\s*+(?:function\s*+{_SEPARATOR}\s*+(?P<after>{NAME})|(?P<before>{NAME})\s*+{_SEPARATOR})"
    ),
    _read,
)
