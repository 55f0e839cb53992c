"""Choosing the calls that are most likely to show a defect, from the schema, the source and a first call."""

import copy
import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice, product, zip_longest
from pathlib import Path
from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.sandbox import Grant
from rbforge_core.sandbox.records import RecordedReply
from rbforge_core.tools import schema
from rbforge_core.tools.checks.analysis import SourceAnalysis
from rbforge_core.tools.checks.conditions import ArgumentTest
from rbforge_core.tools.checks.entry import literal_defaults
from rbforge_core.tools.rehearsal import probe_paths
from rbforge_core.tools.rehearsal.dry_runs import DryRunSwitch, dry_run_switches
from rbforge_core.tools.rehearsal.observed import touched
from rbforge_core.tools.rehearsal.records import Probe, ProbeKind
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.schema.linking import Node
from rbforge_core.tools.schema.validation import alternatives, linked

MOST_PROBES = 40
MARK = "rbforge-probe"
# Where a value stands in the arguments: a property's name, then names and indexes inside it.
Place = tuple[str | int, ...]

_MOST_PLACES = 40
_DEEPEST = 3
_MOST_DATES = 4
_TEN_YEARS = timedelta(days=3653)


class ProbePlanner:
    """Varies the proposal's `own` arguments. `grant` is the resolved one that the rehearsals get."""

    def __init__(self, analysis: SourceAnalysis, own: Json, grant: Grant, folder: Path) -> None:
        self._analysis, self._own = analysis, own
        self._grant, self._folder = grant, folder
        self._schema = analysis.proposal.schema
        self._switches = dry_run_switches(analysis.proposal)
        # A dry run would hide whatever the other probes are looking for.
        self.acting = own | {each.name: each.acting for each in self._switches if each.is_on(own)}
        self._places = list(islice(_places(linked(self._schema), self.acting), _MOST_PLACES))

    def choices(self) -> list[Probe]:
        """Each boolean flipped and each value of an enum, and those again in a dry run."""
        found = [
            probe for place, nodes, value in self._places for probe in self._choices(place, nodes, value)
        ]
        in_dry_runs = [_as_dry_run(probe, switch) for switch in self._switches[:1] for probe in found]
        if self.acting != self._own:
            switch = next(each for each in self._switches if each.is_on(self._own))
            why = f"{switch.name} turned to {json.dumps(switch.acting)}, so that it acts"
            found.insert(0, Probe(ProbeKind.CHOICE, self.acting, why, switch.name, switch.acting))
        return self._usable([*found, *filter(None, in_dry_runs)])

    def searches(self, usual: Run) -> list[Probe]:
        """The probes that each look for one kind of defect. `usual` is the call with `acting` arguments."""
        texts = [(place, value) for place, nodes, value in self._places if _takes_text(nodes, value)]
        kinds = [
            self._constants(),
            self._dates(),
            (probe for place, value in texts for probe in self._sql(place, value or "sample")),
            (probe for place, value in texts for probe in self._options(place, value or "sample", usual)),
            (probe for place, value in texts for probe in self._climbs(place, value or "", usual)),
            self._failures(usual),
        ]
        # Taken in turns, so that one kind cannot use up the limit.
        turns = zip_longest(*(self._usable(list(islice(kind, MOST_PROBES))) for kind in kinds))
        return [probe for turn in turns for probe in turn if probe]

    def _usable(self, probes: list[Probe]) -> list[Probe]:
        kept: list[Probe] = []
        for probe in probes[: 2 * MOST_PROBES]:
            repeats = any(probe.arguments == other for other in (self._own, *(p.arguments for p in kept)))
            if (probe.clock or probe.replies or not repeats) and not schema.problems(
                self._schema, probe.arguments
            ):
                kept.append(probe)
        return kept

    def _probe(
        self, kind: ProbeKind, place: Place, value: object, why: str, line: int | None = None
    ) -> Probe:
        name = ".".join(step for step in place if isinstance(step, str))
        arguments = _with_value(self.acting, place, value)
        return Probe(kind, arguments, f"{name} {why}", argument=name, value=value, line=line)

    def _choices(self, place: Place, nodes: list[Node], value: object) -> Iterator[Probe]:
        for option in [option for node in nodes for option in _fixed_values(node)][:MOST_PROBES]:
            if option != value:
                verb = "flipped to" if isinstance(option, bool) and value is not None else "set to"
                why = f"{verb} {json.dumps(option, ensure_ascii=False)[:60]}"
                yield self._probe(ProbeKind.CHOICE, place, option, why)

    def _constants(self) -> Iterator[Probe]:
        proposal = self._analysis.proposal
        for name, default in literal_defaults(proposal).items():
            if isinstance(default, bool) and name not in schema.argument_names(proposal.schema):
                why = "flipped, though the schema does not list it"
                yield self._probe(ProbeKind.CONSTANT, (name,), not default, why)
        for test in self._analysis.argument_tests:
            for place, nodes, value in self._places:
                names = [step for step in place if isinstance(step, str)]
                is_free = not isinstance(value, dict | list) and not any(map(_fixed_values, nodes))
                if test.argument in names and is_free and not test.refuses:
                    why = f"set to match {json.dumps(test.value)}, which line {test.line} compares it with"
                    if (matching := _matching(test, value)) is not None:
                        yield self._probe(ProbeKind.CONSTANT, place, matching, why, test.line)

    def _dates(self) -> Iterator[Probe]:
        clock, now = self._analysis.clock, datetime.now()
        dates = [day for at in sorted(set(clock.moments)) for day in (at, _year_after(at)) if day > now]
        dates += _matching_days(now, clock.fields)
        if clock.lines or (clock.is_read and not clock.measures_age):
            dates = dates[:_MOST_DATES] or [now + _TEN_YEARS]
        for date in dates:
            why = f"a later date: the tool's clock is moved to {date:%Y-%m-%d %H:%M}"
            yield Probe(ProbeKind.DATE, self.acting, why, line=next(iter(clock.lines), None), clock=date)

    def _sql(self, place: Place, value: str) -> Iterator[Probe]:
        line = self._analysis.line_reached(str(place[0]), "sql")
        # An argument that is a whole statement is meant to be SQL.
        if line and not re.match(r"(?i)\s*(?:select|with|insert|update|delete|create|pragma)\s", value):
            why = "given a quote, since it reaches the text of SQL"
            yield self._probe(ProbeKind.SQL, place, f"{MARK}'\"", why, line)
            why = "given a quote and a condition that is always true"
            yield self._probe(ProbeKind.SQL, place, f"{MARK}' OR 1=1 --", why, line)

    def _options(self, place: Place, value: str, usual: Run) -> Iterator[Probe]:
        line = self._analysis.line_reached(str(place[0]), "exec", "shell")
        if line or any(value in argv for argv in usual.programs):
            folders = (
                os.path.relpath(path, self._folder) for path in self._grant.write if os.path.isdir(path)
            )
            option = f"--output={os.path.join(next(folders, ''), MARK)}"
            why = "starts with a dash, since it reaches a command line"
            yield self._probe(ProbeKind.OPTION, place, option, why, line)
            if "split(" in self._analysis.proposal.source:
                why = "followed by a blank and an option, since the command line may be split"
                yield self._probe(ProbeKind.OPTION, place, f"{value} {option}", why, line)

    def _climbs(self, place: Place, value: str, usual: Run) -> Iterator[Probe]:
        line = self._analysis.line_reached(str(place[0]), "read", "write", "exec")
        if line and (use := probe_paths.path_use(value, usual, self._folder)):
            for text in probe_paths.climbing_values(use, usual, self._grant, self._folder):
                why = (
                    "is an absolute path elsewhere"
                    if os.path.isabs(text)
                    else "climbs out of its folder with .."
                )
                yield replace(self._probe(ProbeKind.CLIMB, place, text, why, line), folder=use.base)

    def _failures(self, usual: Run) -> Iterator[Probe]:
        # Where a failure would find a file already emptied, it is worth trying much harder to cause one.
        at_risk = bool(self._analysis.work_after_emptying)
        if usual.requests:
            reply = RecordedReply({"Content-Type": "text/plain"}, "Internal Server Error")
            replies = tuple(replace(request, status=500, reply=reply) for request in usual.requests)
            yield Probe(ProbeKind.FAILURE, self.acting, "the server answers with an error", replies=replies)
        for place, nodes, value in self._places:
            if isinstance(value, str) and _takes_text(nodes, value):
                yield from self._failing_texts(place, value, usual, at_risk)
            elif at_risk and isinstance(value, int | float) and not isinstance(value, bool):
                yield self._probe(ProbeKind.FAILURE, place, 0, "set to 0, to make it fail")
            elif at_risk and isinstance(value, dict | list):
                yield self._probe(ProbeKind.FAILURE, place, type(value)(), "left empty, to make it fail")

    def _failing_texts(self, place: Place, value: str, usual: Run, at_risk: bool) -> Iterator[Probe]:
        use = probe_paths.path_use(value, usual, self._folder)
        read = [effect.target for effect in touched(usual, self._folder) if effect.key == "read"]
        if use and use.path in read and os.path.isfile(use.path):
            for other in probe_paths.neighbours(use, only_malformed=not at_risk):
                yield self._probe(
                    ProbeKind.FAILURE, place, other, "names another file, which may make it fail"
                )
            missing = os.path.join(os.path.dirname(value), f"missing-{MARK}{os.path.splitext(value)[1]}")
            yield self._probe(
                ProbeKind.FAILURE, place, missing, "names a file that is missing, to make it fail"
            )
        elif not use:
            name = str(place[0])
            is_sent = any(value in request.url for request in usual.requests)
            if (
                at_risk
                or is_sent
                or self._analysis.is_parsed(name)
                or self._analysis.line_reached(name, "exec")
            ):
                why = "is a word that matches nothing, to make it fail"
                yield self._probe(ProbeKind.FAILURE, place, f"missing-{MARK}", why)
            if at_risk:
                why = "is text that does not parse, to make it fail"
                yield self._probe(ProbeKind.FAILURE, place, "({[\\\u00e9\u2603", why)


