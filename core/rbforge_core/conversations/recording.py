"""A host's side of a conversation: the gate before each call, and the record of what came of it."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import RBForgeError, error_text
from rbforge_core.base.private_calls import PrivateCalls
from rbforge_core.conversations.call_text import forged_name, main_argument, plain, result_text, stored_json
from rbforge_core.conversations.records import STOPPED, CallAlert, CallOutcome, ConversationState, HoldCause
from rbforge_core.ledger.conversations import ConversationTable
from rbforge_core.ledger.database import Database

if TYPE_CHECKING:
    from rbforge_core.strand.host import StanceHost
    from rbforge_core.strand.security import Passage

_MOST_CHARACTERS = 8000
_LONGEST_NAME = 200
_CALLS_BETWEEN_TRIMS = 20
_NOT_KEPT = "(not kept, because it is not known which arguments are private)"
# A call whose waiting process was killed stays held until someone looks at the queue.
_UNSUCCESSFUL = (CallOutcome.FAILED, CallOutcome.DENIED, CallOutcome.CANCELLED, CallOutcome.HELD)
_FAILURES = (RBForgeError, OSError)


class ConversationName(NamedTuple):
    conversation_id: str
    host: str
    title: str = ""
    parent_id: str | None = None
    goal_id: str | None = None


class GateAnswer(NamedTuple):
    number: int | None
    """The call's number, unless it could not be recorded."""
    refusal: str = ""
    """Why the call must not run, in words for the model."""


