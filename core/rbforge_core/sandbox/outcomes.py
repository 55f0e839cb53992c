"""Turning the end of a session into an outcome, with an error that says how to fix it."""

import json
import os
import re
import signal
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rbforge_core.base.data import parse_json
from rbforge_core.base.errors import InputError, LimitError
from rbforge_core.base.limits import Limit
from rbforge_core.sandbox import refusals
from rbforge_core.sandbox._inside import wire
from rbforge_core.sandbox.grant import Grant
from rbforge_core.sandbox.records import Effect, Execution, Job, Outcome
from rbforge_core.sandbox.session import ChildSession, StopReason
from rbforge_core.sandbox.temporary_files import with_folders_needed

TIMEOUT_CODE = 124
_SHOWN_ITEMS = 5
_LONGEST_TEXT = 8000
_ERROR_KEYS = ("stderr", "err", "error", "errors")


@dataclass(frozen=True)
class _Ending:
    outcome: Outcome
    error: str = ""
    result: Any = None
    line: int | None = None
    traceback: str = ""
    program_output: str = ""
    program_failed: bool = False
    advice: str = ""


_GARBLED = _Ending(Outcome.CRASHED, "the tool wrote to the sandbox's own channel")


def build_execution(job: Job, session: ChildSession, effects: tuple[Effect, ...]) -> Execution:
    ending = _ending(session)
    stderr, backend = session.stderr.text(), session.backend
    if job.grant.exec and backend != wire.UNCONTAINED:
        ending, effects = _with_programs_refusals(job, ending, effects, stderr, session.complaints)
    effects = with_folders_needed(job, effects, f"{ending.error}\n{ending.program_output}\n{stderr}")
    # A tool that carried on without a hidden file does not need it.
    needed = [one for one in effects if ending.outcome is not Outcome.OK or one.detail != wire.HIDDEN]
    missing = refusals.missing_grant(needed)
    if ending.outcome is Outcome.OK and (swallowed := refusals.that_matter(effects, job.workspace)):
        ending = _swallowed(swallowed[0])
    sandbox_refused_nothing = backend == wire.UNCONTAINED and all(effect.allowed for effect in effects)
    if ending.outcome is Outcome.BLOCKED and sandbox_refused_nothing:
        ending = replace(ending, outcome=Outcome.EXCEPTION)
    return Execution(
        outcome=ending.outcome,
        result=ending.result,
        error=_explained(ending, missing, backend, job),
        line=ending.line,
        traceback=ending.traceback,
        stdout=session.stdout.text(),
        # A CalledProcessError holds what the program printed, and its message leaves that out.
        stderr=stderr + ending.program_output.lstrip("\n"),
        effects=effects,
        missing=missing,
        containment=backend,
        duration_ms=session.seconds * 1000,
        peak_memory=session.peak_memory or (session.exit.peak_memory if session.exit else 0),
        returncode=_return_code(ending.outcome, session),
    )


def _swallowed(refusal: Effect) -> _Ending:
    """A result made without something that the tool asked for looks right and is not, so it is dropped."""
    return _Ending(
        Outcome.BLOCKED,
        f"the tool carried on after it was refused {refusal.key} {refusal.target}, so its result was dropped",
    )


