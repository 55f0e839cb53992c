"""AWS Lambda's two reports of an exception, rewritten as the traceback that Python would have printed."""

import json
import re
from itertools import islice

from rbforge_core.debugger.kit.lines import ANY_EXCEPTION, could_be_exception

_HEADER = "Traceback (most recent call last):"
_LONGEST_REPORT = 50_000
_MOST_REPORTS = 200
# In the log, the exception comes before its frames.
_LOGGED = re.compile(
    r"\[ERROR\] (?P<exception>[^\W\d][\w.]{0,200}+(?:: [^\n]{0,2000}?)?)"
    r"(?:\n(?!\[|\w++ RequestId)[^\n]{0,500}+){0,10}?\s{1,2}Traceback \(most recent call last\):"
    r"(?P<frames>[^\n]*+(?:\n[ \t][^\n]*+)*+)"
)
# CloudWatch's console joins the lines of a report with spaces.
_JOINED_FRAME = re.compile(r' {1,3}(File "[^"\n]{1,500}+", line \d++, in \S++)(?: {4,5}(?=\S))?')
_SYNTAX_ERROR_PLACE = re.compile(r'(File "[^"\n]{1,500}+") Line (?=\d)')


def rewrite_logged_errors(text: str) -> str:
    return _LOGGED.sub(_from_logged, text) if "[ERROR] " in text and _HEADER in text else text


def rewrite_error_objects(text: str) -> str:
    """For each object with `errorType`, `errorMessage` and `stackTrace`, as an invocation returns it."""
    pieces, done = [], 0
    for key in islice(re.finditer('"errorType"', text), _MOST_REPORTS):
        start = key.start()
        # The message comes first, and may hold braces of its own.
        for _ in range(10):
            start = text.rfind("{", max(done, key.start() - _LONGEST_REPORT), start)
            if start < 0:
                break
            try:
                report, length = json.JSONDecoder().raw_decode(text[start : start + _LONGEST_REPORT])
            except (ValueError, RecursionError):
                continue
            if isinstance(name := report.get("errorType"), str) and name:
                stack = report.get("stackTrace")
                frames = "".join(map(_frame_text, stack if isinstance(stack, list) else []))
                exception = f"{name}: {report.get('errorMessage') or ''}"
                pieces += [text[done:start], _as_traceback(frames, exception), "\n"]
                done = start + length
                break
    return "".join([*pieces, text[done:]])


def _from_logged(report: re.Match[str]) -> str:
    following = ANY_EXCEPTION.match(report.string, report.end())
    if following and could_be_exception(following[1], True):
        return report[0]  # a program's own logger, and a whole traceback
    frames = report["frames"]
    if not frames.startswith("\n"):
        frames = _JOINED_FRAME.sub(r"\n  \1\n    ", frames)
    return _as_traceback(frames, report["exception"])


def _frame_text(frame: object) -> str:
    """Runtimes before Python 3.7 give a list for each frame, and later ones its text."""
    if isinstance(frame, list) and len(frame) == 4:
        frame = '  File "{}", line {}, in {}\n    {}'.format(*frame)
    return "\n" + frame.rstrip() if isinstance(frame, str) else ""


def _as_traceback(frames: str, exception: str) -> str:
    frames = _SYNTAX_ERROR_PLACE.sub(r"\1, line ", frames)
    return f"\n{_HEADER}{frames.rstrip()}\n{exception}"
