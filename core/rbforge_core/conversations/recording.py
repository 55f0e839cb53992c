"""A host's side of a conversation: the gate before each call, and the record of what came of it."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import RBForgeError, error_text
from rbforge_core.conversations.call_text import main_argument, plain, stored_json
from rbforge_core.conversations.records import STOPPED, CallAlert, CallOutcome, ConversationState, HoldCause
from rbforge_core.ledger import Ledger, retention

if TYPE_CHECKING:
    from rbforge_core.guardrails.private_calls import PrivateCalls
    from rbforge_core.strand.security import Passage

_MOST_CHARACTERS = 8000
_LONGEST_NAME = 200
_CALLS_BETWEEN_TRIMS = 20
_OPEN = (CallOutcome.RUNNING, CallOutcome.UNKNOWN)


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
        self, ledger: Ledger, name: ConversationName, private: "PrivateCalls", warn: Callable[[str], None]
    ) -> None:
        self.conversation_id = name.conversation_id
        self._ledger = ledger
        self._table = ledger.conversations
        self._name = name
        self._private = private
        self._masking = Lock()
        self._warn = warn

    def gate(
        self,
        tool: str,
        arguments: object,
        *,
        key: str | None = None,
        step: int | None = None,
        is_wanted: Callable[[], bool] = lambda: True,
        seconds: float | None = None,
    ) -> GateAnswer:
        """Every host calls this before a call. It records the call, and waits while that is held.

        `key` is the host's own id for the call. See `held.hold` for `is_wanted` and `seconds`.
        """
        shown = self._masked_arguments(tool, arguments)
        number = self._add(tool, shown, key, step)
        try:
            state = self._state()
            if state == ConversationState.RUNNING:
                return GateAnswer(number)
            if state == ConversationState.STOPPED:
                self._set(number, outcome=CallOutcome.DENIED, result=json.dumps(STOPPED))
                return GateAnswer(number, STOPPED)
            from rbforge_core.conversations.held import CallToHold, hold

            call = CallToHold(tool, shown, HoldCause.PAUSED, self.conversation_id, number)
            return GateAnswer(number, hold(self._ledger, call, is_wanted, seconds))
        except (RBForgeError, OSError) as error:
            refusal = f"the call was denied, since a person may have paused this agent: {error_text(error)}"
            self._warn(refusal)
            return GateAnswer(number, refusal)

    def number_of(self, tool: str, arguments: object, key: str | None) -> int | None:
        """For a host that reports a call by its `key`. A call that never passed the gate is recorded now."""
        shown = self._masked_arguments(tool, arguments)
        with self._recording():
            row = self._table.call_with_key(key, self.conversation_id) if key else None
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
        passage: "Passage | None" = None,
    ) -> None:
        """Record a call's result, and raise an alert if `passage` set off the security sense in it."""
        outcome = CallOutcome.FAILED if failed else CallOutcome.OK
        kept = stored_json(self._masked(plain(result)), _MOST_CHARACTERS)
        values = {"outcome": outcome, "seconds": seconds, "result": kept}
        if number:
            with self._recording():
                # A denied call stays so, though its host reports the denial as a result.
                self._table.set_calls(
                    self.conversation_id, "number = ? AND outcome IN (?, ?)", [number, *_OPEN], values
                )
        if passage:
            self.raise_alert(passage, number)

    def raise_alert(self, passage: "Passage", number: int | None = None) -> None:
        alert = CallAlert(
            self._masked(passage.text), passage.rule, passage.why, timestamp(), number
        ).to_json()
        with self._recording():
            self._ensure()
            self._table.set(self.conversation_id, alert=alert)
            self._set(number, alert=alert)

    def note_event(self, strand: str, event: int, head: str | None, numbers: list[int | None]) -> None:
        """Record a strand's new head, and that its event `event` was taken from the calls with `numbers`."""
        strand = os.path.realpath(strand)
        with self._recording():
            self._ensure()
            before = self._table.get(self.conversation_id)
            assert before
            is_new = before.strand != strand or event == 1
            if is_new and before.strand:
                # Their event numbers would now name the wrong events.
                self._table.set_calls(self.conversation_id, "event IS NOT NULL", [], {"event": None})
            if is_new or event >= (before.event or 0):
                self._table.set(self.conversation_id, strand=strand, event=event, head=head)
            self._table.set(self.conversation_id, updated_at=timestamp())
            for number in numbers:
                self._set(number, event=event)

    def begin_turn(self) -> None:
        """The agent was given a new prompt or was started again, so no earlier call is still running."""
        with self._recording():
            self._ensure()
            values = {"outcome": CallOutcome.UNKNOWN}
            self._table.set_calls(self.conversation_id, "outcome = 'running'", [], values)

    def _state(self) -> ConversationState:
        row = self._table.get(self.conversation_id) or self._table.get(self._name.parent_id or "")
        return ConversationState(row.state) if row else ConversationState.RUNNING

    def _add(self, tool: str, shown: Any, key: str | None, step: int | None) -> int | None:
        values = {
            "tool": tool[:_LONGEST_NAME],
            "main_argument": main_argument(shown),
            "arguments": stored_json(shown, _MOST_CHARACTERS),
            "host_key": key,
            "step": step,
        }
        try:
            with self._ledger.db.transaction():
                self._ensure()
                number = self._table.add_call(self.conversation_id, timestamp(), values)
                if number % _CALLS_BETWEEN_TRIMS == 1:
                    retention.keep_within_limit(self._ledger.db)
        except (RBForgeError, OSError) as error:
            self._warn_unrecorded(error)
            return None
        return number

    def _set(self, number: int | None, **values: object) -> None:
        if number:
            self._table.set_call(self.conversation_id, number, **values)

    def _ensure(self) -> None:
        name, now = self._name, timestamp()
        title = main_argument(self._masked(name.title))
        if name.parent_id and not self._table.get(name.parent_id):
            self._table.add(conversation_id=name.parent_id, host=name.host, started_at=now, updated_at=now)
        if not (row := self._table.get(name.conversation_id)):
            self._table.add(**name._asdict() | {"title": title}, started_at=now, updated_at=now)
        elif title and not row.title:
            self._table.set(name.conversation_id, title=title)

    def _masked_arguments(self, tool: str, arguments: object) -> Any:
        with self._masking:
            try:
                return self._private.masked({"name": tool, "arguments": plain(arguments)})["arguments"]
            except (RBForgeError, OSError, RecursionError):
                return "(not kept, because it is not known which of them are private)"

    def _masked(self, value: Any) -> Any:
        with self._masking:
            return self._private.values.mask(value, keys=True)

    @contextmanager
    def _recording(self) -> Iterator[None]:
        try:
            with self._ledger.db.transaction():
                yield
        except (RBForgeError, OSError) as error:
            self._warn_unrecorded(error)

    def _warn_unrecorded(self, error: Exception) -> None:
        self._warn(f"the conversation is not being recorded: {error_text(error)}")