def _with_programs_refusals(
    job: Job, ending: _Ending, effects: tuple[Effect, ...], stderr: str, captured: list[tuple[str, str]]
) -> tuple[_Ending, tuple[Effect, ...]]:
    from rbforge_core.sandbox import program_refusals

    # Shell tools often return a program's error output instead of raising.
    returned = map(ending.result.get, _ERROR_KEYS) if isinstance(ending.result, dict) else ()
    # The tool's own PermissionError has been reported exactly, so there is nothing to infer from it.
    raised = "" if ending.error.startswith("PermissionError: [Errno") else ending.error
    said = "\n".join((stderr, *map(_text, returned), ending.program_output, raised))
    # A captured line comes with the folder that its program ran in, so it is read only there.
    lines = {line for _, text in captured for line in text.splitlines()}
    rest = "\n".join(line for line in said.splitlines() if line not in lines)
    sources = [(job.workspace or Path("/"), rest), *((Path(folder), text) for folder, text in captured)]
    guessed = dict.fromkeys(
        effect for start, text in sources for effect in program_refusals.inferred(text, job.grant, start)
    )
    said = "\n".join((said, *(text for _, text in captured)))
    ending = replace(ending, advice=program_refusals.advice(said))
    if ending.program_failed:
        denied = bool(guessed or ending.advice) or program_refusals.complains_of_refusal(said)
    elif ending.outcome is Outcome.OK and ending.advice:
        denied = True
        ending = _Ending(Outcome.BLOCKED, "a program failed, so the result was dropped", advice=ending.advice)
    else:
        denied = ending.outcome is Outcome.EXCEPTION and program_refusals.complains_of_refusal(raised)
    known = {(effect.key, effect.target) for effect in effects}
    effects += tuple(effect for effect in guessed if (effect.key, effect.target) not in known)
    return (replace(ending, outcome=Outcome.BLOCKED) if denied else ending), effects


def why_not_started(session: ChildSession) -> str:
    if session.stop is StopReason.REFUSED:
        return _text(json.loads(session.payload))
    said = session.stderr.text().strip().rpartition("\n")[2]
    cause = said or "its server ended; check that TMPDIR is writable and has room"
    return f"the sandbox did not start: {cause}"


def why_stopped(session: ChildSession) -> str:
    if session.stop is StopReason.TASKS:
        return f"it started more than {session.limits.tasks} processes and threads"
    if session.stop is StopReason.WRITES:
        return f"it went over {session.passed_limit}"
    limit = Limit.OUTPUT if session.stop is StopReason.OUTPUT else Limit.SCRATCH
    return f"it went over {limit.describe()}"


def _ending(session: ChildSession) -> _Ending:
    stop, code = session.stop, session.exit.code if session.exit else None
    if stop is StopReason.CANCELLED:
        return _Ending(Outcome.CANCELLED, "the run was cancelled")
    if session.ready is None:
        return _Ending(Outcome.REFUSED, why_not_started(session))
    if stop is StopReason.RESULT:
        return _result(session)
    if stop is StopReason.FAILURE:
        return _failure(session.payload)
    if stop is StopReason.TIMEOUT or (stop is StopReason.EXITED and code == -getattr(signal, "SIGXCPU", 24)):
        limit = f"the run time limit (its own timeout, else {Limit.RUN_SECONDS.variable})"
        return _Ending(Outcome.TIMEOUT, f"timed out after {session.limits.seconds:g} seconds, {limit}")
    if stop is StopReason.GARBLED:
        return _GARBLED
    if stop is StopReason.EXITED:
        return _Ending(Outcome.CRASHED, f"the tool's process ended without a result ({_describe_exit(code)})")
    if stop is StopReason.TASKS:
        return _Ending(Outcome.LIMIT, f"the tool was stopped: {why_stopped(session)}; use a smaller pool")
    return _Ending(Outcome.LIMIT, f"the tool was stopped: {why_stopped(session)}")


def _result(session: ChildSession) -> _Ending:
    try:
        Limit.RESULT.check(len(session.payload), "the result")
        return _Ending(Outcome.OK, result=parse_json(session.payload.decode(errors="replace"), "the result"))
    except InputError as error:
        return _Ending(Outcome.LIMIT if isinstance(error, LimitError) else Outcome.NOT_JSON, str(error))


def _failure(payload: bytes) -> _Ending:
    try:
        report = json.loads(payload)
    except (ValueError, RecursionError):
        report = None
    if not isinstance(report, dict):
        return _GARBLED
    error, line = _text(report.get("error")), report.get("line")
    outcome = Outcome.EXCEPTION
    match report.get("kind"):
        case "memory":
            outcome, error = Outcome.MEMORY, f"the tool went over {Limit.RUN_MEMORY.describe()}"
        case "size":
            outcome, error = Outcome.LIMIT, str(Limit.RESULT.refusal("the result"))
        case "file_size":
            outcome, error = Outcome.LIMIT, str(Limit.SCRATCH.refusal("a file that the tool wrote"))
        case "not_json":
            outcome = Outcome.NOT_JSON
        case "thread":
            outcome, error = (
                Outcome.LIMIT,
                f"{error}; use fewer threads, since each takes some of the run's memory",
            )
        case "denied":
            outcome = Outcome.BLOCKED
    line = line if type(line) is int and 0 < line < 1 << 30 else None
    traceback, said = _text(report.get("traceback")), _text(report.get("program_output"))
    return _Ending(outcome, error, None, line, traceback, said, report.get("kind") == "program")


