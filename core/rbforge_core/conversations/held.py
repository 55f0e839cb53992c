"""The queue of held calls. A decision reaches only the process that waits for it, and only once."""

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from rbforge_core.base.clock import timestamp
from rbforge_core.base.data import Json
from rbforge_core.base.errors import NotFoundError, RefusedError
from rbforge_core.base.limits import Limit
from rbforge_core.base.state import user_name
from rbforge_core.conversations.alerts import standing_alert
from rbforge_core.conversations.call_text import stored_json
from rbforge_core.conversations.records import STOPPED, CallOutcome, ConversationState, HoldCause, HoldStatus
from rbforge_core.ledger import Ledger
from rbforge_core.ledger.held_calls import HeldRow, HeldStanding
from rbforge_core.sandbox.records import PathChange, RecordedRequest

_CANCELLED = "the call was cancelled while it waited for a person"
_POLL_SECONDS = 0.04
# Far more than is kept of other calls, because a person decides by reading these.
_MOST_CHARACTERS = 1_000_000
_LONGEST_WAIT = 10**9
_OUTCOMES = {
    HoldStatus.ALLOWED: CallOutcome.RUNNING,
    HoldStatus.DENIED: CallOutcome.DENIED,
    HoldStatus.EXPIRED: CallOutcome.DENIED,
    HoldStatus.CANCELLED: CallOutcome.CANCELLED,
}


@dataclass(frozen=True)
class CallToHold:
    """What a person is asked about. It is stored as it is, so mask its private values first."""

    tool: str
    arguments: Any
    cause: HoldCause
    conversation_id: str | None = None
    number: int | None = None
    """The call's number in that conversation."""
    run_id: int | None = None
    """The rehearsal that gave `changes`, or the run that wants to send `request`."""
    changes: Sequence[PathChange] = ()
    request: RecordedRequest | None = None


@dataclass(frozen=True, kw_only=True)
class HeldCall(CallToHold):
    call_id: str
    held_at: str
    deadline: str
    status: HoldStatus
    reason: str
    who: str | None
    decided_at: str | None

    @classmethod
    def from_row(cls, row: HeldRow) -> "HeldCall":
        parsed = {
            "arguments": json.loads(row.arguments),
            "cause": HoldCause(row.cause),
            "changes": [PathChange(**change) for change in json.loads(row.changes)],
            "request": RecordedRequest.from_dict(json.loads(row.request)) if row.request else None,
            "status": HoldStatus(row.status),
        }
        return cls(**row._asdict() | parsed)

    def to_dict(self) -> Json:
        return {"call_id": self.call_id} | asdict(self)


class HeldCalls:
    """A person's side of the queue. Never offer this to an agent."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def ids(self) -> list[str]:
        """Of the calls that wait, oldest first. Cheap enough to poll, and it notices a waiter's death."""
        from rbforge_core.sandbox import replacement

        # A waiter may also have died while it applied an allowed call.
        replacement.recover()
        return [held.call_id for held in still_waiting(self._ledger)]

    def waiting(self) -> list[HeldCall]:
        rows = map(self._ledger.held_calls.get, self.ids())
        return [HeldCall.from_row(row) for row in rows if row and row.status == HoldStatus.WAITING]

    def get(self, call_id: str) -> HeldCall:
        """Whether or not it still waits."""
        if row := self._ledger.held_calls.get(call_id):
            return HeldCall.from_row(row)
        raise NotFoundError(f"no held call has the id {call_id!r}; `rbforge review calls` lists them")

    def allow(self, call_id: str) -> HeldCall:
        return self._decide(call_id, HoldStatus.ALLOWED, "")

    def deny(self, call_id: str, reason: str = "") -> HeldCall:
        """The model is told the reason."""
        told = (
            f"a person denied this call: {reason.strip()}" if reason.strip() else "a person denied this call"
        )
        return self._decide(call_id, HoldStatus.DENIED, told)

    def _decide(self, call_id: str, status: HoldStatus, reason: str) -> HeldCall:
        with self._ledger.db.transaction(durable=True):
            still_waiting(self._ledger)
            decided = settle(self._ledger, call_id, status, reason, user_name())
            held = self.get(call_id)
        if not decided:
            by = f" by {held.who}" if held.who else ""
            raise RefusedError(
                f"the call {call_id} no longer waits: it was already {held.status}{by}; "
                "`rbforge review calls` lists those that do"
            )
        return held


