"""Describing a tool's exception in terms of the tool's own lines."""

import errno
import os
import re
from collections.abc import Container, Iterator

TOOL_FILE = "<tool>"
_OURS = os.path.dirname(__file__)
_LONGEST = 8000
_NATIVE_REFUSAL = (
    r"""Permission denied \(os error 13\): ([^\0\n]+)"""
    r"""|(?:file|name =) ["']([^"'\0\n]+)["'][^\n]{0,200}Permission denied"""
)
_SQLITE_REFUSALS = ("unable to open database file", "attempt to write a readonly database")


def describe(error: BaseException, source: str, refused: Container[str]) -> dict[str, object]:
    """The report that the host gets. `refused` holds the names that the policy did not allow."""
    import linecache
    import traceback

    lines = source.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    linecache.cache[TOOL_FILE] = (len(source), None, [f"{line}\n" for line in lines], TOOL_FILE)
    report = traceback.TracebackException.from_exception(error)
    pending = [report]
    while pending:
        part = pending.pop()
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(_OURS)]
        pending += filter(None, (part.__cause__, part.__context__, *(part.exceptions or ())))
    own = [frame.lineno for frame in report.stack if frame.filename == TOOL_FILE]
    if isinstance(error, SyntaxError) and error.filename == TOOL_FILE:
        own.append(error.lineno)
    causes = list(_chain(error))
    return {
        "kind": _kind(causes, refused),
        "error": _headline(error),
        "line": own[-1] if own else None,
        "traceback": "".join(report.format())[-_LONGEST:],
        "program_output": "\n".join(_program_output(cause) for cause in causes)[-_LONGEST:],
    }


def is_closed_database(error: BaseException) -> bool:
    """SQLite opens files for itself, and reports a refusal in its own words."""
    return any(words in _headline(cause) for cause in _chain(error) for words in _SQLITE_REFUSALS)


def refused_to_native_code(error: BaseException) -> str | None:
    """The file that a package's compiled code was refused. Only the words of its error name it."""
    for cause in _chain(error):
        if not getattr(cause, "filename", None) and (found := re.search(_NATIVE_REFUSAL, _headline(cause))):
            return next(filter(None, found.groups()))
    return None


def account_list(error: BaseException) -> str | None:
    """The file in which a user or group was not found. The C library hides that it could not read it."""
    for cause in _chain(error):
        if isinstance(cause, KeyError) and (
            found := re.match(r"KeyError: ['\"]get(?:(pw)(?:uid|nam)|gr(?:gid|nam))\(\)", _headline(cause))
        ):
            return "/etc/passwd" if found[1] else "/etc/group"
    return None


def _headline(error: BaseException) -> str:
    try:
        text = error.msg if isinstance(error, SyntaxError) else str(error)
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text[:2000]}" if text else type(error).__name__


def _chain(error: BaseException) -> Iterator[BaseException]:
    """An error and all that it wraps. Clients such as requests keep the cause among their arguments."""
    pending, seen = [error], set[int]()
    while pending and len(seen) < 100:
        if id(error := pending.pop()) not in seen:
            seen.add(id(error))
            yield error
            members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
            linked = (error.__cause__, error.__context__, *error.args, *members)
            pending += [link for link in linked if isinstance(link, BaseException)]


def _kind(causes: list[BaseException], refused: Container[str]) -> str:
    for cause in causes:
        # Other kinds of OSError, such as SSLError, number their errors differently.
        code = cause.errno if isinstance(cause, OSError) and type(cause).__module__ == "builtins" else None
        if isinstance(cause, MemoryError) or code == errno.ENOMEM:
            return "memory"
        if code == errno.EFBIG:
            return "file_size"
        if code in (errno.EPERM, errno.EACCES):
            return "denied"
        if isinstance(cause, OSError) and isinstance(cause.filename, str | bytes | os.PathLike):
            if os.fsdecode(cause.filename) in refused:
                return "denied"
        elif refused_to_native_code(cause) in refused:
            return "denied"
        elif "can't start new thread" in _headline(cause):
            return "thread"
        elif refused and (is_closed_database(cause) or (account_list(cause) or "") in refused):
            return "denied"
    return "program" if any("returncode" in vars(cause) for cause in causes) else "exception"


def _program_output(error: BaseException) -> str:
    """The output of a failed program, as CalledProcessError holds it."""
    parts = [vars(error).get(name) for name in ("output", "stderr")]
    texts = [part.decode(errors="replace") if isinstance(part, bytes) else part for part in parts]
    return "\n".join(text[-_LONGEST:] for text in texts if isinstance(text, str))
