"""Held calls in Review: a list above the queued tools, and the sheet on which one is decided."""

from collections.abc import Callable, Iterable, Sequence

from textual.widget import Widget

from rbforge_core.conversations.held import HeldCall
from rbforge_screens.common.actions import DIALOG
from rbforge_screens.common.dialog import Dialog
from rbforge_screens.common.dialogs import Prompt
from rbforge_screens.common.type_ahead import wait_until
from rbforge_screens.review.actions import HELD_CALL
from rbforge_screens.review.held_page import HeldPage
from rbforge_widgets import tones
from rbforge_widgets.line_widget import Bar, Rule
from rbforge_widgets.lines import line
from rbforge_widgets.split import Side
from rbforge_widgets.text import counted, styled
from rbforge_widgets.viewer import TextView

_ROWS_ALONE, _ROWS_ABOVE_TOOLS = 5, 2


class HeldCallList(Side):
    """It never takes the focus. With no tool queued it fills the pane, and shows the oldest call."""

    def __init__(self) -> None:
        self._title, self._rows, self._rule, self._oldest = Rule(), Bar(), Rule(), TextView()
        super().__init__(self._title, self._rows, self._rule, self._oldest)
        self._oldest.can_focus = self.display = False
        self.pages: Sequence[HeldPage] = ()

    def show(self, *, alone: bool, tools: int, key: str) -> None:
        self.display = bool(self.pages)
        if not self.pages:
            return
        waiting = (f"{counted(len(self.pages), 'call')} waiting for you", f"{tones.WARN} bold")
        self._title.show(styled(waiting, ": press ", (key, tones.KEY), " to allow or deny"))
        listed = self.pages[: _ROWS_ALONE if alone else _ROWS_ABOVE_TOOLS]
        rows = [styled(" ", page.summary) for page in listed]
        if not alone and len(listed) == 1:
            rows.append(styled(" ", listed[0].lines[0].text))
        self._rows.show(*rows)
        if alone:
            self._rule.show("" if len(listed) == 1 else "The oldest")
        else:
            below = f"Separate from the above: {counted(tools, 'tool')} to review"
            self._rule.show(styled((below, f"{tones.WARN} bold")))
        self._oldest.display = alone
        self._oldest.show(self.pages[0].lines if alone else ())
        self.styles.height = "1fr" if alone else len(rows) + 2


class HeldCallSheet(Dialog[HeldCall]):
    """Only the person changes which call is shown. A decision closes it, so a held key allows one call."""

    ACTIONS = HELD_CALL
    CONFIRMING = ("allow",)

    def __init__(self, pages: Sequence[HeldPage]) -> None:
        super().__init__("", tall=True)
        self._pages, self._page = pages, pages[0]
        self._view = TextView()
        self._deciding = False

    def body(self) -> Iterable[Widget]:
        yield self._view

    def on_mount(self) -> None:
        self._show(self._page)

    def update(self, pages: Sequence[HeldPage]) -> None:
        self._pages = pages
        if not self._deciding:
            self._show_title()
            self.services.refresh_keys()

    def why_not(self, verb: str) -> str | None:
        if verb in ("allow", "deny") and self._place is None:
            return f"this call no longer waits; {self.key_for(DIALOG, 'cancel')} closes this"
        if verb in ("next_call", "previous_call") and len(self._pages) <= (self._place is not None):
            return "no other call is waiting"
        return None

    def footer_rank(self, verb: str) -> int | None:
        return 0 if self.why_not(verb) else None

    def action_hint(self) -> None:
        self.say(f"Only {self.key_for(HELD_CALL, 'allow')} allows the call.")

    async def action_allow(self) -> None:
        call_id = self._page.call.call_id
        self._decide(lambda: self.workspace.held_calls.allow(call_id))
        await wait_until(lambda: not self._deciding)

    def action_deny(self) -> None:
        call = self._page.call

        def deny(reason: str) -> None:
            self._decide(lambda: self.workspace.held_calls.deny(call.call_id, reason))

        about = [line("The agent is told your reason.")]
        self.ask(Prompt(f"Deny {call.tool}", about=about, placeholder="why (optional)", verb="deny"), deny)

    def action_next_call(self) -> None:
        self._step(1)

    def action_previous_call(self) -> None:
        self._step(-1)

    @property
    def _place(self) -> int | None:
        ids = [page.call.call_id for page in self._pages]
        return ids.index(self._page.call.call_id) if self._page.call.call_id in ids else None

    def _step(self, step: int) -> None:
        self._show(self._pages[0 if self._place is None else (self._place + step) % len(self._pages)])

    def _show(self, page: HeldPage) -> None:
        self._page, self.painted_at = page, None
        self._view.show(page.lines)
        self._show_title()
        self.mark_painted()

    def _show_title(self) -> None:
        if self._place is None:
            state = ("This call no longer waits: ", tones.ALARM)
        else:
            state = (f"Held call {self._place + 1} of {len(self._pages)}: ", tones.WARN)
        self.heading.show(styled(state, (self._page.call.tool, tones.STRONG)))

    def _decide(self, work: Callable[[], HeldCall]) -> None:
        def decided(call: HeldCall) -> None:
            self._deciding = False
            if self.is_current:
                self.dismiss(call)

        def failed(cause: str) -> None:
            self._deciding = False
            self._show_title()
            self.say(cause, tones.BAD)

        self._deciding = True
        self.act(work, decided, failed)