def hold(
    ledger: Ledger,
    call: CallToHold,
    is_wanted: Callable[[], bool] = lambda: True,
    seconds: float | None = None,
) -> str:
    """Wait for a person. Returns "" if the call may go on, and otherwise why not, in words for the model.

    `is_wanted` is asked many times a second; once it is false, the call leaves the queue. `seconds` can
    shorten `Limit.ASK_SECONDS`.
    """
    wait = min(Limit.ASK_SECONDS.get(), _LONGEST_WAIT if seconds is None else seconds)
    call_id, give_up_at = os.urandom(5).hex(), time.monotonic() + wait
    with _waiter_lock(ledger, call_id):
        _enqueue(ledger, call_id, call, wait)
        try:
            while (held := ledger.held_calls.standing(call_id)) and held.status == HoldStatus.WAITING:
                if not is_wanted():
                    return _CANCELLED
                if time.monotonic() >= give_up_at:
                    unanswered = f"this call was denied because nobody allowed it within {wait:.0f} seconds"
                    settle(ledger, call_id, HoldStatus.EXPIRED, unanswered)
                else:
                    time.sleep(_POLL_SECONDS)
        finally:
            settle(ledger, call_id, HoldStatus.CANCELLED, _CANCELLED)
    if not held:
        return "the call was erased while it waited for a person"
    if held.status != HoldStatus.ALLOWED:
        return held.reason
    return "" if is_wanted() else _CANCELLED


def settle(ledger: Ledger, call_id: str, status: HoldStatus, reason: str, who: str | None = None) -> bool:
    """The only way out of the queue. False if the call has left it already."""
    with ledger.db.transaction():
        held = ledger.held_calls.standing(call_id)
        if not held or held.status != HoldStatus.WAITING:
            return False
        ledger.held_calls.set(call_id, status=status, reason=reason, who=who, decided_at=timestamp())
        if held.conversation_id and held.number:
            # A tool whose request was denied goes on running.
            goes_on = status == HoldStatus.ALLOWED or held.cause == HoldCause.REQUEST
            ledger.conversations.set_call(
                held.conversation_id,
                held.number,
                outcome=CallOutcome.RUNNING if goes_on else _OUTCOMES[status],
                result=None if goes_on else json.dumps(reason),
            )
            if goes_on and held.cause == HoldCause.PAUSED:
                # So that its time does not include the wait.
                ledger.conversations.set_call(held.conversation_id, held.number, started_at=timestamp())
    return True


def follow_steering(ledger: Ledger, who: str | None = None) -> None:
    """Deny the held calls of stopped conversations, and let those go on that nothing holds any more."""
    for held in still_waiting(ledger):
        if not (conversation := ledger.conversations.get(held.conversation_id or "")):
            continue
        has_alert = standing_alert(ledger, conversation.conversation_id)
        is_released = held.cause == HoldCause.PAUSED or (held.cause == HoldCause.ALERT and not has_alert)
        if conversation.state == ConversationState.STOPPED:
            settle(ledger, held.call_id, HoldStatus.DENIED, STOPPED, who)
        elif conversation.state == ConversationState.RUNNING and is_released:
            settle(ledger, held.call_id, HoldStatus.ALLOWED, "", who)


def still_waiting(ledger: Ledger) -> list[HeldStanding]:
    """The queue, after cancelling the calls whose process has died."""
    if not ledger.held_calls.waiting():
        return []
    # Testing a lock takes it for a moment. The transaction keeps others from mistaking us for its waiter.
    with ledger.db.transaction():
        for held in ledger.held_calls.waiting():
            with _waiter_lock(ledger, held.call_id) as was_free:
                if was_free:
                    settle(ledger, held.call_id, HoldStatus.CANCELLED, _CANCELLED)
        return ledger.held_calls.waiting()


def _enqueue(ledger: Ledger, call_id: str, call: CallToHold, wait: float) -> None:
    now = datetime.now(UTC)
    with ledger.db.transaction():
        ledger.held_calls.add(
            call_id=call_id,
            tool=call.tool,
            arguments=stored_json(call.arguments, _MOST_CHARACTERS),
            cause=call.cause,
            conversation_id=call.conversation_id,
            number=call.number,
            run_id=call.run_id,
            changes=json.dumps([asdict(change) for change in call.changes]),
            request=json.dumps(asdict(call.request)) if call.request else None,
            held_at=timestamp(now),
            deadline=timestamp(now + timedelta(seconds=wait)),
        )
        if call.conversation_id and call.number:
            ledger.conversations.set_call(call.conversation_id, call.number, outcome=CallOutcome.HELD)
        # A person may have resumed or stopped the conversation since the caller looked.
        follow_steering(ledger)


@contextmanager
def _waiter_lock(ledger: Ledger, call_id: str) -> Iterator[bool]:
    with try_lock(ledger.path.with_name("waiters") / f"{call_id}.lock") as taken:
        yield taken


@contextmanager
def try_lock(path: Path) -> Iterator[bool]:
    """Hold a lock, if it is free, that the system releases when this process dies."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(mode=0o700, exist_ok=True)
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(path, blocking=False, mode=0o600, thread_local=False))
        except Timeout:
            taken = False
        else:
            taken = True
            held.callback(_remove, path)
        yield taken


def _remove(path: Path) -> None:
    # Windows cannot remove a file that is open.
    with suppress(OSError):
        path.unlink()
