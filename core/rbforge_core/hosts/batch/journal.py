"""Keeps a batch's results in the ledger, so that they are printed in order and the batch can be continued.

A spent line is never run again. It is spent once it has a result or, with a grant, as soon as it may start.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock, Timeout

from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.base.files import StrPath, label
from rbforge_core.hosts.batch.input_lines import InputLine, lines_of
from rbforge_core.sandbox import Outcome
from rbforge_core.tools.runs import run_log
from rbforge_core.tools.runs.permits import PermitCheck
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.runs.running import NEVER_TWICE

#: The tool was kept from starting, by something that a person can put right.
HELD_BACK = (Outcome.NOT_ADMITTED, Outcome.REFUSED)


class BatchJournal:
    def __init__(self, check: PermitCheck, path: StrPath) -> None:
        self.piped = path == "-" or (os.path.exists(path) and not os.path.isfile(path))
        #: How many lines the input has, if that can be known, and the last place that an earlier try spent.
        self.total: int | None = None
        self.last_kept = 0
        self._path, self._permit, self._ledger = path, check.first, check.registry.ledger
        self._table = self._ledger.batches
        # The outcome and the line to print, by place, where the ledger does not have them as they are.
        self._unstored: dict[int, tuple[str, str]] = {}
        source = os.urandom(16).hex() if self.piped else os.path.realpath(path)
        identity = json.dumps([self._permit.proposal.name, self._permit.kind, source])
        self._key = hashlib.sha256(identity.encode()).hexdigest()[:16]

    @contextmanager
    def opened(self, resume: bool | None, note: Callable[[str], None]) -> Iterator[None]:
        """Lock the batch against other runners, and decide whether it continues or starts again."""
        with ExitStack() as held:
            if not self._lock(self._key, held):
                raise RefusedError(
                    f"this batch of {label(self._path)} is already running; wait for it to end"
                )
            self._discard_piped()
            self._end_open_runs()
            if resume is False:
                self.drop()
            self._continue(bool(resume), note)
            self._table.put(self._key, self._permit.proposal.digest, self.piped)
            try:
                yield
            finally:
                if self.piped:
                    self._discard(self._key)

    def add(self, line: InputLine, run_id: int | None) -> None:
        self._table.add_line(self._key, line.place, line.checksum, run_id)

    def mark_spent(self, place: int) -> None:
        self._table.set_line(self._key, place, True, None, None)

    def end(self, place: int, number: int, run: Run) -> None:
        if run.outcome == Outcome.CANCELLED:
            if run.recorded:
                self._table.drop_line(self._key, place)
            return
        if run.private or not run.recorded:
            self._unstored[place] = str(run.outcome), _output(number, run)
        if not run.recorded:
            return
        spent = run.outcome not in (*HELD_BACK, Outcome.BAD_ARGUMENTS)
        self._table.set_line(self._key, place, spent, str(run.outcome), _output(number, run.masked()))

    def is_kept(self, line: InputLine) -> bool:
        return line.place <= self.last_kept and self._table.line(self._key, line.place) is not None

    def result(self, place: int) -> tuple[str, str] | None:
        """The outcome and the line to print, once there are any."""
        row = self._table.line(self._key, place)
        if row is None or row.outcome is None or row.output is None:
            return self._unstored.pop(place, None)
        if self.piped:
            self._table.drop_line(self._key, place)
        return self._unstored.pop(place, (row.outcome, row.output))

    def any_spent(self) -> bool:
        return any(row.spent for row in self._table.lines(self._key))

    def drop(self) -> None:
        self._table.drop(self._key)

    def _end_open_runs(self) -> None:
        """End the runs that a killed batch left open, and forget the lines that may run again."""
        for row in self._table.lines(self._key):
            if row.outcome is None and row.run_id:
                outcome, error = Outcome.CANCELLED, "the batch was killed before this had a result"
                if row.spent:
                    outcome, error = Outcome.UNKNOWN, f"outcome unknown: {error}; {NEVER_TWICE}"
                with self._ledger.db.transaction():
                    run = run_log.load(self._ledger, row.run_id)
                    number = int(row.checksum.partition(":")[0])
                    self.end(row.place, number, run_log.give_up(self._ledger, run, outcome, error))
        self._table.drop_unspent(self._key)

    def _continue(self, insist: bool, note: Callable[[str], None]) -> None:
        digest, name = self._table.digest(self._key), self._permit.proposal.name
        kept, change = (0, "") if self.piped else self._compare_input()
        if insist and digest is None:
            raise InputError(f"there is no interrupted batch of {name} on {label(self._path)} to continue")
        if kept and not change and not insist and digest != self._permit.proposal.digest:
            change = f"{name} has another version now"
        if not change:
            if kept:
                note(f"continuing: {kept:,} lines have their results and are not run again (see --restart)")
        elif insist or self._ran_with_a_grant():
            raise RefusedError(
                f"this batch was interrupted, and {change}. --restart runs every line again; "
                "--resume keeps the results of finished lines, if those lines are unchanged"
            )
        else:
            note(f"starting again: this batch was interrupted, and {change}")
            self.drop()
            self.last_kept = 0

    def _compare_input(self) -> tuple[int, str]:
        """Count the input. Gives the number of spent lines, and how the file has changed among them."""
        spent = self._table.lines(self._key)
        row, kept, change = next(spent, None), 0, ""
        self.total = 0
        for line in lines_of(self._path):
            self.total = line.place
            if row and row.place == line.place:
                if not change and row.checksum != line.checksum:
                    change = f"line {line.number} of {label(self._path)} has changed"
                row, kept, self.last_kept = next(spent, None), kept + 1, line.place
        return kept, change or (f"{label(self._path)} is shorter now" if row else "")

    def _ran_with_a_grant(self) -> bool:
        row = next(self._table.lines(self._key))
        return bool(self._permit.grant or (row.run_id and run_log.load(self._ledger, row.run_id).grant))

    def _discard_piped(self) -> None:
        """Drop the killed batches that read a pipe, since they cannot be continued."""
        for key in self._table.piped():
            with ExitStack() as held:
                if self._lock(key, held):
                    self._discard(key)

    def _discard(self, key: str) -> None:
        self._table.drop(key)
        with suppress(OSError):
            os.unlink(self._lock_path(key))

    def _lock(self, key: str, held: ExitStack) -> bool:
        try:
            held.enter_context(FileLock(self._lock_path(key), blocking=False, mode=0o600))
        except Timeout:
            return False
        return True

    def _lock_path(self, key: str) -> str:
        folder = self._ledger.path.with_name("runners")
        folder.mkdir(mode=0o700, exist_ok=True)
        return str(folder / f"batch-{key}.lock")


def _output(number: int, run: Run) -> str:
    return json.dumps({"line": number, **run.to_dict(), "run_id": run.id or None})
