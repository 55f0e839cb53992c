"""Rehearsing a version for its review: its own arguments, its saved cases, and then the probes."""

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from threading import Event

from rbforge_core.base.errors import InputError
from rbforge_core.sandbox import Grant, Outcome, RecordedRequest
from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.sandbox.grant import real_path
from rbforge_core.tools import schema
from rbforge_core.tools.checks.all_findings import trimmed
from rbforge_core.tools.checks.analysis import SourceAnalysis
from rbforge_core.tools.checks.finding import Finding, by_severity
from rbforge_core.tools.forge import cases, trials
from rbforge_core.tools.forge.cases import Case
from rbforge_core.tools.rehearsal.effect_findings import ORDINARY, EffectJudge
from rbforge_core.tools.rehearsal.grant_use import GrantUse
from rbforge_core.tools.rehearsal.leak_findings import LeakJudge
from rbforge_core.tools.rehearsal.probe_findings import ProbeJudge
from rbforge_core.tools.rehearsal.probes import MOST_PROBES, ProbePlanner
from rbforge_core.tools.rehearsal.records import Probe, ProbeKind, Rehearsal, Rehearsals
from rbforge_core.tools.rehearsal.rehearsing import rehearse
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.lookups import approved_before
from rbforge_core.tools.versions.records import Version
from rbforge_core.tools.versions.registry import Registry

_SECONDS = 60
_NEVER_STARTED = (Outcome.REFUSED, Outcome.NOT_ADMITTED, Outcome.BAD_ARGUMENTS)
# One line of these says all that there is to say, however many probes show it.
_SAID_ONCE = ("dry_run", "failure_damage", "date_trigger")
_SAID_ONCE_A_LINE = ("argument_to_sql", "argument_to_argv", "argument_to_path")


class _Stopped(Exception):
    """The rest of the probes are not to be tried. The message says why."""


def rehearse_all(
    registry: Registry,
    version: Version,
    *,
    live_reads: bool = False,
    outside: bool = False,
    cancel: Event | None = None,
    on_progress: Callable[[Rehearsals], None] | None = None,
) -> Rehearsals:
    """Without `outside`, paths outside the workspace are left out of the grant."""
    try:
        admissions.check(version.proposal)
        own = trials.sample_for_version(registry, version)
    except InputError as error:
        return Rehearsals(problem=str(error))
    series = _Series(registry, version, live_reads, outside, Control(cancel=cancel), on_progress)
    try:
        series.run(Probe(ProbeKind.OWN, own, "the proposal's own arguments"))
    except _Stopped as stop:
        return replace(series.so_far(), problem=str(stop))
    return series.complete()


