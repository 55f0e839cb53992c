"""The baseline: the answer that a few simple patterns find in a log."""

import re
from collections import deque
from typing import Any

DESCRIPTION = "the last exception named, the file of the last frame, and each word after FAILED or ERROR"

_EXCEPTION = re.compile(r"\b\w++(?:(?<=\wError)|(?<=\wException))")
_FILE = re.compile(r'(?<![\w./\\-])[\w./\\-]++(?<=\.py)(?=", line \d|:\d)')
_TEST = re.compile(r"\b(?:FAILED|ERROR) (\S+)")


def read_naively(log: str) -> dict[str, Any]:
    return {
        "top_exception": next(iter(_last(_EXCEPTION, log)), None),
        "suspect_files": _last(_FILE, log),
        "failing_tests": _TEST.findall(log),
    }


def _last(pattern: re.Pattern[str], log: str) -> list[str]:
    return [match[0] for match in deque(pattern.finditer(log), maxlen=1)]
