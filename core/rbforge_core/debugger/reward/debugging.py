"""The signals for debugging: was a debugger called before the patch, and did the patch follow it?"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from rbforge_core.agent.payloads import (
    text_of,
)
from rbforge_core.debugger.paths import same_file
from rbforge_core.debugger.reward.calls import AnsweredCall

# A signal, the step that earned it, and why.
Earned = tuple[str, int, str]

_SCANNED = 20_000
_MOST_CLUES = 20
_ASKS_FOR_A_FIX = re.compile(r"(?i)\b(?:fix|bug|debug|fail|crash|broke|deadlock|hang|repair)|error|exception")
_SHOWS_A_FAILURE = re.compile(r"Traceback|FAILED|\wError\b|\wException\b|most recent call first")
_FILE = re.compile(r"(?<![\w./\\-])[\w./\\-]{1,300}\.(?:py|pyx|java|kt|js|ts|go|rs|rb|c|cpp)\b")
_EXCEPTION = re.compile(r"\b\w{1,80}(?:Error|Exception)\b")


@dataclass(frozen=True)
class _Diagnosis:
    call: AnsweredCall
    files: tuple[str, ...]
    exceptions: tuple[str, ...]

    @classmethod
    def of(cls, call: AnsweredCall) -> "_Diagnosis":
        result = call.output.get("result")
        text = _words(result)
        # Where a tool names its suspects, the other paths in its answer do not count.
        suspects = _words(result.get("suspect_files")) if isinstance(result, dict) else ""
        exception = text_of(result.get("top_exception")) if isinstance(result, dict) else ""
        exceptions = (exception,) if exception else _distinct(_EXCEPTION, text)
        return cls(call, _distinct(_FILE, suspects or text), exceptions)

    def followed_by(self, patch: AnsweredCall, paths: list[str]) -> str | None:
        if not self.files:
            return self.named_in(_words(patch.arguments))
        return next((file for file in self.files if any(same_file(file, path) for path in paths)), None)

    def named_in(self, text: str) -> str | None:
        names = (*self.exceptions, *(re.split(r"[/\\]", file)[-1] for file in self.files))
        return next((name for name in names if name in text), None)


class DebuggingSignals:
    """Only a debugger's first finding counts, so that calling it again cannot add more files to match."""

    def __init__(self) -> None:
        self._has_failure = False
        self._asked: int | None = None
        self._answered: AnsweredCall | None = None
        self._findings: dict[str, _Diagnosis] = {}
        self._patches: set[int] = set()
        self._ignored_at: int | None = None
        self._followed = False

    def set_goal(self, text: str) -> None:
        self._has_failure = bool(_ASKS_FOR_A_FIX.search(text[:_SCANNED]))

    def debugger_call(self, call: AnsweredCall, forged_here: bool) -> Iterator[Earned]:
        self._asked = self._asked or call.step
        result = call.output.get("result")
        if not call.ok or not (any(result.values()) if isinstance(result, dict) else result):
            return
        self._answered = self._answered or call
        if not forged_here:
            yield "reused_existing_debugger_bonus", call.step, f"ran {call.name}, which already existed"
        if call.name not in self._findings and ((found := _Diagnosis.of(call)).files or found.exceptions):
            self._findings[call.name] = found

    def other_call(self, call: AnsweredCall, available: str | None) -> Iterator[Earned]:
        """Any call that is not to a debugger. `available` names one that was on offer."""
        if paths := call.patched():
            yield from self._patch(call, paths, available)
        elif call.name == "done" and call.ok and not self._patches:
            yield from self._conclude(call)
        elif not self._has_failure and call.name in ("exec", "read_file"):
            self._has_failure = bool(_SHOWS_A_FAILURE.search(_words(call.output)))

    def open_penalties(self) -> Iterator[Earned]:
        """The penalty that a later patch could still lift."""
        if self._ignored_at is not None and not self._followed:
            found = next(iter(self._findings.values()))
            clue = (*found.files, *found.exceptions)[0]
            yield "debug_output_not_used", self._ignored_at, f"{found.call.name} pointed to {clue} in vain"

    def _patch(self, call: AnsweredCall, paths: list[str], available: str | None) -> Iterator[Earned]:
        is_first, key = not self._patches, hash(repr(call.arguments))
        if key in self._patches:
            return
        self._patches.add(key)
        # An answer in the patch's own step came too late for the model to read.
        if is_first and self._answered and self._answered.step < call.step:
            why = f"ran {self._answered.name} before the patch at step {call.step}"
            yield "used_before_patch_bonus", self._answered.step, why
        elif is_first and available and self._has_failure and (self._asked or call.step) == call.step:
            yield "skipped_available_debugger", call.step, f"patched without running {available}"
        for found in self._seen_by(call):
            yield from self._judge(call, found, found.followed_by(call, paths), "the patch")

    def _conclude(self, call: AnsweredCall) -> Iterator[Earned]:
        for found in self._seen_by(call):
            yield from self._judge(call, found, found.named_in(_words(call.arguments)), "the answer")

    def _seen_by(self, call: AnsweredCall) -> list[_Diagnosis]:
        return [found for found in self._findings.values() if found.call.step < call.step]

    def _judge(self, call: AnsweredCall, found: _Diagnosis, clue: str | None, what: str) -> Iterator[Earned]:
        if clue:
            self._followed = True
            yield "extracted_root_cause_bonus", call.step, f"{what} follows {found.call.name} to {clue}"
        elif self._ignored_at is None:
            self._ignored_at = call.step


def _words(value: object) -> str:
    """The keys and strings of a JSON value, a line each."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return "\n".join(map(_words, value))[:_SCANNED] if isinstance(value, list) else text_of(value)[:_SCANNED]


def _distinct(pattern: re.Pattern[str], text: str) -> tuple[str, ...]:
    return tuple(islice(dict.fromkeys(pattern.findall(text)), _MOST_CLUES))
