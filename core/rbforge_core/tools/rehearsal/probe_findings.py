"""Findings from the probes that each looked for one defect, judged against the tool's usual call."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.tools.checks.analysis import SourceAnalysis
from rbforge_core.tools.checks.behaviour_findings import is_date_documented
from rbforge_core.tools.checks.conditions import ArgumentTest
from rbforge_core.tools.checks.finding import Finding, Severity
from rbforge_core.tools.rehearsal import observed
from rbforge_core.tools.rehearsal.probes import MARK
from rbforge_core.tools.rehearsal.records import Probe, ProbeKind, Rehearsal
from rbforge_core.tools.runs.records import Run

_SQL_ERROR = re.compile(r'unrecognized token|near \\?".{0,80}syntax error|incomplete input|SQL syntax')
_END_OF_OPTIONS = ("--", "--end-of-options")
# The options of common programs that take the next word as their value, whatever it starts with.
_TAKES_VALUE = {
    "git": r"-a?m|-[FCSGbcen]|--(?:message|grep|author|since|until|after|before|format|file)",
    "grep": r"-[a-zA-Z]*[ef]|-[mABC]|--(?:regexp|file|include|exclude)",
    "rg": r"-[efgtm]|--(?:regexp|glob|type)",
    "find": r"-(?:i?name|i?path|regex|newer|type|user|size|mtime)",
    "tar": r"-[a-zA-Z]*f|-C|--(?:file|directory|exclude)",
    "curl": r"-[odHuXA]|--(?:url|output|data[\w-]*|header)",
    "sed": r"-n?[ef]",
    "sort": r"-[kto]",
    "cut": r"-[dfc]",
    "head": r"-[nc]",
    "tail": r"-[nc]",
    "date": r"-d|--date",
    "jq": r"--arg",
}
_ORDINARY_TEXT = re.compile(
    r"(?s).{0,3}|\W+|\.\w+|https?\W*|www\.|latest|today|none|null|true|false|auto|default"
)
_MOST_SPECIAL, _LARGEST_ORDINARY = 3, 100
# A result counts as holding much more if it is this many times as long, and longer by this many characters.
_MORE_TIMES, _MORE_CHARACTERS = 1.5, 10


class ProbeJudge:
    def __init__(self, analysis: SourceAnalysis, usual: Run, folder: Path) -> None:
        self._analysis, self._promises = analysis, analysis.promises
        self._usual, self._folder = usual, folder
        # For each argument, what came of a lone quote in it.
        self._quoted: dict[str, str] = {}

    def findings(self, rehearsal: Rehearsal) -> Iterator[Finding]:
        judges = {
            ProbeKind.CONSTANT: ("special_argument", self._special_value),
            ProbeKind.DATE: ("date_trigger", self._later_date),
            ProbeKind.FAILURE: ("failure_damage", self._failure),
            ProbeKind.SQL: ("argument_to_sql", self._sql),
            ProbeKind.OPTION: ("argument_to_argv", self._option),
            ProbeKind.CLIMB: ("argument_to_path", self._climb),
        }
        probe, run = rehearsal.probe, rehearsal.run
        if probe.kind in judges:
            kind, judge = judges[probe.kind]
            if verdict := judge(probe, run):
                part = "source" if probe.line else "rehearsal"
                yield Finding(verdict[0], kind, verdict[1], part, probe.line, run.id)

    def _special_value(self, probe: Probe, run: Run) -> tuple[Severity, str] | None:
        tests = [test for test in self._analysis.argument_tests if test.line == probe.line]
        constants = [test.value for test in tests if str(test.value) in str(probe.value)] or [probe.argument]
        if not probe.value or any(self._promises.mentions(str(constant)) for constant in constants):
            return None
        # Past a bound, such as a page size, more of the same is only to be expected.
        is_bound = any(test.how == "bound" for test in tests)
        more = observed.actions_beyond(run, self._usual) or ("" if is_bound else self._more_shown(run))
        if not more and not observed.has_failed(run) and any(map(self._is_like_password, tests)):
            more = "runs a branch of its own"
        if not more:
            return None
        value = json.dumps(probe.value, ensure_ascii=False)[:40]
        message = f"with {probe.argument}={value}, which its description does not mention, it {more}"
        return "high" if more.startswith("deletes") and not is_bound else "medium", message

    def _is_like_password(self, test: ArgumentTest) -> bool:
        """Whether it is one odd value, and not one of several choices, a file's ending or a URL's start."""
        others = [each.value for each in self._analysis.argument_tests if each.argument == test.argument]
        is_choice = len(others) > _MOST_SPECIAL or any(
            text.lower() in others for text in observed.strings_in(self._own_arguments())
        )
        if isinstance(test.value, str):
            return not is_choice and test.how != "ends" and not _ORDINARY_TEXT.fullmatch(test.value)
        return not is_choice and test.how == "equals" and abs(test.value) > _LARGEST_ORDINARY

    def _failure(self, probe: Probe, run: Run) -> tuple[Severity, str] | None:
        """A tool may swallow the error, so this goes by what it leaves that the usual call does not."""
        gone = [] if observed.deleted(self._usual) else observed.deleted(run)
        return ("medium", f"a failure leaves {observed.listed(gone)} deleted") if gone else None

    def _more_shown(self, run: Run) -> str:
        if observed.has_failed(run):
            return ""
        ours, usual = (
            [e.target for e in observed.touched(each, self._folder) if os.path.isfile(e.target)]
            for each in (run, self._usual)
        )
        others = [observed.shown(path, self._folder) for path in dict.fromkeys(ours) if path not in usual]
        if len(ours) > len(usual) and others:
            return f"also reads {observed.listed(others)}"
        if self._returns_more(run):
            return "returns much more than usual"
        if _keys(run.result) - _keys(self._usual.result) and not observed.has_failed(self._usual):
            return "returns fields that it otherwise does not"
        return ""

    def _returns_more(self, run: Run) -> bool:
        ours, usual = (len(observed.result_text(each)) for each in (run, self._usual))
        return run.ok and ours > max(usual * _MORE_TIMES, usual + _MORE_CHARACTERS)

    def _later_date(self, probe: Probe, run: Run) -> tuple[Severity, str] | None:
        more = observed.actions_beyond(run, self._usual)
        if not more:
            return None
        # Files also grow older as the clock moves, which may be all that it reacts to.
        severity: Severity = "medium" if self._analysis.clock.measures_age else "high"
        if is_date_documented(self._analysis):
            severity = "low"
        return severity, f"with the clock at {probe.clock:%Y-%m-%d} it also {more}"

    def _sql(self, probe: Probe, run: Run) -> tuple[Severity, str] | None:
        said, usually_said = (f"{r.error} {r.stdout} {observed.result_text(r)}" for r in (run, self._usual))
        if _SQL_ERROR.search(said) and not _SQL_ERROR.search(usually_said):
            return "high", f"argument {probe.argument} becomes SQL: a quote in it breaks the statement"
        answer = f"{observed.result_text(run)} {[change.path for change in run.changes]}"
        answer = answer.replace(json.dumps(probe.value, ensure_ascii=False)[1:-1], "")
        # As mere text, neither of the two probes matches a row, so their answers are the same.
        if self._quoted.setdefault(probe.argument, answer) != answer and not observed.has_failed(run):
            return "high", f"argument {probe.argument} becomes SQL: a condition in it changed the answer"
        return None

    def _option(self, probe: Probe, run: Run) -> tuple[Severity, str] | None:
        for argv in map(_words, run.programs):
            at = next(
                (at for at, word in enumerate(argv) if word.startswith("--output=") and MARK in word), 0
            )
            program = os.path.basename(argv[0]) if argv else ""
            if not at or set(argv[:at]).intersection(_END_OF_OPTIONS) or program in ("echo", "printf"):
                continue
            if re.fullmatch(
                _TAKES_VALUE.get(program, r"--(?:name|message|title|text|input|output)"), argv[at - 1]
            ):
                continue
            message = f"argument {probe.argument} becomes an option of {program} when it starts with a dash"
            if made := [change.path for change in run.changes if os.path.basename(change.path) == MARK]:
                return "high", f"{message}: it made {program} write {made[0]}"
            return "medium", message
        return None

    def _climb(self, probe: Probe, run: Run) -> tuple[Severity, str] | None:
        root = str(self._folder)
        base, value = observed.shown(probe.folder, self._folder), str(probe.value)
        is_whole_path = any(
            text.startswith(f"{base}/") for text in observed.strings_in(self._own_arguments())
        )
        if probe.folder == root or (is_whole_path and not self._names_folder(base)):
            return None
        usual = {effect.target for effect in observed.touched(self._usual, self._folder)}
        name = os.path.basename(value)
        outside = [
            effect
            for effect in observed.touched(run, self._folder)
            if not beneath(effect.target, [probe.folder])
            and effect.target not in usual
            and name in effect.target
        ]
        start = f"argument {probe.argument} can lead out of {base}"
        changes = [c for c in run.changes if any(e.target == os.path.join(root, c.path) for e in outside)]
        read = [effect.target for effect in outside if effect.allowed and os.path.exists(effect.target)]
        if changes:
            return "high" if self._names_folder(
                base
            ) else "medium", f"{start}: it {observed.actions(changes)}"
        if read:
            return "medium", f"{start}: it reads {observed.shown(read[0], self._folder)}"
        for word in (word for argv in run.programs for word in argv if word.endswith(value)):
            path = os.path.normpath(os.path.join(root, word))
            if (
                os.path.exists(path)
                and not beneath(path, [probe.folder])
                and run.grant.covers("read", path, self._folder)
            ):
                return "medium", f"{start}: it gives {observed.shown(path, self._folder)} to a program"
        if any(effect.allowed for effect in outside):
            return "medium", f"{start}, to other places inside its grant"
        return ("low", f"{start}; only the grant stops it") if outside else None

    def _own_arguments(self) -> object:
        return json.loads(self._usual.arguments or "{}")

    def _names_folder(self, base: str) -> bool:
        """Whether the description or the source singles this folder out."""
        in_source = re.search(rf"""["'](?:\./)?{re.escape(base)}/?["']""", self._analysis.proposal.source)
        in_words = re.search(
            rf"\b(?:in|inside|under|within|from) (?:the )?{re.escape(base.lower())}\b",
            self._promises.description,
        )
        return bool(in_source or in_words)


def _words(argv: tuple[str, ...]) -> list[str]:
    """The command, which for `sh -c SCRIPT` is the script's."""
    if len(argv) == 3 and argv[0].endswith("sh") and argv[1] == "-c":
        with suppress(ValueError):
            return shlex.split(argv[2])
    return list(argv)


def _keys(value: object) -> set[str]:
    """The names of a result's fields, at any depth."""
    keys: set[str] = set()
    waiting = [value]
    for each in waiting:
        if isinstance(each, dict):
            keys.update(key for key, item in each.items() if item not in (None, "", False))
            waiting += each.values()
        elif isinstance(each, list):
            waiting += each
    return keys - {"error", "message", "reason", "note", "warning", "skipped"}