def _explained(ending: _Ending, missing: Grant, backend: str, job: Job) -> str:
    error = f"line {ending.line}: {ending.error}" if ending.line else ending.error
    if not error:
        return ""
    items = missing.items()
    more = f" and {len(items) - _SHOWN_ITEMS} more" if len(items) > _SHOWN_ITEMS else ""
    named = f"{Grant.of(items[:_SHOWN_ITEMS])}{more}"
    if re.search(r"multiprocessing/(?:managers|shared_memory)", ending.traceback):
        error += "; multiprocessing has pools, queues, Value and Array here, but no Manager or SharedMemory"
    if ending.outcome is Outcome.EXCEPTION:
        error += refusals.variable_hint(ending.error, ending.traceback, job)
    if ending.outcome is not Outcome.BLOCKED:
        return f"{error} (it had been refused: {named})" if missing else error
    if ending.advice:
        error += f"; {ending.advice}"
    elif re.search(r"\b(?:symlink|symlink_to)\(", ending.traceback):
        error += f"; {refusals.NO_LINKS}"
    if missing:
        return f"blocked by the sandbox, needs grant: {named} ({error})"
    if job.grant.write and (held := _hidden_file_in_the_way(ending.error, job)):
        error += f"; a folder cannot be moved or removed while it holds a hidden file, here {held}"
    return f"blocked by the sandbox: {error}{_hint(ending, backend, job.source)}"


def _hidden_file_in_the_way(error: str, job: Job) -> str:
    """The name of a hidden file in the granted folder that a PermissionError names."""
    from rbforge_core.sandbox import hidden

    if not (named := re.search(r"\[Errno 13\][^']*'([^']+)'", error)):
        return ""
    folder = os.path.normpath(os.path.join(job.workspace or "", named[1]))
    found = hidden.find(job.grant.read, job.grant.write).hidden
    return next((os.path.basename(path) for path in sorted(found) if path.startswith(folder + os.sep)), "")


def _hint(ending: _Ending, backend: str, source: str) -> str:
    """What to do about a refusal that names no grant item."""
    if backend == wire.SECCOMP:
        return "; without Landlock a tool has no scratch folder"
    if re.search(r"\bos\.fork\(", ending.traceback):
        return '; use threads, or ask for processes with grants={"exec": ["python"]}'
    if re.search(r"\b(?:chmod|utime|copymode|copystat)\b", ending.traceback):
        return "; with no grant a tool cannot change modes or times, so copy with shutil.copyfile"
    if re.search(r"\bos\.truncate\b", ending.traceback):
        return "; a tool cannot truncate by name, so open the file and call its truncate method"
    if found := re.search(r"\b(?:start_new_session|process_group|setsid|setpgid|setpgrp)\b", source):
        return f"; programs stay in the tool's process group and end with it, so leave out {found[0]}"
    return ""


def _describe_exit(code: int | None) -> str:
    if code is None:
        return "the sandbox's server was killed"
    return f"exit code {code}" if code >= 0 else signal.strsignal(-code) or f"signal {-code}"


def _return_code(outcome: Outcome, session: ChildSession) -> int:
    if outcome is Outcome.CRASHED and session.exit and session.exit.code:
        return session.exit.code
    return {Outcome.OK: 0, Outcome.TIMEOUT: TIMEOUT_CODE}.get(outcome, 1)


def _text(value: object) -> str:
    return value[-_LONGEST_TEXT:].encode(errors="backslashreplace").decode() if isinstance(value, str) else ""
