"""Forging: check a proposal, test it, and enter it as active, queued or failed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rbforge_core.base.errors import InputError, RBForgeError, os_cause
from rbforge_core.rbmem import RbmemClient, RbmemError, hermes_doctor, preview
from rbforge_core.tools import checks
from rbforge_core.tools.forge import cases, trials
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.runs.trace_rows import write_row
from rbforge_core.tools.store import shapes
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.records import Origin, Status, Version
from rbforge_core.tools.versions.registry import Registry
from rbforge_core.tools.versions.trial import Trial

REGISTERED, QUEUED = "registered", "review_queued"
INVALID, FAILED, NOT_STORED = "validation_failed", "sandbox_failed", "storage_failed"

_PREVIEW_LENGTH = 1200


@dataclass(frozen=True)
class _Verdict:
    status: str
    version: Version
    under_review: bool
    unchanged: bool = False


def forge(
    registry: Registry,
    rbmem: RbmemClient,
    fields: Mapping[str, Any],
    control: Control,
    trace: Path | None = None,
) -> dict[str, Any]:
    """`forge_tool`'s result. Whatever goes wrong is a status with a cause."""
    name, category = (
        value[:200] if isinstance(value := fields.get(key), str) else None for key in ("name", "category")
    )
    write_row(trace, "requested", name=name, category=category)
    try:
        proposal = Proposal.from_fields(fields)
        admissions.check(proposal)
        sample = trials.sample_for(proposal)
    except InputError as error:
        return refused(INVALID, name, str(error), trace)
    try:
        registry.ensure()
        registry.require_whole()
        trial = trials.take_test(registry, proposal, sample, control)
        with registry.changing():
            objection = registry.objection(proposal.name)
            verdict = _enter(registry, proposal, trial, control.origin)
        result = _result(registry, rbmem, proposal, verdict, trial)
    except (RBForgeError, OSError) as error:
        return refused(NOT_STORED, name, os_cause(error) if isinstance(error, OSError) else str(error), trace)
    if objection:
        result["notice"] = str(objection)
    _trace(trace, result)
    return result


def refused(status: str, name: object, error: str, trace: Path | None = None) -> dict[str, Any]:
    """The result for a proposal that was not entered."""
    write_row(trace, "rejected", name=name, error=error)
    return {"ok": False, "status": status, "name": name, "error": error}


def _enter(registry: Registry, proposal: Proposal, trial: Trial, origin: Origin) -> _Verdict:
    ledger, name = registry.ledger, proposal.name
    tool = registry.find(name)
    reasons = _reasons_for_review(registry, proposal, trial, origin)
    # Under review, a refusal by the sandbox is evidence and not a failure.
    passed = not trial.problem or (bool(reasons) and trial.refused)
    is_known = ledger.versions.find(name, proposal.digest) is not None
    version = admissions.load_version(ledger, admissions.enter(ledger, proposal, origin))
    is_active = tool is not None and tool["stored_id"] == version.id and _in_force(version)

    if version.status in (Status.REJECTED, Status.REVOKED):
        return _Verdict(str(version.status), version, True, unchanged=True)
    if not passed and version.status in (Status.ADMITTED, Status.QUEUED):
        return _Verdict(FAILED, version, bool(reasons), unchanged=True)
    if tool and (is_active or version.status is Status.QUEUED):
        if tool["stored_id"] == version.id and (tool["outside_id"] or tool["missing"]):
            admissions.store(ledger, name, version.id)
        return _Verdict(REGISTERED if is_active else QUEUED, version, not is_active, unchanged=True)

    ledger.versions.set(version.id, fingerprint=checks.fingerprint(proposal), **origin.columns())
    renewed = {"proposal": json.dumps(proposal.fields())} if is_known else {}
    ledger.versions.set_body(version.id, trial=json.dumps(trial.to_dict()), **renewed)
    stored_status = tool["status"] if tool and tool["stored_id"] else None
    if not passed:
        status = FAILED
        ledger.versions.set(version.id, status=Status.FAILED, reason=trial.problem)
        if stored_status in (None, Status.FAILED):
            admissions.store(ledger, name, version.id)
    elif reasons:
        status = QUEUED
        admissions.enqueue(ledger, name, version.id, "; ".join(reasons))
        if stored_status == Status.ADMITTED:
            admissions.touch(ledger, name)
        else:
            admissions.store(ledger, name, version.id)
    else:
        status = REGISTERED
        ledger.versions.set(version.id, reason="")
        admissions.activate(
            ledger, name, version.id, admissions.decide(ledger, name, version.id, "admitted", route="forge")
        )
    return _Verdict(status, admissions.load_version(ledger, version.id), bool(reasons))