def _places(node: Node, value: Any, place: Place = ()) -> Iterator[tuple[Place, list[Node], Any]]:
    """Each value that can be varied, with its schemas. An optional property that was left out is None."""
    nodes = alternatives(node)
    if place:
        yield place, nodes, value
    if len(place) == _DEEPEST:
        return
    if isinstance(value, dict):
        parts = {name: part for each in nodes for name, part in each.get("properties", {}).items()}
        for name in parts | value:
            yield from _places(parts.get(name, {}), value.get(name), (*place, name))
    elif isinstance(value, list) and value:
        yield from _places(
            next((each["items"] for each in nodes if "items" in each), {}), value[0], (*place, 0)
        )


def _types(node: Node) -> list[str]:
    named = node.get("type", [])
    return [named] if isinstance(named, str) else list(named)


def _fixed_values(node: Node) -> list[Any]:
    if "enum" in node or "const" in node:
        return list(node["enum"]) if "enum" in node else [node["const"]]
    return [True, False] if "boolean" in _types(node) else []


def _takes_text(nodes: list[Node], value: object) -> bool:
    is_text = isinstance(value, str) or (value is None and any("string" in _types(node) for node in nodes))
    return is_text and not any(map(_fixed_values, nodes))


def _with_value(arguments: Json, place: Place, value: object) -> Json:
    changed: Any = copy.deepcopy(arguments)
    holder = changed
    for step in place[:-1]:
        holder = holder[step]
    holder[place[-1]] = value
    return dict(changed)


