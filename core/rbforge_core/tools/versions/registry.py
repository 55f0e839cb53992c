"""A memory file together with its ledger: the one view of which tools there are and where each stands."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path

from rbforge_core import sandbox
from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import InputError, NotFoundError, RBForgeError, os_cause
from rbforge_core.ledger import Ledger
from rbforge_core.ledger.tools import ABSENT, RECORD_UNWRITTEN, ShownRow
from rbforge_core.rbmem import DamagedError, Edit, MemoryFile, RbmemError
from rbforge_core.rbmem.meta import Meta
from rbforge_core.sandbox import Grant
from rbforge_core.tools import checks
from rbforge_core.tools.packages import admission, preparing, trust
from rbforge_core.tools.store import revocations
from rbforge_core.tools.store.backups import set_copy_aside
from rbforge_core.tools.store.project import Project, ProjectFinder, is_on_another_branch
from rbforge_core.tools.store.publish import publish
from rbforge_core.tools.store.reconcile import DAMAGE, reconcile
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.records import Decision, QueuedVersion, State, Status, Tool, Version

# With more unchecked records than this, a listing would be slow, so each is checked at its first use.
_MOST_CHECKED_IN_A_LISTING = 100
_SHORTEST_DIGEST = 8

FILE_GONE = "Check out a branch that has it or, if it was deleted, run `rbforge doctor --repair`"


class Registry:
    """Every query first catches up with what other processes and programs have done."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.folder = path.parent.resolve()
        self.memory = MemoryFile(path)
        self._projects = ProjectFinder(self.memory)

    @property
    def project(self) -> Project:
        """As of the last refresh, which notices if another project has been put at this path."""
        return self._projects.last()

    @property
    def ledger(self) -> Ledger:
        return self._projects.last().ledger

    def change_token(self) -> object:
        """A cheap value that differs whenever anything that can be shown has changed."""
        self._projects.current().ledger.versions.mark_lapsed(timestamp())
        return self._token(own_runs=True)

    def standing_token(self) -> object:
        """Differs whenever what may run can have changed, except by the passing of time."""
        return self._token(own_runs=False)

    def _token(self, *, own_runs: bool) -> object:
        project = self._projects.current()
        database, logs = project.ledger.db, tuple(log.stamp() for log in project.logs)
        return self.memory.stamp(), database, database.change_token(own_runs=own_runs), trust.stamp(), logs

    def refresh(self) -> None:
        """Take in outside changes, and finish a write that was cut off."""
        project = self._projects.current()
        reconcile(project.ledger, self.memory)
        revocations.exchange(project)
        project.ledger.versions.mark_lapsed(timestamp())
        admission.catch_up(self.ledger)
        if self.ledger.tools.unwritten(RECORD_UNWRITTEN) and self.memory.stamp():
            # Reading goes on while the file cannot be written; `doctor` reports the lag.
            with suppress(RbmemError, OSError), self.memory.lock():
                if self.ledger.tools.unwritten(RECORD_UNWRITTEN):
                    publish(self.ledger, self.memory)

    def is_behind(self) -> bool:
        """Whether `refresh` has a write left to try again, as after a full disk."""
        unwritten = self.ledger.tools.unwritten(RECORD_UNWRITTEN)
        return bool(unwritten) or not revocations.are_exchanged(self.project)

    def ensure(self) -> bool:
        """Create the memory file if there is none. Returns whether it did."""
        if self.memory.stamp():
            return False
        with self.memory.lock():
            if self.memory.stamp():
                return False
            self.refresh()
            set_copy_aside(self.ledger)
            self.keep_identity()
            self.memory.change(lambda _edit: None)
        return True

    def ensure_if_new(self) -> None:
        """As `ensure`, unless the project has had a file, which a checkout or a repair can bring back."""
        if not self._projects.current().known.files and not is_on_another_branch(self.path):
            self.ensure()

    def keep_identity(self) -> None:
        """Have a file that is made anew carry the project's first `generated_at`, by which it is known."""
        first = self.project.known.files[:1]
        self.memory.meta = Meta.new()._replace(generated_at=first[0]) if first else None

    def edit(self, apply: Callable[[Edit], None]) -> None:
        """Change sections that the ledger does not keep. The same write brings the others up to date."""
        with self.memory.lock():
            self.require_whole()
            self.keep_identity()
            publish(self.ledger, self.memory, apply)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Commit the block's changes to the ledger, durably, and then write them to the memory file."""
        with self.memory.lock():
            self.refresh()
            self.require_whole()
            self.keep_identity()
            with self.ledger.db.transaction(durable=True):
                yield
            revocations.exchange(self.project)
            if not self.ledger.tools.unwritten(RECORD_UNWRITTEN):
                return
            try:
                publish(self.ledger, self.memory)
            except (OSError, RbmemError) as error:
                cause = os_cause(error) if isinstance(error, OSError) else error
                raise RbmemError(
                    f"the change is in the ledger, but {self.path} could not be written ({cause}); "
                    "it will be written when the file is next opened"
                ) from error

    def damage(self) -> str:
        """The line and cause if the memory file is damaged, else nothing."""
        self.refresh()
        return self.ledger.meta(DAMAGE) or ""

    def require_whole(self) -> None:
        if not self.memory.stamp():
            raise RbmemError(f"{self.path} does not exist. {FILE_GONE}")
        if damage := self.damage():
            raise DamagedError(
                f"{self.path} is damaged at {damage}. It is left as it is: "
                "mend it, or run `rbforge doctor --repair`"
            )

    def tools(self, *, checked: bool = False) -> list[Tool]:
        """By name. With `checked`, none is left unchecked, however long that takes."""
        self.refresh()
        tools = [Tool.from_row(row) for row in self.ledger.tools.all_shown()]
        unchecked = [tool.name for tool in tools if tool.state is State.UNCHECKED]
        if not unchecked or (len(unchecked) > _MOST_CHECKED_IN_A_LISTING and not checked):
            return tools
        for name in unchecked:
            self._admit_or_fail(name)
        return [Tool.from_row(row) for row in self.ledger.tools.all_shown()]

    def queue(self) -> list[QueuedVersion]:
        """What waits for review, oldest first."""
        self.refresh()
        return [QueuedVersion.from_row(row) for row in self.ledger.tools.waiting()]

    def find(self, name: str) -> ShownRow | None:
        """The tool's row, or None if there is no such tool. An unchecked tool is checked first."""
        self.refresh()
        row = self.ledger.tools.shown(name)
        if row and row.status == Status.UNCHECKED:
            self._admit_or_fail(name)
            return self.ledger.tools.shown(name)
        return row

    def row(self, name: str) -> ShownRow:
        row = self.find(name) if isinstance(name, str) else None
        if row is None:
            raise self._unknown(str(name)[:80])
        return row

    def tool(self, name: str) -> Tool:
        return Tool.from_row(self.row(name))

    def version(self, name: str, which: int | str | None = None) -> Version:
        """By number, or by digest or a unique prefix of one. By default, the version that is stored."""
        row = self.row(name)
        if which is None:
            return admissions.load_version(self.ledger, row.version_id)
        rows = self.ledger.versions.of(name)
        if isinstance(which, int):
            matches = [each for each in rows if each.number == which]
        elif len(which) >= _SHORTEST_DIGEST:
            matches = [each for each in rows if each.digest.startswith(which.lower())]
        else:
            raise InputError(f"give at least {_SHORTEST_DIGEST} characters of the digest, not {which!r}")
        if len(matches) > 1:
            raise InputError(f"{len(matches)} versions of {name} start with {which}; give the whole digest")
        if not matches:
            raise NotFoundError(f"{name} has no version {which}; see `rbforge tools history {name}`")
        return admissions.version_from(self.ledger, matches[0])

    def newest(self, name: str) -> Version:
        """The version that waits in Review, else the stored one."""
        row = self.row(name)
        return admissions.load_version(self.ledger, row.outside_id or row.queued_id or row.version_id)

    def versions(self, name: str) -> list[Version]:
        """Oldest first. A removed tool's history stays."""
        rows = self.ledger.versions.of(name) if self.find(name) or self.ledger.tools.get(name) else []
        if not rows:
            raise self._unknown(name)
        return [admissions.version_from(self.ledger, row) for row in rows]

    def decisions(self, name: str) -> list[Decision]:
        """Newest first."""
        return [Decision.from_row(row) for row in self.ledger.versions.decisions_on(name)]

    def objection(self, name: str) -> Decision | None:
        """The last decision on a tool, if it was a rejection or a revocation."""
        row = self.ledger.versions.last_decision(name)
        return Decision.from_row(row) if row and row.kind in ("rejected", "revoked") else None

    def moved_hint(self) -> str:
        """How to get the approvals back, if this project has moved and left them behind."""
        if former := self.project.former_folders():
            command = f"rbforge doctor --adopt {shlex.quote(str(former[0].memory_file()))}"
            return f"this project seems to have moved; `{command}` brings its approvals here"
        return ""

    def resolve(self, grant: Grant) -> Grant:
        """Exactly what an approval of `grant` would store."""
        return sandbox.resolve_grant(grant, self.folder, self.path)

    def obstacles(self, grant: Grant) -> list[str]:
        """Why items of `grant` could not be approved as they stand."""
        found = []
        for item in grant.items():
            try:
                self.resolve(Grant.of([item]))
            except RBForgeError as error:
                found.append(f"cannot be granted: {error}")
        return found

    def _admit_or_fail(self, name: str) -> None:
        """Run the checks on a record that came from elsewhere."""
        with self.ledger.db.transaction():
            row = self.ledger.tools.shown(name)
            if not row or row.status != Status.UNCHECKED:
                return
            version = admissions.load_version(self.ledger, row.version_id)
            try:
                admissions.check(version.proposal)
            except RBForgeError as error:
                admissions.fail(self.ledger, version.id, str(error))
                return
            if reason := preparing.reason_to_wait(version.proposal):
                admissions.enqueue(self.ledger, name, version.id, reason, for_packages=True)
                return
            admissions.admit_by_rule(self.ledger, name, version.id, route="memory file")
            self.ledger.versions.set_fingerprint(version.id, checks.fingerprint(version.proposal))

    def _unknown(self, name: str) -> NotFoundError:
        names = [row.name for row in self.ledger.tools.all() if row.stored_id and row.missing != ABSENT]
        hint = "".join(f"; did you mean {close}?" for close in get_close_matches(name, names, 1))
        if damage := self.ledger.meta(DAMAGE):
            hint = f", which is damaged at {damage}"
        elif not self.memory.stamp():
            hint = ", which does not exist"
        elif (tool := self.ledger.tools.get(name)) and tool.missing == ABSENT:
            hint = ", which had it earlier or on another branch"
        return NotFoundError(
            f"no tool named {name!r} in {self.path}{hint or '; `rbforge tools list` lists them'}"
        )
