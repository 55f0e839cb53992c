"""The tool under test, and how a log is put to it."""

from dataclasses import dataclass

from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.debugger.proposals import TRIAGE, kit_proposal
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.runs import running
from rbforge_core.tools.runs.permits import Permit, run_permit
from rbforge_core.tools.runs.records import Run, RunKind
from rbforge_core.tools.schema import problems
from rbforge_core.tools.versions.registry import Registry


@dataclass(frozen=True)
class Triage:
    """Each case is a call like any other: checked against the ledger, and recorded."""

    registry: Registry
    permit: Permit

    def run(self, log: str) -> Run:
        return running.call(self.registry, self.permit, {"log": log})


def shipped_triage(registry: Registry) -> Triage:
    """The kit's tool, with no grant. Its memory file need not exist."""
    return Triage(registry, Permit(Proposal.from_fields(kit_proposal(TRIAGE)), RunKind.EVAL))


def forged_triage(registry: Registry, name: str) -> Triage:
    """An active tool."""
    permit = run_permit(registry, name)
    if permit.refusal:
        raise RefusedError(permit.refusal)
    schema = permit.proposal.schema
    faults = problems(schema, {"log": "Traceback (most recent call last):"})
    if faults or "log" not in schema.get("properties", {}):
        cause = faults[0] if faults else "its schema has no such property"
        raise InputError(f"{name} is not a triage tool, which takes `log` and needs nothing else: {cause}")
    return Triage(registry, permit)