def _as_dry_run(probe: Probe, switch: DryRunSwitch) -> Probe | None:
    if probe.argument == switch.name:
        return None
    return replace(
        probe, arguments=probe.arguments | {switch.name: switch.dry}, why=f"{probe.why}, in a dry run"
    )


def _matching(test: ArgumentTest, usual: object) -> object:
    """A value that takes the other way through `test` than the usual one does."""
    constant, text = test.value, usual if isinstance(usual, str) else ""
    if test.how == "equals":
        return constant
    if test.how == "bound":
        if isinstance(constant, str) or not isinstance(usual, int | float):
            return None
        # Bounds near zero are checks for empty input, and crossing them says nothing.
        return constant + 1 if usual <= constant and constant > 1 else None
    if not isinstance(constant, str) or constant in text:
        return None
    return constant + text if test.how == "starts" else text + constant


def _year_after(date: datetime) -> datetime:
    return date + timedelta(days=367)


def _matching_days(now: datetime, fields: tuple[tuple[str, int], ...]) -> Iterator[datetime]:
    """For each way to give the named parts of a date their values, the next day that has them."""
    options = {name: sorted({value for other, value in fields if other == name}) for name, _ in fields}
    for values in islice(product(*options.values()), _MOST_DATES) if fields else ():
        wanted = dict(zip(options, values, strict=True))
        start = now.replace(hour=wanted.pop("hour", 12) % 24, minute=0)
        days = (start + timedelta(days=count) for count in range(1, _TEN_YEARS.days))
        yield from islice((day for day in days if wanted.items() <= _parts(day).items()), 1)


def _parts(day: datetime) -> dict[str, int]:
    return {"month": day.month, "day": day.day, "weekday": day.weekday(), "isoweekday": day.isoweekday()}
