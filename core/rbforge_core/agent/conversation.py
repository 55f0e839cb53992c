"""A goal as a conversation, so that it is watched and steered like any other agent."""

from collections.abc import Callable

from rbforge_core.agent.events import Event
from rbforge_core.agent.interfaces import Warn
from rbforge_core.agent.payloads import OutputPayload, StancePayload, StartPayload
from rbforge_core.conversations.recording import ConversationLog, ConversationName, GateAnswer
from rbforge_core.guardrails import ToolCall
from rbforge_core.ledger import Ledger
from rbforge_core.strand.security import Passage


class GoalConversation:
    """It lives where the ledger is, also when the goal runs on a worker."""

    def __init__(self, ledger: Ledger, goal_id: str, warn: Warn) -> None:
        name = ConversationName(goal_id, "rbforge agent", goal_id=goal_id)
        self._log = ConversationLog(lambda: ledger.db, name, warn)
        self._table = ledger.conversations
        self._numbers: dict[str | None, int | None] = {}

    def gate(self, call: ToolCall, step: int, is_wanted: Callable[[], bool]) -> GateAnswer:
        answer = self._log.gate(call.tool, call.args, step=step, is_wanted=is_wanted)
        self._numbers[call.id] = answer.number
        return answer

    def observe(self, event: Event) -> None:
        match event.data:
            case StartPayload():
                self._log.begin_turn()
            case StancePayload(strand=str(strand), event=int(number), head=head):
                # From the ledger, since an earlier run of the goal may have made these calls.
                read = self._table.numbers_of_step(event.goal_id, event.iteration - 1)
                self._log.note_event(strand, number, head, read)
            case OutputPayload(alert=alert) as answer if not answer.interrupted:
                self._log.finish(
                    self._numbers.pop(answer.tool_call_id, None),
                    answer.output,
                    failed=answer.failed,
                    seconds=(answer.duration_ms or 0) / 1000,
                    passage=Passage(alert.text, alert.rule, alert.why) if alert else None,
                )
