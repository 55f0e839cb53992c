"""The test that every version takes: its sample arguments and its saved cases, with no grant."""

from collections.abc import Callable
from dataclasses import replace
from threading import Event
from typing import Any

from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.base.limits import KB
from rbforge_core.base.private_values import PrivateValues
from rbforge_core.base.visible import visible
from rbforge_core.sandbox import Outcome
from rbforge_core.tools import checks, schema
from rbforge_core.tools.forge import cases
from rbforge_core.tools.packages import preparing
from rbforge_core.tools.packages.environments import Progress
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.runs import running
from rbforge_core.tools.runs.permits import Permit, trial_permit
from rbforge_core.tools.runs.records import Run, RunKind
from rbforge_core.tools.schema import FuzzReport
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.records import Status, Version
from rbforge_core.tools.versions.registry import Registry
from rbforge_core.tools.versions.trial import Trial

_KEPT = 2 * KB


def sample_for(proposal: Proposal) -> dict[str, Any]:
    """The arguments of the test: the proposal's own, else made from its schema."""
    if not proposal.expected_args:
        return _made_sample(proposal)
    sample: dict[str, Any] = schema.with_stand_ins(proposal.schema, proposal.expected_args)
    if found := schema.problems(proposal.schema, sample):
        causes = PrivateValues.of(proposal.schema, sample).mask("; ".join(map(str, found[:3])))
        raise InputError(f"expected_args does not fit the schema: {causes}")
    return sample


def sample_for_version(registry: Registry, version: Version) -> dict[str, Any]:
    """An edited record has no test arguments, and a made-up path would look like access outside its grant."""
    proposal = version.proposal
    earlier = [] if proposal.expected_args else reversed(registry.versions(version.name))
    for other in earlier:
        if (sample := other.proposal.expected_args) and not schema.problems(proposal.schema, sample):
            return sample_for(replace(proposal, expected_args=sample))
    return sample_for(proposal)


def _made_sample(proposal: Proposal) -> dict[str, Any]:
    """Prefers the function's own defaults, since "sample" is no valid delimiter, encoding or time zone."""
    sample = schema.sample_arguments(proposal.schema)
    own = checks.text_defaults(proposal)
    better = {name: own.get(name, value) if value == "sample" else value for name, value in sample.items()}
    return sample if better == sample or schema.problems(proposal.schema, better) else better


def take_test(
    registry: Registry, proposal: Proposal, sample: dict[str, Any], control: running.Control
) -> Trial:
    """Test a checked proposal."""
    run = running.call(registry, Permit(proposal, RunKind.TEST), sample, control)
    problem, run = run.private.mask(_problem(proposal, run)), run.masked()
    try_cases = not problem or run.outcome == Outcome.BLOCKED or run.missing
    return replace(
        Trial(**vars(run.execution()), arguments=visible(run.arguments or "", width=_KEPT), problem=problem),
        returncode=run.returncode or int(bool(problem)),
        stdout=run.stdout[-_KEPT:],
        stderr=(run.stderr + run.traceback)[-_KEPT:],
        cases=cases.run_all(registry, proposal, control) if try_cases else (),
    )


def with_packages(registry: Registry, version: Version, on_progress: Progress | None = None) -> Version:
    """Install a version's packages, and keep its lock if that had to be made."""
    ledger = registry.ledger
    is_admitted = version.status is Status.ADMITTED
    if is_admitted and not version.proposal.lock:
        return version
    lock = preparing.prepare(version.proposal, approved=is_admitted, on_progress=on_progress).lock
    if not lock or version.proposal.lock:
        return version
    with ledger.db.transaction():
        admissions.set_lock(ledger, version.id, lock)
        admissions.touch(ledger, version.name)
    return admissions.load_version(ledger, version.id)


def fuzz(
    registry: Registry,
    version: Version,
    runs: int,
    seed: int,
    cancel: Event | None,
    on_progress: Callable[[int], None] | None,
) -> FuzzReport:
    """Call a version, with no grant, on generated arguments, and find the smallest that fail."""
    permit = trial_permit(version, RunKind.FUZZ)
    if permit.refusal:
        raise RefusedError(permit.refusal)
    control = running.Control(cancel=cancel)

    def attempt(arguments: dict[str, Any]) -> str | None:
        run = running.call(registry, permit, arguments, control)
        if run.outcome == Outcome.REFUSED:
            raise RefusedError(run.error)
        if run.outcome == Outcome.BLOCKED:
            return f"{cases.NEEDS_GRANT}: {run.missing}"
        return None if run.ok or run.outcome == Outcome.CANCELLED else run.error

    return schema.fuzz(
        version.proposal.schema, attempt, runs=runs, seed=seed, cancel=cancel, on_progress=on_progress
    )


def _problem(proposal: Proposal, run: Run) -> str:
    if not run.ok:
        return run.error
    if run.result is None:
        return "the tool returned None; it must return a JSON value, usually a dict"
    expected = list(proposal.expected_output_keys)
    if expected and not isinstance(run.result, dict):
        return (
            f"expected a dict with the keys {expected}, but the tool returned a {type(run.result).__name__}"
        )
    if absent := [key for key in expected if key not in run.result]:
        present = visible(str(list(run.result)), width=300)
        return f"the result lacks the expected keys {absent}; its keys are {present}"
    return ""
