"""What the pane reads from the ledger: calls in full, a search of them, and a strand's known head."""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rbforge_core.agent.strand_heads import known_head
from rbforge_core.base.errors import NotFoundError, RBForgeError
from rbforge_core.conversations.records import CallSummary, Conversation
from rbforge_core.strand.monitor import StrandReader
from rbforge_core.workspace import Workspace
from rbforge_screens.strand.snapshot import CallPage

_MOST_PAGES = 20
_SLICE = 200


def call_pages(workspace: Workspace, calls: Sequence[CallSummary]) -> list[CallPage]:
    """The ledger's limit may drop a call or its run at any moment, and then it is left out."""
    pages = []
    for call in calls[:_MOST_PAGES]:
        run = None
        with suppress(NotFoundError):
            run = workspace.past_run(call.run_id) if call.run_id else None
        with suppress(NotFoundError):
            pages.append(CallPage(workspace.conversations.call(call.conversation_id, call.number), run))
    return pages


def alerted_call(workspace: Workspace, conversation: Conversation | None) -> CallSummary | None:
    if not (conversation and conversation.alert and (number := conversation.alert.call)):
        return None
    return next(iter(workspace.conversations.calls(conversation.conversation_id, number, number)), None)


class CallSearch:
    """The filter, run over a conversation a slice at a time. A call that changes is looked at again."""

    def __init__(self, workspace: Workspace, text: str) -> None:
        self.text = text
        self.numbers: list[int] = []
        self._workspace = workspace
        self._revision = 0

    def finished(self, conversation: Conversation) -> bool:
        return self._revision >= conversation.revision

    def work(self, conversation: Conversation) -> bool:
        """False if there is nothing to do for now."""
        del self.numbers[: bisect_left(self.numbers, conversation.first_call)]
        if self.finished(conversation):
            return False
        calls = self._workspace.conversations.changed_calls(
            conversation.conversation_id, self._revision, _SLICE
        )
        words = self.text.casefold().split()
        for call in calls:
            text = f"#{call.trace_step} {call} {'alert' if call.alert else ''}".casefold()
            at = bisect_left(self.numbers, call.number)
            was_found = self.numbers[at : at + 1] == [call.number]
            self.numbers[at : at + was_found] = [call.number] if all(word in text for word in words) else []
        self._revision = calls[-1].revision if calls else conversation.revision
        return True


class StrandInLedger:
    """Whose strand this is, and whether it still has the last line that the ledger saw written.

    A strand that was cut short replays without a fault, so only the ledger can tell.
    """

    def __init__(self, workspace: Workspace, reader: StrandReader) -> None:
        self.writers: Sequence[Conversation] = ()
        self.lacks_head = False
        self.problem = ""
        """Why the ledger cannot be read. The strand itself still can."""
        self._workspace, self._reader = workspace, reader
        self._head: str | None = None
        self._checked_head: str | None = None
        self._searched_ledgers = False

    @property
    def conversation(self) -> Conversation | None:
        """Subagents write to their parent's strand."""
        return min(self.writers, key=lambda one: bool(one.parent_id), default=None)

    def poll(self) -> bool:
        """Call this before the reader's poll: a host writes the line first, and the ledger after it."""
        before = (self.writers, self.problem)
        try:
            self._read(self._reader.path)
            self.problem = ""
        except (RBForgeError, OSError) as error:
            self.problem = str(error)
        return before != (self.writers, self.problem)

    def check_head(self, *, file_replaced: bool) -> None:
        if self._head and (file_replaced or self._head != self._checked_head):
            self._checked_head, self.lacks_head = self._head, not self._reader.has_line(self._head)

    def _read(self, path: Path) -> None:
        self.writers = self._workspace.conversations.of_strand(path)
        if self.writers:
            self._head = self.writers[0].head
        elif not self._searched_ledgers:
            # A goal of an earlier release has no conversation, and a strand may be another workspace's.
            self._head, self._searched_ledgers = known_head(path, self._workspace.path), True
