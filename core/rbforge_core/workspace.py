"""The engine's entry point for panes, commands and servers. It delegates and holds no logic."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from rbforge_core import sandbox
from rbforge_core.base.addresses import Address, Link
from rbforge_core.ledger.folders import LedgerFolder, PrunedLedger
from rbforge_core.rbmem import RbmemClient
from rbforge_core.sandbox import Containment, Grant
from rbforge_core.tools.runs import links, run_log, running
from rbforge_core.tools.runs.permits import trial_permit
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.runs.running import UNWATCHED, Control
from rbforge_core.tools.versions import lookups
from rbforge_core.tools.versions.records import NO_ORIGIN, Decision, Origin, QueuedVersion, Tool, Version
from rbforge_core.tools.versions.registry import Registry

if TYPE_CHECKING:
    from rbforge_core.agent import Goals
    from rbforge_core.conversations.held import HeldCalls
    from rbforge_core.conversations.watching import Conversations
    from rbforge_core.purging import Purged, RunSelection
    from rbforge_core.sandbox.secret_store import SecretRoute
    from rbforge_core.tools.forge.cases import Case
    from rbforge_core.tools.offering.toolbox import Toolbox
    from rbforge_core.tools.packages.managing import Packages
    from rbforge_core.tools.rehearsal.records import Rehearsals
    from rbforge_core.tools.review.decisions import Review
    from rbforge_core.tools.review.evidence import Evidence
    from rbforge_core.tools.review.secrets import SecretSummary
    from rbforge_core.tools.schema import FuzzReport
    from rbforge_core.tools.store.repair import Repair
    from rbforge_core.tools.undo.undoing import UndoPreview
    from rbforge_core.traces import Traces


class Workspace:
    """One memory file and its ledger. Safe to share between threads; making one touches no file.

    `which` names a version by number, or by digest. The large parts that a run does not need are
    imported where they are used.
    """

    def __init__(
        self,
        memory_path: str | os.PathLike[str] = "memory.rbmem",
        *,
        rbmem_cli: str | os.PathLike[str] | None = None,
    ) -> None:
        self.registry = Registry(Path(memory_path).expanduser().absolute())
        self.path = self.registry.path
        self.folder = self.registry.folder
        self._rbmem_cli = rbmem_cli

    @cached_property
    def rbmem(self) -> RbmemClient:
        """The `rbmem` client; its `calls` lists the recent ones."""
        return RbmemClient(self._rbmem_cli)

    def change_token(self) -> object:
        """Cheap enough to poll. It differs after any change, by this process or another."""
        return self.registry.change_token(), self.held_calls.ids()

    def containment(self) -> Containment:
        return sandbox.probe()

    # The registry

    def tools(self) -> list[Tool]:
        return self.registry.tools()

    def tool(self, name: str) -> Tool:
        return self.registry.tool(name)

    def version(self, name: str, which: int | str | None = None) -> Version:
        """By default the stored version, which is the active one if any is."""
        return self.registry.version(name, which)

    def newest(self, name: str) -> Version:
        """The version that waits in Review, else the stored one."""
        return self.registry.newest(name)

    def versions(self, name: str) -> list[Version]:
        return self.registry.versions(name)

    def decisions(self, name: str) -> list[Decision]:
        return self.registry.decisions(name)

    def search(self, text: str) -> list[str]:
        return lookups.search(self.registry, self.rbmem, text)

    def neighbours(self) -> dict[str, list[lookups.Neighbour]]:
        return lookups.neighbours(self.registry, self.rbmem)

    # Forging and running

    def forge(
        self, fields: Mapping[str, Any], control: Control = UNWATCHED, *, trace: Path | None = None
    ) -> dict[str, Any]:
        """Takes `forge_tool`'s keywords and gives its result."""
        from rbforge_core.tools.forge import forging

        return forging.forge(self.registry, self.rbmem, fields, control, trace)

    def run(self, name: str, arguments: object, control: Control = UNWATCHED) -> Run:
        """Run the active version under its grant."""
        return running.call_active(self.registry, name, arguments, control)

    def trial(
        self, name: str, arguments: object, control: Control = UNWATCHED, *, which: int | str | None = None
    ) -> Run:
        """Run any version, by default the newest, with no grant."""
        version = self.newest(name) if which is None else self.version(name, which)
        return running.call(self.registry, trial_permit(version), arguments, control)

    def rehearse(
        self,
        name: str,
        arguments: object,
        control: Control = UNWATCHED,
        *,
        which: int | str | None = None,
        grant: Grant | None = None,
        live_reads: bool = False,
        replies: Sequence[sandbox.RecordedRequest] = (),
    ) -> Run:
        """Run any version, by default the newest, with nothing made real. Never offer this to an agent."""
        from rbforge_core.tools.rehearsal import rehearsing

        version = self.newest(name) if which is None else self.version(name, which)
        return rehearsing.rehearse(
            self.registry, version, arguments, control, grant=grant, live_reads=live_reads, replies=replies
        )

    def fuzz(
        self,
        version: Version,
        *,
        runs: int = 100,
        seed: int = 0,
        cancel: Event | None = None,
        on_progress: Callable[[int], None] | None = None,
    ) -> "FuzzReport":
        from rbforge_core.tools.forge import trials

        return trials.fuzz(self.registry, version, runs, seed, cancel, on_progress)

    def sample_arguments(self, version: Version) -> dict[str, Any]:
        from rbforge_core.tools.forge import trials

        return trials.sample_for(version.proposal)

    def runs(self, name: str | None = None, limit: int = 200, *, path: str | None = None) -> list[Run]:
        """Newest first, without results and with only the start of their arguments.

        With `path`, only those that changed that file, or one beneath that folder.
        """
        from rbforge_core.tools.undo import killed_runs

        recent = partial(run_log.recent, self.registry.ledger, self.folder, name, limit)
        # A killed run is found by its paths only once its record has been completed.
        runs = [killed_runs.completed(self.registry, run) for run in recent(None)]
        return recent(path) if path else runs

    def undo_preview(self, run_id: int, paths: Collection[str] | None = None) -> "UndoPreview":
        """What `undo` would do now, or why it would refuse. `paths` picks some of the run's changes."""
        from rbforge_core.tools.undo import undoing

        return undoing.preview(self.registry, run_id, paths)

    def undo(self, run_id: int, paths: Collection[str] | None = None, origin: Origin = NO_ORIGIN) -> Run:
        """Take back a run's changes, all or nothing, and return the record of that. Not for agents."""
        from rbforge_core.tools.undo import undoing

        return undoing.undo(self.registry, run_id, paths, origin)

    def past_run(self, run_id: int) -> Run:
        from rbforge_core.tools.undo import killed_runs

        return killed_runs.completed(self.registry, run_log.load(self.registry.ledger, run_id))

    def purge(self, selection: "RunSelection") -> "Purged":
        from rbforge_core import purging

        self.registry.refresh()
        return purging.purge(self.registry.project, selection)

    def toolbox(self, forged_by: str, reserved: Collection[str] = ()) -> "Toolbox":
        """The surface for a model."""
        from rbforge_core.tools.offering.toolbox import Toolbox

        return Toolbox(self.registry, self.rbmem, forged_by, reserved)

    # Hand-testing

    def cases(self, name: str) -> "list[Case]":
        from rbforge_core.tools.forge import cases

        return cases.saved(self.registry, name)

    def save_case(self, run: Run, case_name: str) -> "Case":
        """`run` must be whole: as it was returned, or from `past_run`."""
        from rbforge_core.tools.forge import cases

        return cases.save(self.registry, run, case_name)

    def delete_case(self, name: str, case_name: str) -> None:
        from rbforge_core.tools.forge import cases

        cases.delete(self.registry, name, case_name)

    def draft(self, name: str) -> str | None:
        return self.registry.ledger.tools.draft(name)

    def save_draft(self, name: str, text: str) -> None:
        from rbforge_core.tools.form.private_drafts import without_private

        schemas = [version.proposal.schema for version in self.versions(name)]
        self.registry.ledger.tools.save_draft(name, without_private(text, schemas))

    # Review

    def queue(self) -> list[QueuedVersion]:
        return self.registry.queue()

    def evidence(self, name: str, which: int | str | None = None) -> "Evidence":
        from rbforge_core.tools.review import evidence

        return evidence.gather(self.registry, name, which)

    def rehearsals(
        self,
        name: str,
        which: int | str | None = None,
        *,
        live_reads: bool = False,
        outside: bool = False,
        cancel: Event | None = None,
        on_progress: "Callable[[Rehearsals], None] | None" = None,
    ) -> "Rehearsals":
        """Rehearse a version with its own arguments, cases and probes. Never offer this to an agent."""
        from rbforge_core.tools.rehearsal.series import rehearse_all

        version = self.newest(name) if which is None else self.version(name, which)
        return rehearse_all(
            self.registry,
            version,
            live_reads=live_reads,
            outside=outside,
            cancel=cancel,
            on_progress=on_progress,
        )

    def resolve_grant(self, grant: Grant) -> Grant:
        """Exactly what an approval would store, or a refusal with the reason."""
        return self.registry.resolve(grant)

    def cautions(self, grant: Grant) -> list[str]:
        from rbforge_core.tools.review import evidence

        return evidence.cautions(self.registry, grant)

    def review(self, route: str) -> "Review":
        """Approve, reject, revoke, roll back, remove and retry. `route` is recorded with each decision."""
        from rbforge_core.tools.review.decisions import Review

        return Review(self.registry, route)

    def recent_decisions(self, limit: int = 5) -> list[Decision]:
        return [Decision.from_row(row) for row in self.registry.ledger.versions.decisions_by_people(limit)]

    def links(self, address: Address) -> list[Link]:
        """The tools, runs, steps and events that the ledger ties to `address`."""
        return links.of(self.registry, address)

    # Secrets and packages, which all of the user's workspaces share

    def secrets(self) -> "list[SecretSummary]":
        """Each secret's hosts, and the tools of this workspace that use it. Never a value."""
        from rbforge_core.tools.review import secrets

        return secrets.summaries(self.registry)

    def secret_routes(self, grant: Grant) -> "list[SecretRoute]":
        """For each secret in `grant`, the hosts that it would go to, or why it would go nowhere."""
        from rbforge_core.sandbox import secret_store

        return secret_store.routes(grant)

    def set_secret(self, name: str, hosts: Iterable[str], *, value: str = "", variable: str = "") -> None:
        """Store `value`, or the name of the environment variable that holds it where tools are run."""
        from rbforge_core.sandbox import secret_store

        secret_store.save(name, hosts, value=value, variable=variable)

    def remove_secret(self, name: str) -> None:
        from rbforge_core.sandbox import secret_store

        secret_store.remove(name)

    def packages(self) -> "Packages":
        """List, trust, untrust and prune packages. Never offer this to an agent."""
        from rbforge_core.tools.packages.managing import Packages

        return Packages(self.registry)

    # Watching and steering agents. Never offer these to one.

    @property
    def conversations(self) -> "Conversations":
        from rbforge_core.conversations.watching import Conversations

        return Conversations(self.registry.ledger)

    @property
    def held_calls(self) -> "HeldCalls":
        from rbforge_core.conversations.held import HeldCalls

        return HeldCalls(self.registry.ledger)

    # Goals

    @cached_property
    def goals(self) -> "Goals":
        """The built-in agent's goals, kept in the ledger: create, run, cancel and read them."""
        from rbforge_core.agent import Goals

        return Goals(self.registry, self.rbmem)

    def goals_in_memory(self) -> "Goals":
        """Goals whose events last only as long as the object does."""
        from rbforge_core.agent import Goals, MemoryStore

        return Goals(self.registry, self.rbmem, MemoryStore())

    @cached_property
    def traces(self) -> "Traces":
        """The goals and the trace files, for reading."""
        from rbforge_core.traces import Traces

        return Traces(self.registry, self.goals)

    # Health

    def exists(self) -> bool:
        return bool(self.registry.memory.stamp())

    def damage(self) -> str:
        """The line and cause if the memory file is damaged, else nothing."""
        return self.registry.damage()

    def doctor(self) -> dict[str, Any]:
        from rbforge_core.tools.store import health

        return health.report(self.registry, self.rbmem)

    def repair(self) -> "Repair":
        from rbforge_core.tools.store import repair

        return repair.repair(self.registry)

    def adopt(self, old_path: Path) -> None:
        """Take over the ledger of a memory file that has moved here."""
        from rbforge_core.tools.store import adoption

        adoption.adopt(self.registry, old_path)

    @staticmethod
    def prune(*, dry_run: bool = False, now: bool = False) -> list[PrunedLedger]:
        gone = LedgerFolder.prune(dry_run=dry_run, now=now)
        run_log.erase_dropped()
        return gone