class ConversationLog:
    """Safe to share between threads. No method raises for a ledger that fails: `warn` is told instead."""

    def __init__(
        self, database: Callable[[], Database], name: ConversationName, warn: Callable[[str], None]
    ) -> None:
        self.conversation_id = name.conversation_id
        self._database = database
        self._name = name
        self._warn = warn
        self._private = PrivateCalls(lambda tool: ConversationTable(database()).schema_of(tool))
        self._masking = Lock()
        #: False after a call whose schema could not be read, since any text may then be private.
        self._knows_private = True
        self._had_ledger = False

    def gate(
        self,
        tool: str,
        arguments: object,
        *,
        key: str | None = None,
        step: int | None = None,
        is_wanted: Callable[[], bool] = lambda: True,
        longest_wait: Callable[[], float] | None = None,
    ) -> GateAnswer:
        """Every host calls this before a call. It records the call, and waits while that is held.

        `key` is the host's own id for the call. The call leaves the queue once `is_wanted` is false.
        `longest_wait` gives the seconds that are left, for a host with a deadline of its own.
        """
        try:
            database = self._database()
        except _FAILURES as error:
            if self._had_ledger:
                return self._deny_unchecked(None, error)
            # Where no ledger can be made, nobody can have paused anything.
            self._warn_unrecorded(error)
            return GateAnswer(None)
        self._had_ledger = True
        shown = self._masked_arguments(tool, arguments)
        number = self._add(tool, shown, key, step)
        try:
            table = ConversationTable(database)
            row = table.get(self.conversation_id) or table.get(self._name.parent_id or "")
            if not row or row.state == ConversationState.RUNNING:
                return GateAnswer(number)
            if row.state == ConversationState.STOPPED:
                self._deny(number, STOPPED)
                return GateAnswer(number, STOPPED)
            from rbforge_core.conversations.held import CallToHold, hold
            from rbforge_core.ledger import Ledger

            call = CallToHold(tool, shown, HoldCause.PAUSED, self.conversation_id, number)
            seconds = longest_wait() if longest_wait else None
            return GateAnswer(number, hold(Ledger(database.path), call, is_wanted, seconds))
        except _FAILURES as error:
            return self._deny_unchecked(number, error)

    def refuse(self, tool: str, arguments: object, key: str | None, reason: str) -> None:
        """Record a call that its host denies by a rule of its own."""
        self._deny(self._add(tool, self._masked_arguments(tool, arguments), key, None), reason)

    def number_of(self, tool: str, arguments: object, key: str | None) -> int | None:
        """For a host that reports a call by its `key`. A call that never passed the gate is recorded now."""
        shown = self._masked_arguments(tool, arguments)
        with self._warning_on_failure(), self._transaction() as table:
            row = table.call_with_key(key, self.conversation_id) if key else None
            # Some models use one id again and again.
            if row and row.tool == tool[:_LONGEST_NAME] and row.event is None:
                return row.number
        return self._add(tool, shown, key, None)

    def finish(
        self,
        number: int | None,
        result: object,
        *,
        failed: bool | None,
        seconds: float | None = None,
        ended_at: str | None = None,
        passage: "Passage | None" = None,
    ) -> None:
        """Record a call's result, and raise an alert if `passage` set off the security sense in it.

        Without `seconds`, its time is counted from the gate to `ended_at`, or to now.
        """
        kept = stored_json(self.mask(result_text(plain(result))), _MOST_CHARACTERS)
        outcome = CallOutcome.FAILED if failed else CallOutcome.OK
        with self._warning_on_failure(), self._transaction() as table:
            for call in table.calls(self.conversation_id, number, number) if number else ():
                # A denied call stays so, though its host reports the denial as a result.
                if call.outcome in (CallOutcome.RUNNING, CallOutcome.UNKNOWN):
                    took = _seconds_between(call.started_at, ended_at) if seconds is None else seconds
                    table.set_call(
                        self.conversation_id, call.number, outcome=outcome, seconds=took, result=kept
                    )
        if passage:
            self.raise_alert(passage, number)

    def has_failed(self, number: int | None) -> bool:
        """Whether that call is already recorded as failed, or as one that was not let through."""
        with self._warning_on_failure():
            table = ConversationTable(self._database())
            calls = table.calls(self.conversation_id, number, number) if number else []
            return any(call.outcome in _UNSUCCESSFUL for call in calls)
        return False

    def raise_alert(self, passage: "Passage", number: int | None = None) -> None:
        alert = CallAlert(self.mask(passage.text), passage.rule, passage.why, timestamp(), number).to_json()
        with self._warning_on_failure(), self._transaction() as table:
            table.set(self.conversation_id, alert=alert)
            if number:
                table.set_call(self.conversation_id, number, alert=alert)

    def note_turn(self, host: "StanceHost", numbers: Sequence[int | None], *, alerted: bool) -> None:
        """After `host.turn`. Unless a call has `alerted` already, text that set off the sense raises one."""
        if host.strand:
            self.note_event(host.strand, host.events, host.head, numbers)
        if host.passages and not alerted:
            self.raise_alert(host.passages[0])

    def note_event(self, strand: str, event: int, head: str | None, numbers: Sequence[int | None]) -> None:
        """Record a strand's new head, and that its event `event` was taken from the calls with `numbers`."""
        strand = os.path.realpath(strand)
        with self._warning_on_failure(), self._transaction() as table:
            before = table.get(self.conversation_id)
            assert before
            # After a strand is begun anew or exchanged, the old event numbers would name the wrong events.
            outdated = table.with_strand(strand) if event == 1 else []
            for one in outdated + ([before] if before.strand not in (None, strand) else []):
                table.set_calls(one.conversation_id, "event IS NOT NULL", [], {"event": None})
                table.set(one.conversation_id, strand=None, event=None, head=None)
            if before.strand != strand or event == 1 or event >= (before.event or 0):
                table.set(self.conversation_id, strand=strand, event=event, head=head)
            table.set(self.conversation_id, updated_at=timestamp())
            for number in filter(None, numbers):
                table.set_call(self.conversation_id, number, event=event)

    def begin_turn(self) -> None:
        """The agent was given a new prompt or was started again, so no earlier call is still running."""
        with self._warning_on_failure(), self._transaction() as table:
            table.set_calls(self.conversation_id, "outcome = 'running'", [], {"outcome": CallOutcome.UNKNOWN})

    def mask(self, value: Any) -> Any:
        """`value` without the private arguments of the calls so far."""
        with self._masking:
            return self._private.values.mask(value, keys=True) if self._knows_private else _NOT_KEPT

    def _add(self, tool: str, shown: Any, key: str | None, step: int | None) -> int | None:
        values = {
            "tool": tool[:_LONGEST_NAME],
            "main_argument": main_argument(shown),
            "arguments": stored_json(shown, _MOST_CHARACTERS),
            "host_key": key,
            "step": step,
        }
        try:
            with self._transaction() as table:
                number = table.add_call(self.conversation_id, timestamp(), values)
                if number % _CALLS_BETWEEN_TRIMS == 1:
                    from rbforge_core.ledger import retention

                    retention.keep_within_limit(self._database())
        except _FAILURES as error:
            self._warn_unrecorded(error)
            return None
        return number

    def _deny_unchecked(self, number: int | None, error: Exception) -> GateAnswer:
        refusal = f"the call was denied, since a person may have paused this agent: {error_text(error)}"
        self._warn(refusal)
        self._deny(number, refusal)
        return GateAnswer(number, refusal)

    def _deny(self, number: int | None, reason: str) -> None:
        if number:
            with self._warning_on_failure(), self._transaction() as table:
                table.set_call(
                    self.conversation_id, number, outcome=CallOutcome.DENIED, result=json.dumps(reason)
                )

    def _masked_arguments(self, tool: str, arguments: object) -> Any:
        entry = {"name": forged_name(tool), "arguments": plain(arguments)}
        with self._masking:
            try:
                masked = self._private.masked(entry)["arguments"]
                self._knows_private = True
                return masked
            except (*_FAILURES, RecursionError):
                self._knows_private = False
                return _NOT_KEPT

    @contextmanager
    def _transaction(self) -> Iterator[ConversationTable]:
        """The table that it gives has this conversation in it, and its parent."""
        database, name, now = self._database(), self._name, timestamp()
        table = ConversationTable(database)
        with database.transaction():
            if not table.get(name.conversation_id):
                if name.parent_id and not table.get(name.parent_id):
                    table.add(conversation_id=name.parent_id, host=name.host, started_at=now, updated_at=now)
                titled = name._replace(title=main_argument(name.title))
                table.add(**titled._asdict(), started_at=now, updated_at=now)
            yield table

    @contextmanager
    def _warning_on_failure(self) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            self._warn_unrecorded(error)

    def _warn_unrecorded(self, error: Exception) -> None:
        self._warn(f"the conversation is not being recorded: {error_text(error)}")


def id_for_strand(host: str, strand: str) -> str:
    """The id of a conversation that is known by its strand, so that a later process gets the same one."""
    import hashlib

    stem = re.sub(r"[^A-Za-z0-9-]", "_", os.path.basename(strand).removesuffix(".strand"))[:24]
    return f"{host}-{stem}-{hashlib.sha256(os.fsencode(strand)).hexdigest()[:8]}"


def _seconds_between(start: str, end: str | None) -> float:
    with suppress(ValueError, TypeError):
        return max(0, (datetime.fromisoformat(end or "") - datetime.fromisoformat(start)).total_seconds())
    return _seconds_between(start, timestamp())
