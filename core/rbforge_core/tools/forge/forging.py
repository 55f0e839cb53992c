"""Forging takes a proposal through four steps: check, test, decide, store."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError, RBForgeError, error_text
from rbforge_core.rbmem import RbmemClient, RbmemError, hermes_doctor, preview
from rbforge_core.tools import checks
from rbforge_core.tools.forge import cases, trials
from rbforge_core.tools.packages import environments, preparing, well_known
from rbforge_core.tools.packages.environments import PackageError
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.runs.trace_rows import write_row
from rbforge_core.tools.schema import check_dialect, schema_warnings
from rbforge_core.tools.store import shapes
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.records import Origin, Status, Version
from rbforge_core.tools.versions.registry import Registry
from rbforge_core.tools.versions.trial import Trial

REGISTERED, QUEUED = "registered", "review_queued"
INVALID, FAILED, NOT_STORED = "validation_failed", "sandbox_failed", "storage_failed"

_PREVIEW_LENGTH = 1200


@dataclass(frozen=True)
class _ForgeDecision:
    """What is to become of a tested proposal."""

    status: str
    under_review: bool
    reason: str = ""
    unchanged: bool = False
    """The ledger already has this version, and its status stays as it is."""
    for_packages: bool = False
    """If it waits, that is only because of its packages."""


def forge(
    registry: Registry,
    rbmem: RbmemClient,
    fields: Mapping[str, Any],
    control: Control,
    trace: Path | None = None,
) -> Json:
    """`forge_tool`'s result. A failure is returned as a status with its cause, not raised."""
    name, category = (
        value[:200] if isinstance(value := fields.get(key), str) else None for key in ("name", "category")
    )
    write_row(trace, "requested", name=name, category=category)
    try:
        proposal, sample = _check(fields)
    except InputError as error:
        return refused(INVALID, name, str(error), trace)
    try:
        registry.ensure()
        registry.require_whole()
        proposal = _with_packages(registry, proposal)
        trial = trials.take_test(registry, proposal, sample, control)
        with registry.changing():
            objection = registry.objection(proposal.name)
            ruling = _decide(registry, proposal, trial, control.origin)
            version = _store(registry, proposal, trial, control.origin, ruling)
        result = _result(registry, rbmem, proposal, trial, ruling, version)
    except PackageError as error:
        return refused(FAILED, name, str(error), trace)
    except (RBForgeError, OSError) as error:
        return refused(NOT_STORED, name, error_text(error), trace)
    if objection:
        result["notice"] = str(objection)
    _trace(trace, result)
    return result


def refused(status: str, name: object, error: str, trace: Path | None = None) -> Json:
    """The result for a proposal that did not reach the ledger."""
    write_row(trace, "rejected", name=name, error=error)
    return {"ok": False, "status": status, "name": name, "error": error}


def _check(fields: Mapping[str, Any]) -> tuple[Proposal, Json]:
    """The proposal and the arguments to test it with. Raises InputError, and runs nothing."""
    proposal = Proposal.from_fields(fields)
    admissions.check(proposal)
    # Only a new proposal is held to this, since 0.1.0 stored tools with any `$schema`.
    check_dialect(proposal.schema)
    return proposal, trials.sample_for(proposal)


def _with_packages(registry: Registry, proposal: Proposal) -> Proposal:
    """The proposal with its lock, unless its packages may not be fetched yet."""
    ledger = registry.ledger
    if row := ledger.versions.find(proposal.name, proposal.digest):
        known = admissions.version_from(ledger, row)
        # A version that has waited or been decided on keeps its files.
        if known.status is Status.QUEUED or ledger.versions.last_verdict(known.name, known.id):
            proposal = replace(proposal, lock=known.proposal.lock)
    try:
        return preparing.prepare(proposal)
    except preparing.NotFetchedError:
        return proposal


def _decide(registry: Registry, proposal: Proposal, trial: Trial, origin: Origin) -> _ForgeDecision:
    tool = registry.find(proposal.name)
    reasons = _reasons_for_review(registry, proposal, trial, origin)
    # Under review, a refusal by the sandbox is evidence and not a failure.
    passed = not trial.problem or (bool(reasons) and trial.refused)
    # So is running out of the default time or memory, if it asks for more.
    passed = passed or proposal.limits.past_defaults().explains(trial.outcome)
    for_packages = not reasons
    if for_trust := preparing.reason_to_wait(proposal):
        reasons.append(for_trust)
        # A package that may not be fetched yet leaves the tool untested, which is no failure.
        passed = passed or not environments.installed(proposal.lock)
    if registry.ledger.revocations.latest(proposal.digest):
        # It may have been revoked elsewhere before this ledger ever saw it.
        admissions.enter(registry.ledger, proposal, origin)
    if row := registry.ledger.versions.find(proposal.name, proposal.digest):
        known = admissions.version_from(registry.ledger, row)
        if known.status in (Status.REJECTED, Status.REVOKED):
            return _ForgeDecision(str(known.status), under_review=True, unchanged=True)
        if not passed and known.status in (Status.ADMITTED, Status.QUEUED):
            return _ForgeDecision(FAILED, under_review=bool(reasons), unchanged=True)
        if tool and tool.stored_id == known.id and known.in_force:
            return _ForgeDecision(REGISTERED, under_review=False, unchanged=True)
        now_trusted = proposal.lock and not reasons
        if tool and known.status is Status.QUEUED and not now_trusted:
            return _ForgeDecision(QUEUED, under_review=True, unchanged=True)
    if not passed:
        return _ForgeDecision(FAILED, under_review=bool(reasons), reason=trial.problem)
    return _ForgeDecision(
        QUEUED if reasons else REGISTERED,
        under_review=bool(reasons),
        reason="; ".join(reasons),
        for_packages=for_packages,
    )