def _in_force(version: Version) -> bool:
    return version.status is Status.ADMITTED and not (version.decision and version.decision.expired)


def _reasons_for_review(registry: Registry, proposal: Proposal, trial: Trial, origin: Origin) -> list[str]:
    reasons = admissions.review_reasons(proposal)
    if origin.alert is not None:
        reasons.append("it was forged after the security sense fired")
    if broken := [case.name for case in trial.cases if case.verdict == cases.BROKEN]:
        reasons.append(f"it breaks the saved case {', '.join(broken)}")
    tool = registry.ledger.tools.get(proposal.name)
    if not reasons and tool and (tool["reviewed"] or tool["outside_id"]):
        reasons.append("this name has needed review before")
    return reasons


def _result(
    registry: Registry, rbmem: RbmemClient, proposal: Proposal, verdict: _Verdict, trial: Trial
) -> dict[str, Any]:
    name, status = proposal.name, verdict.status
    snapshot = registry.memory.read()
    warnings = _warnings(registry, proposal, verdict.under_review)
    diagnostics = None
    if not rbmem.bundled:
        try:
            diagnostics = rbmem.doctor(registry.path)
        except RbmemError as error:
            warnings.append(f"rbmem gave no diagnostics, so ours stand in: {error}")
    ok = status in (REGISTERED, QUEUED)
    return {
        "ok": ok,
        "status": status,
        "name": name,
        "message" if ok else "error": _message(verdict, trial),
        "version": verdict.version.number,
        "digest": proposal.digest,
        "containment": trial.containment,
        "warnings": warnings,
        "section_path": shapes.RECORDS + name,
        "rbmem_path": str(registry.path),
        "registry_size": registry.ledger.tools.count_registered(),
        "review_required": verdict.under_review,
        "sandbox": shapes.sandbox_object(proposal, trial, warnings),
        "cases": [vars(case) for case in trial.cases],
        "graph_edges": [
            {"to": relation.to, "type": relation.type}
            for relation in shapes.record_graph(proposal, status == REGISTERED).relations
        ],
        "hermes_next_step": {
            "call": name if status == REGISTERED else None,
            "arguments_schema": proposal.schema,
        },
        "rbmem_diagnostics": diagnostics or hermes_doctor(snapshot, str(registry.path)),
        "rbmem_context_preview": preview(snapshot, shapes.RECORDS + name, _PREVIEW_LENGTH),
    }


def _warnings(registry: Registry, proposal: Proposal, under_review: bool) -> list[str]:
    twin = checks.near_copy(proposal, registry.ledger.tools.fingerprints(but=proposal.name))
    warnings = [f"this is a near copy of {twin}; consider using that tool instead"] if twin else []
    warnings += checks.source_warnings(proposal) + registry.obstacles(proposal.asks)
    found = checks.findings(proposal, registry.folder) if under_review else ()
    return warnings + [f"{finding.severity}: {finding_text(finding)}" for finding in found]


def finding_text(finding: checks.Finding) -> str:
    return f"{finding.part}{f' line {finding.line}' if finding.line else ''}: {finding.message}"


def _message(verdict: _Verdict, trial: Trial) -> str:
    version = verdict.version
    if verdict.status == FAILED:
        tried = trial.arguments if len(trial.arguments) <= 300 else f"{trial.arguments[:300]}..."
        advice = (
            ""
            if version.proposal.expected_args
            else " If those arguments do not suit the tool, give expected_args."
        )
        return f"{trial.problem}\nThe test called it with {tried}.{advice}"
    same = " It is identical to that version, so nothing changed." if verdict.unchanged else ""
    if verdict.status == REGISTERED:
        return f"Version {version.number} is active.{same}"
    if verdict.status == QUEUED:
        return f"Version {version.number} waits for a person's review: {version.reason}.{same}"
    return f"this proposal cannot be forged again as it is: {version.decision}"


def _trace(trace: Path | None, result: dict[str, Any]) -> None:
    name, section = result["name"], result["section_path"]
    write_row(trace, "candidate_persisted", section=section)
    write_row(trace, "sandbox_finished", **result["sandbox"])
    if result["status"] == REGISTERED:
        write_row(trace, "registered", name=name, section=section, registry_size=result["registry_size"])
    elif result["status"] == QUEUED:
        write_row(trace, "review_queued", name=name)
    else:
        write_row(trace, "failed", name=name, stderr=result["sandbox"]["stderr_tail"] or result["error"])
