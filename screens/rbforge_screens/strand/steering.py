"""Pausing, resuming and stopping an agent, dismissing its alert, and answering its held calls."""

from collections.abc import Callable, Sequence

from rbforge_core.conversations.held import HeldCall
from rbforge_core.conversations.records import Conversation, ConversationState, HoldCause, HoldStatus
from rbforge_core.conversations.watching import Conversations
from rbforge_screens.common.dialogs import Confirm
from rbforge_screens.common.pane import Pane
from rbforge_screens.review.held_calls import HeldCallSheet
from rbforge_screens.review.held_page import HeldPage, read_held
from rbforge_widgets.lines import line
from rbforge_widgets.text import counted, styled

STEERING_VERBS = ("pause", "resume", "stop", "dismiss")
_Steer = Callable[[Conversations, str], Conversation]


def why_not_steer(verb: str, conversation: Conversation | None) -> str | None:
    if not conversation:
        return "this strand's writer does not ask the workbench before its calls"
    if verb == "dismiss":
        return None if conversation.alert else "this agent has no alert"
    wanted = {"pause": ConversationState.PAUSED, "stop": ConversationState.STOPPED}
    if conversation.state == wanted.get(verb, ConversationState.RUNNING):
        return (
            "it is neither paused nor stopped" if verb == "resume" else f"it is {conversation.state} already"
        )
    return None


class SteeringControls:
    """A key that would let held calls go on shows them first, and asks."""

    def __init__(self, pane: Pane, changed: Callable[[], object]) -> None:
        self.busy = False
        """Whether a change is still being made, so that the next key would act on the old state."""
        self._pane, self._changed = pane, changed
        self._sheet: HeldCallSheet | None = None
        self._pages: Sequence[HeldPage] = ()

    def pause(self, conversation: Conversation) -> None:
        self._steer(Conversations.pause, conversation, "Paused. Each call now waits for you.")

    def stop(self, conversation: Conversation) -> None:
        self._steer(Conversations.stop, conversation, "Stopped. A call that is running already goes on.")

    def resume(self, conversation: Conversation) -> None:
        def is_released(call: HeldCall) -> bool:
            # A subagent's id starts with its parent's.
            own = (call.conversation_id or "").startswith(conversation.conversation_id)
            return own and call.cause == HoldCause.PAUSED

        self._release(Conversations.resume, conversation, is_released, "Resume this agent?", "Resumed.")

    def dismiss(self, conversation: Conversation) -> None:
        self._release(
            Conversations.dismiss,
            conversation,
            # An alert also holds the calls of an MCP server that this agent may be using.
            lambda call: call.cause == HoldCause.ALERT,
            "Dismiss this alert?",
            "The alert is dismissed.",
        )

    def answer_held(self, conversation: Conversation | None) -> None:
        """Open Review's sheet, on this agent's oldest call if it has one."""

        def decided(call: HeldCall) -> None:
            allowed = call.status == HoldStatus.ALLOWED
            self._pane.say(f"{'Allowed' if allowed else 'Denied'} the call of {call.tool}.")

        def show(pages: list[HeldPage]) -> None:
            own = conversation.conversation_id if conversation else None
            self._pages = sorted(pages, key=lambda page: page.call.conversation_id != own)
            if not pages:
                self._pane.say("No call waits for you.")
            elif self._pane.display:
                self._sheet = HeldCallSheet(self._pages)
                self._pane.ask(self._sheet, decided)

        self._pane.fetch(lambda: read_held(self._pane.workspace, ()), show)

    def refresh_sheet(self) -> None:
        def update(pages: list[HeldPage]) -> None:
            self._pages = pages
            if self._sheet and self._sheet.is_attached:
                self._sheet.update(pages)

        if self._sheet and self._sheet.is_attached:
            self._pane.load("held", lambda: read_held(self._pane.workspace, self._pages), update)

    def _release(
        self,
        steer: _Steer,
        conversation: Conversation,
        is_released: Callable[[HeldCall], bool],
        question: str,
        done: str,
    ) -> None:
        def ask(pages: list[HeldPage]) -> None:
            if not (released := [page for page in pages if is_released(page.call)]):
                self._steer(steer, conversation, done)
                return
            about = [line(f"This can let {counted(len(released), 'held call')} go on:")]
            about += [line(styled("  ", page.summary)) for page in released]
            confirm = Confirm(question, about, verb=steer.__name__)
            self._pane.ask(confirm, lambda _yes: self._steer(steer, conversation, done))

        self._pane.fetch(lambda: read_held(self._pane.workspace, ()), ask)

    def _steer(self, steer: _Steer, conversation: Conversation, done: str) -> None:
        def ended(text: str) -> None:
            self.busy = False
            self._pane.say(text)
            self._changed()

        pane, self.busy = self._pane, True
        pane.act(
            lambda: steer(pane.workspace.conversations, conversation.conversation_id),
            lambda _: ended(done),
            ended,
        )
