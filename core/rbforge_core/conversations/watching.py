"""A person's side of conversations: reading them a page at a time, and steering them."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Sequence

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError, NotFoundError, RefusedError
from rbforge_core.base.files import StrPath
from rbforge_core.base.state import user_name
from rbforge_core.conversations.alerts import alert_source, standing_alert
from rbforge_core.conversations.held import follow_steering, still_waiting
from rbforge_core.conversations.records import (
    CallAlert,
    CallDetail,
    CallOutcome,
    CallSummary,
    Conversation,
    ConversationState,
)
from rbforge_core.ledger import Ledger
from rbforge_core.ledger.conversations import CallRow, ConversationRow

_SHORTEST_PREFIX = 4


class Conversations:
    """Never offer this to an agent."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._table = ledger.conversations

    def recent(self, limit: int | None = 200) -> list[Conversation]:
        """The one that was active last comes first."""
        still_waiting(self._ledger)
        return self._described(self._table.recent(limit))

    def get(self, conversation_id: str) -> Conversation:
        """By its id, or by a start of it that no other has."""
        return self._described([self._find(conversation_id)])[0]

    def with_alerts(self) -> list[Conversation]:
        """Those with an alert that nobody has dismissed, the latest alert first."""
        return self._described(self._table.with_alerts())

    def standing_alert(self, conversation_id: str) -> CallAlert | None:
        """The alert that holds its calls. It may have been raised in another conversation."""
        return standing_alert(self._ledger, conversation_id)

    def of_strand(self, strand: StrPath) -> list[Conversation]:
        """Those that write to this strand, the one that wrote last first. Subagents share their parent's."""
        return self._described(self._table.with_strand(os.path.realpath(strand)))

    def calls(self, conversation_id: str, first: int, last: int) -> list[CallSummary]:
        """The calls numbered from `first` to `last`."""
        return [_summary(row) for row in self._table.calls(conversation_id, first, last)]

    def changed_calls(self, conversation_id: str, revision: int, limit: int = 1000) -> list[CallSummary]:
        """About `limit` of the calls added or changed after `revision`. Go on from the last one's."""
        return [_summary(row) for row in self._table.changed_calls(conversation_id, revision, limit)]

    def calls_behind(self, strand: StrPath, first: int, last: int) -> dict[int, list[CallSummary]]:
        """For each event from `first` to `last`, the calls whose results it was taken from."""
        found = defaultdict(list)
        for row in self._table.calls_behind(os.path.realpath(strand), first, last):
            found[row.event or 0].append(_summary(row))
        return dict(found)

    def alerted_calls(self, conversation_id: str) -> list[CallSummary]:
        """Every call that raised an alert, dismissed or not."""
        return [_summary(row) for row in self._table.alerted_calls(conversation_id)]

    def call_of_run(self, run_id: int) -> CallSummary | None:
        row = self._table.call_of_run(run_id)
        return _summary(row) if row else None

    def call(self, conversation_id: str, number: int) -> CallDetail:
        summaries = self.calls(conversation_id, number, number)
        values = self._table.call_values(conversation_id, number)
        if not (summaries and values):
            raise NotFoundError(f"the conversation {conversation_id} has no call {number}")
        return CallDetail(summaries[0], json.loads(values.arguments), json.loads(values.result or "null"))

    def pause(self, conversation_id: str) -> Conversation:
        """Hold each of its calls from now on, and those of its subagents."""
        return self._steer(conversation_id, ConversationState.PAUSED)

    def stop(self, conversation_id: str) -> Conversation:
        """Deny its held calls and all later ones. A call that is running already goes on."""
        return self._steer(conversation_id, ConversationState.STOPPED)

    def resume(self, conversation_id: str) -> Conversation:
        """The calls that were held only because of the pause go on."""
        return self._steer(conversation_id, ConversationState.RUNNING)

    def dismiss(self, conversation_id: str) -> Conversation:
        """Dismiss its alert and its subagents'. The calls that were held only because of those go on."""
        with self._ledger.db.transaction(durable=True):
            found = self._find(conversation_id).conversation_id
            own = [one for one in self._table.family(found) if found in (one.conversation_id, one.parent_id)]
            if not any(one.alert for one in own) and (source := alert_source(self._ledger, found)):
                raise RefusedError(
                    f"the alert that holds its calls was raised in {source.conversation_id}; "
                    f"run `rbforge conversations dismiss {source.conversation_id}`"
                )
            for one in own:
                self._table.set(one.conversation_id, alert=None)
            follow_steering(self._ledger, user_name())
        return self.get(found)

    def _steer(self, conversation_id: str, state: ConversationState) -> Conversation:
        with self._ledger.db.transaction(durable=True):
            found = self._find(conversation_id).conversation_id
            self._table.set(found, state=state)
            steered = self._find(found)
            if steered.state != state:
                raise RefusedError(
                    f"this subagent is {steered.state} because its parent is; "
                    f"run `rbforge conversations resume {steered.parent_id}`"
                )
            follow_steering(self._ledger, user_name())
        return self.get(found)

    def _find(self, conversation_id: str) -> ConversationRow:
        if row := self._table.get(conversation_id):
            return row
        rows = self._table.starting_with(conversation_id) if len(conversation_id) >= _SHORTEST_PREFIX else []
        # A subagent's id starts with its parent's.
        ids = {row.conversation_id for row in rows}
        rows = [row for row in rows if row.parent_id not in ids]
        if len(rows) > 1:
            raise InputError(f"{len(rows)} conversations have an id that starts with {conversation_id!r}")
        if not rows:
            raise NotFoundError(
                f"no conversation has the id {conversation_id!r}; `rbforge conversations list` lists them"
            )
        return rows[0]

    def _described(self, rows: Sequence[ConversationRow]) -> list[Conversation]:
        held = Counter(one.conversation_id for one in self._ledger.held_calls.waiting())
        described = []
        for row in rows:
            more: Json = {
                "state": ConversationState(row.state),
                "alert": CallAlert.from_json(row.alert),
                "last_call": next(iter(self.calls(row.conversation_id, row.calls, row.calls)), None),
                "held": held[row.conversation_id],
            }
            described.append(Conversation(**row._asdict() | more))
        return described


def _summary(row: CallRow) -> CallSummary:
    parsed: Json = {"outcome": CallOutcome(row.outcome), "alert": CallAlert.from_json(row.alert)}
    return CallSummary(**row._asdict() | parsed)