def _store(
    registry: Registry, proposal: Proposal, trial: Trial, origin: Origin, ruling: _ForgeDecision
) -> Version:
    ledger, name = registry.ledger, proposal.name
    tool = ledger.tools.shown(name)
    version_id = admissions.enter(ledger, proposal, origin)
    if ruling.unchanged:
        # Forging the stored version again restores a record that was edited or deleted from outside.
        lost = tool and tool.stored_id == version_id and (tool.outside_id or tool.missing)
        # A version that was turned down gets a record if the name has none, so that a person can find it.
        unlisted = not tool and ruling.status in (Status.REJECTED, Status.REVOKED)
        if unlisted or (lost and ruling.status in (REGISTERED, QUEUED)):
            admissions.store(ledger, name, version_id)
        return admissions.load_version(ledger, version_id)

    ledger.versions.set_origin(version_id, **origin.columns())
    ledger.versions.set_fingerprint(version_id, checks.fingerprint(proposal))
    # A known version may have come back with other test arguments, which the digest does not cover.
    ledger.versions.set_body(version_id, proposal=proposal.stored(), trial=json.dumps(trial.to_dict()))
    stored_status = tool.status if tool and tool.stored_id else None
    if ruling.status == REGISTERED:
        admissions.admit_by_rule(ledger, name, version_id, route="forge")
        admissions.store(ledger, name, version_id)
    elif ruling.status == QUEUED:
        admissions.enqueue(ledger, name, version_id, ruling.reason, for_packages=ruling.for_packages)
        if stored_status == Status.ADMITTED:
            admissions.touch(ledger, name)
        else:
            admissions.store(ledger, name, version_id)
    else:
        admissions.fail(ledger, version_id, ruling.reason)
        if stored_status in (None, Status.FAILED):
            admissions.store(ledger, name, version_id)
    return admissions.load_version(ledger, version_id)


def _reasons_for_review(registry: Registry, proposal: Proposal, trial: Trial, origin: Origin) -> list[str]:
    reasons = admissions.review_reasons(proposal)
    if origin.alert is not None:
        reasons.append("it was forged after the security sense fired")
    if broken := [case.name for case in trial.cases if case.verdict == cases.BROKEN]:
        reasons.append(f"it breaks the saved case {', '.join(broken)}")
    tool = registry.ledger.tools.get(proposal.name)
    if not reasons and tool and (tool.reviewed or tool.outside_id):
        reasons.append("this name has needed review before")
    if not reasons and registry.ledger.revocations.stands_against(proposal.name):
        reasons.append("a version of this tool was revoked in another checkout")
    return reasons


def _result(
    registry: Registry,
    rbmem: RbmemClient,
    proposal: Proposal,
    trial: Trial,
    ruling: _ForgeDecision,
    version: Version,
) -> Json:
    name, status = proposal.name, ruling.status
    snapshot = registry.memory.read()
    warnings = _warnings(registry, proposal, ruling.under_review)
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
        "message" if ok else "error": _message(ruling, version, trial),
        "version": version.number,
        "digest": proposal.digest,
        "containment": trial.containment,
        "warnings": warnings,
        "section_path": shapes.RECORDS + name,
        "rbmem_path": str(registry.path),
        "registry_size": registry.ledger.tools.count_registered(),
        "review_required": ruling.under_review,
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
    original = checks.near_copy(proposal, registry.ledger.tools.fingerprints(but=proposal.name))
    warnings = [f"this is a near copy of {original}; consider using that tool instead"] if original else []
    warnings += [
        f"the package {name} is close to the well-known {meant}; check its name"
        for name in preparing.names_of(proposal)
        if (meant := well_known.resembled(name))
    ]
    warnings += schema_warnings(proposal.schema)
    warnings += checks.source_warnings(proposal) + registry.obstacles(proposal.asks)
    if under_review:
        from rbforge_core.tools.checks.all_findings import findings

        warnings += [f"{finding.severity}: {finding}" for finding in findings(proposal, registry.folder)]
    return warnings


def _message(ruling: _ForgeDecision, version: Version, trial: Trial) -> str:
    if ruling.status == FAILED:
        tried = trial.arguments if len(trial.arguments) <= 300 else f"{trial.arguments[:300]}..."
        advice = " If those arguments do not suit the tool, give expected_args."
        message = f"{trial.problem}\nThe test called it with {tried}."
        return message if version.proposal.expected_args else message + advice
    same = " It is identical to that version, so nothing changed." if ruling.unchanged else ""
    if ruling.status == REGISTERED:
        return f"Version {version.number} is active.{same}"
    if ruling.status == QUEUED:
        return f"Version {version.number} waits for a person's review: {version.reason}.{same}"
    return f"this proposal cannot be forged again as it is: {version.decision}"


def _trace(trace: Path | None, result: Json) -> None:
    name, section = result["name"], result["section_path"]
    write_row(trace, "candidate_persisted", section=section)
    write_row(trace, "sandbox_finished", **result["sandbox"])
    if result["status"] == REGISTERED:
        write_row(trace, "registered", name=name, section=section, registry_size=result["registry_size"])
    elif result["status"] == QUEUED:
        write_row(trace, "review_queued", name=name)
    else:
        write_row(trace, "failed", name=name, stderr=result["sandbox"]["stderr_tail"] or result["error"])
