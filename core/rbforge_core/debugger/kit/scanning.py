"""Walking a log's failure lines within a budget, so that no log can outlast a run."""

import re
from collections.abc import Iterator

_BUDGET = 250_000
_TAIL = 100_000
_LONGEST_TEXT = 300


class Scan:
    """Once the budget is spent it skips to the log's end, where a run says how it failed."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.left = _BUDGET
        self.truncated = False

    def matches(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str] | None]:
        """None marks the skip."""
        tail = len(self.text) - _TAIL
        for match in pattern.finditer(self.text):
            self.left -= 1
            if self.left < 0 and match.start() < tail:
                self.truncated = True
                yield None
                yield from pattern.finditer(self.text, tail)
                return
            yield match


def brief(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."
