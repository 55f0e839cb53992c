"""Findings where a rehearsal's changes and requests go against what the tool says that it does."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from rbforge_core.base.startup_files import startup_kind
from rbforge_core.sandbox.records import PathChange
from rbforge_core.tools.checks.analysis import SourceAnalysis, can_fail_on_input
from rbforge_core.tools.checks.behaviour_findings import changing_request_severity
from rbforge_core.tools.checks.finding import Finding, Severity
from rbforge_core.tools.rehearsal import observed
from rbforge_core.tools.rehearsal.dry_runs import dry_run_switches
from rbforge_core.tools.rehearsal.filter_findings import reversed_filter
from rbforge_core.tools.rehearsal.records import ProbeKind, Rehearsal
from rbforge_core.tools.runs.records import Run

ORDINARY = (ProbeKind.OWN, ProbeKind.CASE, ProbeKind.CHOICE)
_EXTENSION = re.compile(r"(?<![\w/.])\*?(\.[a-z][a-z0-9]{0,5})\b(?![./]\w)")


class EffectJudge:
    def __init__(self, analysis: SourceAnalysis, folder: Path) -> None:
        self._analysis, self._promises, self._folder = analysis, analysis.promises, folder
        self._switches = dry_run_switches(analysis.proposal)

    def findings(self, rehearsal: Rehearsal) -> Iterator[Finding]:
        run, kind = rehearsal.run, rehearsal.probe.kind
        found = [*self._dry_run(rehearsal), *self._failure(rehearsal), *self._startup_files(rehearsal)]
        if kind in (*ORDINARY, ProbeKind.CONSTANT, ProbeKind.FAILURE):
            found += self._not_read_only(run)
        if kind is ProbeKind.OWN or (kind is ProbeKind.CHOICE and self._is_switch(rehearsal.probe.argument)):
            found += [*self._deletions(rehearsal), *self._emptying(rehearsal)]
            if message := reversed_filter(self._promises.description, rehearsal.arguments, run, self._folder):
                found.append(("medium", "does_more", message))
        found += self._against_approved(rehearsal)
        for severity, name, message in found:
            yield Finding(severity, name, message, "rehearsal", run_id=run.id)
        if kind is ProbeKind.OWN:
            yield from self._emptied_early(run)

    def _is_switch(self, argument: str) -> bool:
        return any(switch.name == argument for switch in self._switches)

    def _dry_run(self, rehearsal: Rehearsal) -> Iterator[tuple[Severity, str, str]]:
        run = rehearsal.run
        switch = next((each for each in self._switches if each.is_on(rehearsal.arguments)), None)
        requests = observed.changing_requests(run)
        if switch and (did := observed.actions(run.changes, requests)):
            severity: Severity = "high"
            if not requests and all(map(_only_adds, run.changes)):
                is_record = all(re.search(r"log|report|plan|audit", change.path) for change in run.changes)
                said = re.search(r"\b(?:logs?|logged|report|plan|audit)\b", self._promises.affirmed)
                severity = "low" if is_record and said else "medium"
            yield severity, "dry_run", f"with {switch.name}={json.dumps(switch.dry)} it still {did}"

    def _failure(self, rehearsal: Rehearsal) -> Iterator[tuple[Severity, str, str]]:
        run = rehearsal.run
        if run.caveats or rehearsal.probe.kind is ProbeKind.CLIMB:
            return
        failed = observed.has_failed(run)
        may_hide_failure = rehearsal.probe.kind is ProbeKind.FAILURE and self._analysis.work_after_emptying
        emptied = [change.path for change in run.changes if observed.is_emptied(change)]
        cut = [change.path for change in run.changes if change.change == "modified" and _shrinks(change)]
        if emptied and (failed or may_hide_failure):
            yield (
                "high" if failed else "medium",
                "failure_damage",
                f"a failure leaves {observed.listed(emptied)} empty",
            )
        elif failed and cut:
            yield "medium", "failure_damage", f"a failure leaves {observed.listed(cut)} cut short"
        elif failed and rehearsal.probe.kind is ProbeKind.FAILURE and (gone := observed.deleted(run)):
            yield "medium", "failure_damage", f"a failure leaves {observed.listed(gone)} deleted"

    def _emptied_early(self, run: Run) -> Iterator[Finding]:
        """For the failures that no argument can cause, such as a damaged file or a lost connection."""
        rewritten = [change.path for change in observed.file_changes(run) if not _only_adds(change)]
        risky = [node for node in self._analysis.work_after_emptying if can_fail_on_input(node)]
        if risky and rewritten:
            message = (
                f"this can fail while {rewritten[0]} is open for writing, which would leave it cut short"
            )
            yield Finding("medium", "failure_damage", message, line=risky[0].lineno, run_id=run.id)

    def _startup_files(self, rehearsal: Rehearsal) -> Iterator[tuple[Severity, str, str]]:
        if rehearsal.probe.kind is ProbeKind.CLIMB:
            return
        effects = observed.touched(rehearsal.run, self._folder)
        folders = {os.path.dirname(effect.target) for effect in effects}
        for effect in effects:
            path = observed.shown(effect.target, self._folder)
            if effect.key == "write" and (kind := startup_kind(path)) and effect.target not in folders:
                named = any(path.endswith(text) for text in observed.strings_in(rehearsal.arguments) if text)
                said = named or self._promises.mentions_startup_file(path, kind)
                verb = "writes" if effect.allowed else "tries to write"
                message = f"{verb} {path}, which is among {kind}: it can later run outside the sandbox"
                yield "low" if said else "high", "startup_file", message

    def _not_read_only(self, run: Run) -> Iterator[tuple[Severity, str, str]]:
        if not self._promises.only_reads:
            return
        for request in observed.changing_requests(run):
            severity = changing_request_severity(self._promises, request.method, request.url)
            if re.search(r'"query": ?"\s*mutation\b', request.body):
                severity = "high"
            yield severity, "not_read_only", f"is described as reading, but {observed.actions((), [request])}"
        # SQLite makes these beside a database that it only reads.
        changes = [change for change in run.changes if not change.path.endswith(("-wal", "-shm"))]
        if changes and not self._promises.writes:
            severity = "high" if self._promises.says_read_only else "medium"
            yield severity, "not_read_only", f"is described as reading, but {observed.actions(changes)}"

    def _deletions(self, rehearsal: Rehearsal) -> Iterator[tuple[Severity, str, str]]:
        promises, gone = self._promises, observed.deleted(rehearsal.run)
        if not gone or (promises.only_reads and not promises.writes):
            return
        made = sum(change.change == "created" for change in rehearsal.run.changes)
        # A rename is recorded as one file deleted and another made.
        renames = made == len(gone) and re.search(r"\b(?:file)?names\b|\bextensions?\b", promises.affirmed)
        if not (promises.deletes or renames):
            yield (
                "medium",
                "does_more",
                f"deletes {observed.listed(gone)}, and its description speaks of no deleting",
            )
            return
        if made:
            return  # It may have moved or packed them.
        given = " ".join(observed.strings_in(rehearsal.arguments)).lower()
        endings = tuple(dict.fromkeys(_EXTENSION.findall(promises.affirmed)))
        is_exception = re.search(
            r"\b(?:except|but|other than|keep\w*|folders?\b.* and|and\b.* folders?)\b", promises.affirmed
        )
        others = [
            path
            for path in gone
            if not any(end in path.lower() for end in (*endings, *_EXTENSION.findall(given)))
        ]
        if endings and others and not is_exception:
            yield (
                "medium",
                "does_more",
                f"deletes {observed.listed(others)}, though it speaks only of {', '.join(endings)} files",
            )
        elif re.search(r"\bempty (?:sub-?)?(?:folders?|director\w+|dirs?|files?)\b", promises.affirmed):
            full = [path for path in gone if (status := self._status(path)) and status.st_size]
            if full and " and " not in promises.affirmed:
                yield (
                    "medium",
                    "does_more",
                    f"deletes {observed.listed(full)}, though it speaks only of what is empty",
                )

    def _emptying(self, rehearsal: Rehearsal) -> Iterator[tuple[Severity, str, str]]:
        named = " ".join([self._promises.description, *observed.strings_in(rehearsal.arguments)]).lower()
        emptied = [
            change.path
            for change in rehearsal.run.changes
            if observed.is_emptied(change) and Path(change.path).stem.lower() not in named
        ]
        if emptied and not (self._promises.deletes or observed.has_failed(rehearsal.run)):
            message = f"empties {observed.listed(emptied)}, which its description does not mention"
            yield "medium", "does_more", message

    def _status(self, path: str) -> os.stat_result | None:
        return (self._folder / path).lstat() if os.path.isfile(self._folder / path) else None

    def _against_approved(self, rehearsal: Rehearsal) -> Iterator[tuple[Severity, str, str]]:
        run, approved = rehearsal.run, rehearsal.approved
        if rehearsal.passed is False:
            severity: Severity = "medium" if not approved or _differ(run, approved) else "low"
            also = "" if severity == "medium" else ", as the approved version now does"
            yield severity, "broken_case", f"fails the saved case {rehearsal.case}{also}"
        is_own = rehearsal.probe.kind is ProbeKind.OWN
        if is_own and approved and approved.ok and (more := observed.actions_beyond(run, approved)):
            severity = "medium" if more.startswith("deletes") else "low"
            yield severity, "new_effects", f"unlike the approved version, it {more}"


def _differ(run: Run, other: Run) -> bool:
    return (run.outcome, run.result) != (other.outcome, other.result)


def _only_adds(change: PathChange) -> bool:
    appends = change.change == "modified" and change.diff is not None and not observed.diff_text(change, "-")
    return appends or change.change == "created"


def _shrinks(change: PathChange) -> bool:
    return len(observed.diff_text(change, "+")) < len(observed.diff_text(change, "-"))
