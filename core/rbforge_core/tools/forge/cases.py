"""Saved cases: named calls, kept in the memory file, that each new version of a tool has to pass."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

from rbforge_core.base.data import parse_json, to_json
from rbforge_core.base.errors import InputError, NotFoundError
from rbforge_core.base.limits import Limit
from rbforge_core.base.private_arguments import MASK
from rbforge_core.base.visible import visible
from rbforge_core.rbmem import Edit, Graph, Relation, Snapshot
from rbforge_core.sandbox import Outcome, RecordedRequest
from rbforge_core.tools import schema
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.runs import running
from rbforge_core.tools.runs.permits import Permit
from rbforge_core.tools.runs.records import Run, RunKind
from rbforge_core.tools.store import shapes
from rbforge_core.tools.versions.registry import Registry
from rbforge_core.tools.versions.trial import CaseResult

PASSED, BROKEN, NEEDS_GRANT = "passed", "broken", "needs grant"

_FORMAT = "rbforge.cases.v1"
_RECORD_VERSION = 1
_MOST_CASES = 100
_LONGEST_NAME = 80


@dataclass(frozen=True)
class Case:
    name: str
    arguments: dict[str, Any]
    expected: Any = None
    exact: bool = True
    """False for a case from a failed run, a rehearsal or private arguments: then any success passes."""


def saved(registry: Registry, name: str) -> list[Case]:
    return _read(registry.memory.read(), name)


def save(registry: Registry, run: Run, case_name: str) -> Case:
    """Keep a run as a case, in place of any case with that name.

    Agents read the memory file, so the replies, and all that a rehearsal returned, are kept in the ledger.
    """
    case_name = case_name.strip()
    if not 0 < len(case_name) <= _LONGEST_NAME:
        raise InputError(f"a case's name has 1 to {_LONGEST_NAME} characters")
    if run.arguments is None or not run.result_kept:
        raise InputError(f"run {run.id} was too large for the ledger to keep; run it again and save it then")
    if run.outcome is Outcome.BAD_ARGUMENTS:
        raise InputError(f"run {run.id} had bad arguments, so no version could pass it")
    # Without its private arguments, the run cannot be repeated exactly.
    exact = run.ok and json.dumps(MASK) not in run.arguments
    masked = run.masked()
    whole = Case(case_name, parse_json(run.arguments, "the arguments"), masked.result, exact)
    case = replace(whole, expected=None, exact=False) if run.kind is RunKind.REHEARSAL else whole
    _replace(registry, run.name, case_name, [case])
    replies = [asdict(replace(one, headers={}, body="")) for one in masked.requests if one.reply]
    record = json.dumps(
        {"version": _RECORD_VERSION, "shared": vars(case), "whole": vars(whole), "replies": replies}
    )
    registry.ledger.cases.put(run.name, case_name, run.id, run.started_at, record)
    return case


def delete(registry: Registry, name: str, case_name: str) -> None:
    if all(case.name != case_name for case in saved(registry, name)):
        raise NotFoundError(
            f"{name} has no case named {case_name!r}; `rbforge tools cases {name}` lists them"
        )
    _replace(registry, name, case_name, [])
    registry.ledger.cases.delete(name, case_name)


def to_rehearse(registry: Registry, proposal: Proposal) -> list[tuple[Case, tuple[RecordedRequest, ...]]]:
    """Each case with what the ledger keeps of it, and its replies. For a person's rehearsals only."""
    records, found = registry.ledger.cases.records(proposal.name), []
    for case in saved(registry, proposal.name):
        record = json.loads(records.get(case.name, "{}"))
        # A case that has since been replaced in the memory file has nothing to do with the record.
        is_current = record.get("version") == _RECORD_VERSION and record["shared"] == vars(case)
        replies = tuple(map(RecordedRequest.from_dict, record["replies"])) if is_current else ()
        found.append((_with_stand_ins(Case(**record["whole"]) if is_current else case, proposal), replies))
    return found


def _with_stand_ins(case: Case, proposal: Proposal) -> Case:
    return replace(case, arguments=schema.with_stand_ins(proposal.schema, case.arguments))


def run_all(registry: Registry, proposal: Proposal, control: running.Control) -> tuple[CaseResult, ...]:
    """Try a checked proposal on each saved case, with no grant."""
    try:
        cases = [_with_stand_ins(case, proposal) for case in saved(registry, proposal.name)]
    except InputError as error:
        return (CaseResult("saved cases", BROKEN, str(error)),)
    permit = Permit(proposal, RunKind.CASE)
    return tuple(judge(case, running.call(registry, permit, case.arguments, control)) for case in cases)


def judge(case: Case, run: Run) -> CaseResult:
    expected, got = (
        json.dumps(value, sort_keys=True, ensure_ascii=False) for value in (case.expected, run.result)
    )
    if run.ok and (got == expected or not case.exact):
        return CaseResult(case.name, PASSED)
    if run.outcome == Outcome.BLOCKED or run.missing:
        return CaseResult(case.name, NEEDS_GRANT, str(run.missing))
    return CaseResult(
        case.name, BROKEN, _difference("result", case.expected, run.result) if run.ok else run.error
    )


def _difference(place: str, expected: Any, got: Any) -> str:
    """The first place at which two results differ."""
    pairs: list[tuple[str, Any, Any]] = []
    if isinstance(expected, dict) and isinstance(got, dict) and expected.keys() == got.keys():
        pairs = [(f"{place}.{key}", expected[key], got[key]) for key in expected]
    elif isinstance(expected, list) and isinstance(got, list) and len(expected) == len(got):
        pairs = [(f"{place}[{at}]", *pair) for at, pair in enumerate(zip(expected, got, strict=True))]
    for inner, left, right in pairs:
        if json.dumps(left, sort_keys=True) != json.dumps(right, sort_keys=True):
            return _difference(inner, left, right)
    left, right = (visible(json.dumps(value, ensure_ascii=False), width=120) for value in (expected, got))
    return f"{place}: expected {left}, got {right}"


def _read(snapshot: Snapshot, name: str) -> list[Case]:
    path = shapes.CASES + name
    if path not in snapshot:
        return []
    stored = shapes.read_object(snapshot, path)
    if stored.get("schema") != _FORMAT:
        raise InputError(f"{path} is not in the format {_FORMAT}")
    try:
        cases = [
            Case(str(one["name"]), one["arguments"], one["expected"], one["exact"]) for one in stored["cases"]
        ]
    except (KeyError, TypeError):
        raise InputError(f"each case in {path} needs name, arguments, expected and exact") from None
    if len(cases) > _MOST_CASES:
        raise InputError(f"{path} has more than {_MOST_CASES} cases")
    return cases


def _replace(registry: Registry, name: str, case_name: str, new: list[Case]) -> None:
    def apply(edit: Edit) -> None:
        cases = [case for case in _read(edit.snapshot, name) if case.name != case_name] + new
        if len(cases) > _MOST_CASES:
            raise InputError(f"a tool keeps at most {_MOST_CASES} cases; delete one first")
        stored = {"schema": _FORMAT, "cases": [vars(case) for case in cases]}
        to_json(stored, f"the list of cases of {name}", Limit.DOCUMENT)
        if cases:
            graph = Graph("tool_cases", (Relation(shapes.RECORDS + name, "tests"),))
            edit.put_json(shapes.CASES + name, stored, graph)
        else:
            edit.delete(shapes.CASES + name)

    registry.row(name)
    registry.edit(apply)
    registry.refresh()