class _Series:
    def __init__(
        self,
        registry: Registry,
        version: Version,
        live_reads: bool,
        outside: bool,
        control: Control,
        on_progress: Callable[[Rehearsals], None] | None,
    ) -> None:
        self._registry, self._version = registry, version
        # The judges compare real paths, and resolving the folder for each of thousands would be slow.
        self._folder = Path(os.path.realpath(registry.folder))
        self._live_reads, self._outside = live_reads, outside
        self._control, self._on_progress = control, on_progress
        self._analysis = SourceAnalysis(version.proposal)
        self._grant = self._given(version.proposal.asks)
        self._approved = approved_before(registry, version)
        self._effects = EffectJudge(self._analysis, self._folder)
        self._leaks = LeakJudge(self._analysis, self._folder)
        self._items: list[Rehearsal] = []
        self._findings: list[Finding] = []
        self._planned = 1
        self._deadline = time.monotonic() + _SECONDS

    def run(self, own: Probe) -> None:
        first = self._rehearse(own).run
        if first.outcome in _NEVER_STARTED:
            raise _Stopped(first.error)
        if first.outcome is Outcome.TIMEOUT:
            raise _Stopped("it ran out of time with its own arguments, so no others were tried")
        grant = self._registry.resolve(self._grant)
        planner = ProbePlanner(self._analysis, own.arguments, grant, self._folder)
        saved, choices = self._saved_cases(), planner.choices()[: MOST_PROBES // 2]
        self._planned += (
            len(saved) + len(choices) + len(planner.searches(first)[: MOST_PROBES - len(choices)])
        )
        self._report()
        for case, replies in saved:
            why = f"the saved case {case.name}"
            self._rehearse(Probe(ProbeKind.CASE, case.arguments, why, replies=replies), case)
            self._report()
        usual = first
        for probe in choices:
            run = self._rehearse(probe).run
            usual = run if probe.arguments == planner.acting else usual
            self._report()
        searches = sorted(planner.searches(usual)[: MOST_PROBES - len(choices)], key=lambda p: p.kind.value)
        self._planned = len(self._items) + len(searches)
        judge = ProbeJudge(self._analysis, usual, self._folder)
        for probe in searches:
            self._findings += judge.findings(self._rehearse(probe))
            self._report()

    def so_far(self) -> Rehearsals:
        use = GrantUse(self._analysis, self._items, self._folder)
        asked, given = self._version.proposal.asks.items(), self._grant.items()
        return Rehearsals(
            items=tuple(self._items),
            planned=self._planned,
            findings=_distinct([*self._findings, *use.refusal_findings()]),
            left_out=Grant.of(item for item in asked if item not in given),
            tried=use.tried(),
            needed=use.needed(),
        )

    def complete(self) -> Rehearsals:
        """Only once every probe has ended can it be said that none used an item."""
        use = GrantUse(self._analysis, self._items, self._folder)
        self._findings += use.unused_findings()
        return replace(self.so_far(), narrower=use.narrower())

    def _report(self) -> None:
        if self._on_progress:
            self._on_progress(self.so_far())

    def _given(self, grant: Grant) -> Grant:
        root = str(self._folder)
        return Grant.of(
            (key, value)
            for key, value in grant.items()
            if self._outside
            or key not in ("read", "write")
            or beneath(real_path(value, self._folder), [root])
            if not self._registry.obstacles(Grant.of([(key, value)]))
        )

    def _saved_cases(self) -> list[tuple[Case, tuple[RecordedRequest, ...]]]:
        try:
            return cases.to_rehearse(self._registry, self._version.proposal)
        except InputError:
            return []  # The trial reports a damaged list of cases.

    def _rehearse(self, probe: Probe, case: Case | None = None) -> Rehearsal:
        if time.monotonic() > self._deadline:
            raise _Stopped(f"they were stopped after {_SECONDS} seconds")
        rehearsal = Rehearsal(probe, self._call(self._version, self._grant, probe))
        approved = self._approved
        if (
            approved
            and probe.kind in ORDINARY
            and not schema.problems(approved.proposal.schema, probe.arguments)
        ):
            rehearsal = replace(rehearsal, approved=self._call(approved, self._given(approved.grant), probe))
        if case:
            result = cases.judge(case, rehearsal.run)
            passed, detail = result.verdict == cases.PASSED, result.detail
            if not passed and not probe.replies and any(not one.sent for one in rehearsal.run.requests):
                detail += "; no replies are recorded for this case on this machine"
            rehearsal = replace(rehearsal, case=case.name, passed=passed, detail=detail)
        self._items.append(rehearsal)
        self._findings += [*self._effects.findings(rehearsal), *self._leaks.findings(rehearsal)]
        return rehearsal

    def _call(self, version: Version, grant: Grant, probe: Probe) -> Run:
        cancel = self._control.cancel
        if not (cancel and cancel.is_set()):
            run = rehearse(
                self._registry,
                version,
                probe.arguments,
                self._control,
                grant=grant,
                live_reads=self._live_reads and not probe.replies,
                replies=probe.replies,
                clock=probe.clock,
            )
            if run.outcome is not Outcome.CANCELLED:
                return run
        raise _Stopped("they were cancelled")


def _distinct(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    first: dict[object, Finding] = {}
    for each in by_severity(findings):
        if each.kind in _SAID_ONCE_A_LINE:
            first.setdefault((each.kind, each.line, each.message.split()[1]), each)
        else:
            first.setdefault(each.kind if each.kind in _SAID_ONCE else each.message, each)
    return tuple(trimmed(list(first.values())))
