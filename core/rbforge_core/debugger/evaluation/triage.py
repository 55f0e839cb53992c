"""The tool under test, and how a log is put to it."""

from collections.abc import Callable
from dataclasses import dataclass

from rbforge_core import sandbox
from rbforge_core.base.data import to_json
from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.base.limits import Limit
from rbforge_core.debugger.proposals import TRIAGE, kit_proposal
from rbforge_core.tools.checks import entry_point
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.runs import running
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.schema import problems
from rbforge_core.tools.versions.registry import Registry


@dataclass(frozen=True)
class Triage:
    proposal: Proposal
    run: Callable[[str], sandbox.Execution | Run]


def shipped_triage() -> Triage:
    """The kit's tool, run with no grant and no memory file."""
    proposal = Proposal.from_fields(kit_proposal(TRIAGE))
    entry = entry_point(proposal)

    def run(log: str) -> sandbox.Execution:
        arguments = to_json({"log": log}, "the log", Limit.ARGUMENTS)
        return sandbox.execute(sandbox.Job(source=proposal.source, entry=entry, arguments=arguments))

    return Triage(proposal, run)


def forged_triage(registry: Registry, name: str) -> Triage:
    """An active tool. Each case is a run like any other: checked against the ledger, and recorded."""
    permit = running.permit(registry, name)
    if permit.refusal:
        raise RefusedError(permit.refusal)
    schema = permit.proposal.schema
    faults = problems(schema, {"log": "Traceback (most recent call last):"})
    if faults or "log" not in schema.get("properties", {}):
        cause = faults[0] if faults else "its schema has no such property"
        raise InputError(f"{name} is not a triage tool, which takes `log` and needs nothing else: {cause}")
    return Triage(
        permit.proposal, lambda log: running.call(registry, running.permit(registry, name), {"log": log})
    )
