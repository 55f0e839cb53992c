"""An outside agent's conversation as a trace. Each of its calls is a step."""

from collections.abc import Iterator

from rbforge_core.agent.payloads import OutputAlert, read_as
from rbforge_core.base.errors import NotFoundError
from rbforge_core.conversations.records import CallOutcome, CallSummary, Conversation, ConversationState
from rbforge_core.conversations.watching import Conversations
from rbforge_core.debugger import Point
from rbforge_core.traces import marks
from rbforge_core.traces.records import TraceRecord
from rbforge_core.traces.steps import StepCall, TraceStep, bad_step
from rbforge_core.traces.trace import Trace, TraceOverview

_SLICE = 200
_MARKS = {CallOutcome.FAILED: marks.EXECUTE | marks.FAILED, CallOutcome.DENIED: marks.BLOCKED}
_SUCCEEDED = {CallOutcome.OK: True, CallOutcome.FAILED: False}


def conversation_overview(conversation: Conversation) -> TraceOverview:
    # No host reports that its agent has gone, so one that nobody steers is only known to be open.
    is_steered = conversation.state != ConversationState.RUNNING
    return TraceOverview(
        target=conversation.conversation_id,
        source="conversation",
        title=conversation.name,
        state=conversation.state.value if is_steered else "open",
        steps=conversation.calls,
        updated_at=conversation.updated_at,
    )


class ConversationTrace(Trace):
    """`work` reads the calls that have changed since it last looked, for their marks."""

    def __init__(self, conversations: Conversations, conversation_id: str) -> None:
        super().__init__()
        self._conversations = conversations
        self._conversation = conversations.get(conversation_id)
        self._id = self._conversation.conversation_id
        self._revision = self._marked = 0
        self._extend()

    @property
    def progress(self) -> float:
        return min(1, (self._revision + 1) / (self._conversation.revision + 1))

    @property
    def marked(self) -> int:
        return self._marked

    def poll(self) -> bool:
        before, self._conversation = self._conversation, self._conversations.get(self._id)
        if dropped := self._conversation.first_call - before.first_call:
            del self.marks[:dropped]
            self._marked = max(0, self._marked - dropped)
            self.generation += 1
            self._touch(0)
        self._extend()
        return before != self._conversation

    def work(self) -> bool:
        newest = self._conversation.revision
        if self._revision >= newest:
            return False
        changed = self._conversations.changed_calls(self._id, self._revision, _SLICE)
        for call in changed:
            if (row := self.row_of(call.number)) is not None:
                self.marks[row] = _mark(call)
                self._touch(row)
        # A call that was added since the last poll has no row yet, so it must be read again.
        self._revision = min(changed[-1].revision, newest) if changed else newest
        if self._revision == newest:
            self._marked = len(self)
        return True

    def overview(self) -> TraceOverview:
        return conversation_overview(self._conversation)

    def step(self, row: int) -> TraceStep:
        number = self._conversation.first_call + row
        try:
            call, arguments, result = self._conversations.call(self._id, number)
        except NotFoundError as error:
            return bad_step(None, str(error))
        made = StepCall(
            name=call.tool,
            arguments=arguments,
            ok=_SUCCEEDED.get(call.outcome),
            output=result if result is None or isinstance(result, dict) else {"result": result},
            duration_ms=None if call.seconds is None else 1000 * call.seconds,
            alert=read_as(OutputAlert, call.alert._asdict()) if call.alert else None,
        )
        return TraceStep(
            "call",
            number,
            mark=_mark(call),
            conversation=self._id,
            at=call.started_at,
            calls=(made,),
            call=call,
        )

    def row_of(self, number: int) -> int | None:
        row = number - self._conversation.first_call
        return row if 0 <= row < len(self) else None

    # The host keeps its model's replies to itself, so there are no verdicts to replay and no reward.

    def row_before(self, row: int) -> int | None:
        return None

    def conversation_of(self, row: int) -> str | None:
        return None

    def records(self, conversation: str) -> Iterator[TraceRecord]:
        return iter(())

    def points(self, conversation: str) -> list[Point]:
        return []

    def _extend(self) -> None:
        if (added := len(self._conversation.numbers) - len(self)) > 0:
            self._touch(len(self))
            self.marks.extend(bytes([marks.EXECUTE]) * added)


def _mark(call: CallSummary) -> int:
    return _MARKS.get(call.outcome, marks.EXECUTE) | (marks.ALERT if call.alert else 0)
