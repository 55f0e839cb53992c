"""The plain counts of a log, as RBForge defines them."""

import re
from collections import Counter
from itertools import islice

from rbforge_core.debugger.kit.cleaning import chunks
from rbforge_core.debugger.kit.failures import MENTIONED, Failure, Raised
from rbforge_core.debugger.kit.scanning import brief

_ERROR_WORDS = ("error", "exception", "failed", "assert", "traceback", "timeout", "deadlock")
_ERROR_LINE = re.compile(rf"(?:{'|'.join(_ERROR_WORDS)})[^\n]*+")
# Matched in reversed text, where a name's ending comes first and can be searched for quickly.
_REVERSED_NAME = re.compile(
    r"rorrE(?<!\wrorrE)\w{1,200}+\b|noitpecxE(?<!\wnoitpecxE)\w{1,200}+\b"
    r"|tixEmetsyS(?<!\wtixEmetsyS)\b|tpurretnIdraobyeK(?<!\wtpurretnIdraobyeK)\b"
)
_ERROR_REPORT = re.compile(
    r"(?:ERROR|FATAL|CRITICAL|FAILED|FAIL|Segmentation fault|DEADLOCK|Deadlock detected|deadlock detected"
    r"|level=error|\n(?:[Ee]rror|[Ff]atal|panic)(?=:)|: error(?=:))"
    r"\b(?!S?[=:] ?0\b|[=_-])(?<![\w=/-]ERROR)(?<!XFAIL)"
    r"(?<![\w=/-]FAILED)(?<!\b0 FAILED)(?P<rest>[^\n]{0,500}+)"
)
_NAMED_IN_PASSING = re.compile(r"\b([A-Z]\w{0,200}+)(?:(?<=\wError)|(?<=\wException))(?:: |\(|$)(.*)")
_SHOWN = 10


class Counts:
    def __init__(self, text: str) -> None:
        self.exceptions: Counter[str] = Counter()
        self.error_lines: list[str] = []
        self.error_line_count = 0
        self.tracebacks = text.count("Traceback")
        backwards: Counter[str] = Counter()
        for chunk in chunks(text):
            count = len(_ERROR_LINE.findall(chunk.lower()))
            self.error_line_count += count
            if count and len(self.error_lines) < _SHOWN:
                lines = (line for line in chunk.split("\n") if _ERROR_LINE.search(line.lower()))
                self.error_lines += (
                    brief(line.strip()) for line in islice(lines, _SHOWN - len(self.error_lines))
                )
            if len(backwards) < 100_000:
                backwards.update(reversed(_REVERSED_NAME.findall(chunk[::-1])))
        self.exceptions.update({name[::-1]: count for name, count in backwards.most_common(50)})

    def score(self, tests: int) -> float:
        parts = (
            0.25 * min(self.tracebacks, 3),
            0.08 * min(self.exceptions.total(), 5),
            0.10 * min(tests, 5),
            0.03 * min(self.error_line_count, _SHOWN),
        )
        return round(min(sum(parts), 1.0), 4)


def reported_errors(text: str) -> tuple[bool, list[Failure]]:
    """For a log with no traceback: whether any line reports an error, and the exceptions named in those."""
    lines = [match["rest"] for match in islice(_ERROR_REPORT.finditer(text), 1000)]
    named = filter(None, map(_NAMED_IN_PASSING.search, lines))
    return bool(lines), [Failure(Raised(found[1], found[2], []), MENTIONED) for found in named]
