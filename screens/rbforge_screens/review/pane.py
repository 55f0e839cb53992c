"""The Review pane: the decisions that can be taken on what the desk shows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from rbforge_core.base.addresses import Address
from rbforge_core.base.clock import age
from rbforge_core.tools.versions.records import Decision, Version, Waiting
from rbforge_screens.common.actions import PANE
from rbforge_screens.common.dialogs import Choice, Pick, Prompt, TextDialog
from rbforge_screens.common.shell import ROUTE
from rbforge_screens.review import listing, rejecting, summary, terms, views
from rbforge_screens.review.actions import REVIEW, SHEET
from rbforge_screens.review.desk import Desk
from rbforge_screens.review.page import Overtaken, Page
from rbforge_screens.review.sheet import GrantSheet
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, line
from rbforge_widgets.rows import RowList
from rbforge_widgets.text import counted, styled

T = TypeVar("T")

_ON_A_VERSION = (
    *("approve", "reject", "edit", "try_out", "next_mark", "previous_mark", "skip", "skip_back", "details"),
    *("mark", "mark_all", "open", "links", "copy", "export"),
)
_REOPENABLE = 50


class ReviewPane(Desk):
    ACTIONS = REVIEW

    def __init__(self) -> None:
        super().__init__()
        self._just_approved: Decision | None = None

    def why_not(self, verb: str) -> str | None:
        if verb in _ON_A_VERSION and self.is_empty:
            return "no tool matches the filter" if self.field.value else "nothing is waiting"
        page = self.page
        if verb == "reject" and page and not page.evidence.waiting and not self.marked:
            return "this version does not wait"
        if verb == "revoke" and not self._just_approved and (self.is_empty or (page and not page.active)):
            return "there is no active version here"
        return super().why_not(verb)

    def footer_rank(self, verb: str) -> int | None:
        if self.is_empty:
            ranks = {"revoke": 1 if self._just_approved else 0, "reopen": 2}
            return 0 if verb in _ON_A_VERSION else ranks.get(verb)
        if self.split.single and not self.split.in_detail:
            return {"mark": 4, "filter": 5, "mark_all": 6, "edit": 0, "try_out": 0, "next_mark": 0}.get(verb)
        if self.page and not self.page.evidence.waiting:
            return {"open": 0, "reject": 0, "revoke": 3 if self.page.active else 0}.get(verb)
        return 0 if verb == "open" else super().footer_rank(verb)

    def label_of(self, verb: str) -> str:
        if verb == "approve" and self.page:
            return f"{_approval_verb(self.page).lower()}…"
        if verb == "reject" and self.marked:
            return f"reject {len(self.marked):,}…"
        return f"revoke {self._just_approved.name}" if verb == "revoke" and self._just_approved else ""

    def hidden(self) -> None:
        self._just_approved = None
        super().hidden()

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        if event.by_user:
            self._just_approved = None

    def note_overtaken(self, overtaken: Overtaken) -> None:
        self.shell.alert("the version under review has changed")
        if isinstance(sheet := self.app.screen, GrantSheet):
            sheet.warn(overtaken)
        elif not self.screen.is_active:
            self.say(f"STALE: {overtaken.news}.", tones.ALARM)

    def action_hint(self) -> None:
        if not self._just_approved:
            opens, commits = self.key_for(REVIEW, "approve"), self.key_for(SHEET, "commit")
            self.say(f"{opens} opens the grant sheet, and there {commits} approves.")
        else:
            self._say_approved(self._just_approved)

    def action_retry(self) -> None:
        if self.page and self.page.overtaken:
            self._show_difference(self.page.overtaken, "What you were reading is stale")
        super().action_retry()

    async def action_approve(self) -> None:
        if page := await self._page_to_decide():
            self.ask(GrantSheet(page.evidence, _approval_verb(page)), self._approved)

    async def action_reject(self) -> None:
        if self.queue and self.marked:
            marked = [
                one for entry in self.queue.entries if (one := entry.waiting) and one.digest in self.marked
            ]
            self.ask(rejecting.prompt_for_many(marked), partial(self._reject_many, marked))
        elif page := await self._page_to_decide():
            self.ask(rejecting.prompt_for_one(page), partial(self._reject, page))

    async def action_revoke(self) -> None:
        if approval := self._just_approved:
            self._revoke(approval, "the approval was taken back")
        elif not (page := await self.settled_page()):
            return
        elif not (active := page.active):
            self.say(f"{page.stored.name} has no active version to revoke.", tones.WARN)
        elif page.is_active:
            self._revoke(active, "")
        else:
            about = [
                line(f"v{active.number} is the active version, not the one on screen. It will no longer run.")
            ]
            title = f"Revoke {active.digest[:12]} {active.name} v{active.number}"
            prompt = Prompt(title, about=about, placeholder="why (optional)", verb="revoke")
            self.ask(prompt, partial(self._revoke, active))

    async def action_edit(self) -> None:
        from rbforge_screens.common.forging import forge_in_editor

        if page := await self.settled_page():
            forge_in_editor(
                self,
                page.evidence.version.proposal.fields(),
                lambda result: self.open(Address("review", result["name"], result["version"])),
                review=True,
            )

    async def action_try_out(self) -> None:
        if await self.settled_page() and (address := self.address):
            self.shell.go(address._replace(kind="sandbox"))

    async def action_details(self) -> None:
        if page := await self.settled_page():
            version = page.evidence.version
            lines = list(summary.in_full(page, self.key_for(PANE, "retry")))
            self.app.push_screen(TextDialog(f"{version.name} v{version.number}", lines))

    def action_reopen(self) -> None:
        def choose(decisions: Sequence[Decision]) -> None:
            choices = [
                Choice(
                    f"{one.name} v{one.number}",
                    Address("review", one.name, one.number),
                    styled(listing.deed(one), f" {age(one.at)} ago by {one.who}"),
                )
                for one in decisions
            ]
            if not choices:
                self.say("Nobody has decided anything yet.")
            elif self.display and self.screen.is_active:
                self.ask(Pick("Reopen", choices), self.shell.go)

        self.fetch(lambda: listing.recent_decisions(self.workspace, _REOPENABLE), choose)

    async def action_next_mark(self) -> None:
        await self._go_to_mark(1)

    async def action_previous_mark(self) -> None:
        await self._go_to_mark(-1)

    async def action_skip(self) -> None:
        await self._skip(1)

    async def action_skip_back(self) -> None:
        await self._skip(-1)

    async def action_mark(self) -> None:
        await self.settled_queue()
        if (entry := self.rows.selected) and entry.waiting:
            self.marked ^= {entry.waiting.digest}
            self._show_marks()
            if not self.split.in_detail:
                self.rows.move(1)

    async def action_mark_all(self) -> None:
        await self.settled_queue()
        listed = {entry.waiting.digest for entry in self.rows.items if entry.waiting}
        self.marked = set() if listed <= self.marked else self.marked | listed
        self._show_marks()

    def _show_marks(self) -> None:
        self.rows.refresh()
        self.show_position()

    async def _skip(self, step: int) -> None:
        await self.settled_queue()
        if len(self.rows.items) > 1:
            self.rows.select_index((self.rows.index + step) % len(self.rows.items), by_user=True)
            self.follow()
        else:
            self.say("No other tool is listed.")

    async def _go_to_mark(self, step: int) -> None:
        if not await self.settled_page():
            return
        if self.split.single:
            self.split.show_detail()
        self.detail.show_tab(self.detail.tabs.active)
        if not self.detail.view.next_mark(step):
            self.detail.show_tab(views.DIFF)
            self.detail.view.next_mark(step)

    async def _page_to_decide(self) -> Page | None:
        page = await self.settled_page()
        if page and page.overtaken:
            self._refused(page.overtaken)
            return None
        if page and self.split.single:
            self.split.show_detail()
        return page

    def _approved(self, outcome: Decision | Overtaken) -> None:
        if isinstance(outcome, Overtaken):
            self._refused(outcome)
            return
        self._just_approved = outcome
        self.close_opened()
        self.read_afresh()
        self._say_approved(outcome)

    def _say_approved(self, approval: Decision) -> None:
        done = f"Approved {approval.name} v{approval.number} ({approval.digest[:8]}). "
        self.say(styled((done, tones.GOOD), (self.key_for(REVIEW, "revoke"), tones.KEY), " revokes it."))

    def _reject(self, page: Page, reason: str) -> None:
        def rejected(outcome: Decision | Overtaken) -> None:
            if isinstance(outcome, Overtaken):
                self._refused(outcome)
            else:
                back = f" The record of v{page.stored.number} is back." if page.evidence.changed else ""
                self.say(f"Rejected {outcome.name} v{outcome.number}.{back}", tones.GOOD)

        self._decide(lambda: rejecting.reject_one(self.workspace, page.evidence, reason), rejected)

    def _reject_many(self, marked: Sequence[Waiting], reason: str) -> None:
        def rejected(spared: Sequence[str]) -> None:
            done = f"Rejected {counted(len(marked) - len(spared), 'tool')}."
            left = f" Left alone, as they changed meanwhile: {', '.join(spared)}." if spared else ""
            self.say(done + left, tones.WARN if spared else tones.GOOD)

        self.say(f"Rejecting {counted(len(marked), 'tool')}…")
        self._decide(lambda: rejecting.reject_many(self.workspace, marked, reason), rejected)

    def _revoke(self, version: Version | Decision, reason: str) -> None:
        done = (
            f"Revoked {version.name} v{version.number}. {self.key_for(REVIEW, 'reopen')} can bring it back."
        )
        self._decide(
            lambda: self.workspace.review(ROUTE).revoke(version.name, reason.strip(), digest=version.digest),
            lambda _: self.say(done, tones.GOOD),
        )

    def _decide(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """Make a decision. Keys typed ahead wait for the queue as it is afterwards."""

        def done(result: T) -> None:
            self.resume()
            then(result)

        def failed(cause: str) -> None:
            self.resume()
            self.say(cause, tones.BAD)

        self._just_approved = None
        self.pause()
        self.act(work, done, failed)

    def _refused(self, overtaken: Overtaken) -> None:
        self._show_difference(overtaken, "Refused: the decision is stale")

    def _show_difference(self, overtaken: Overtaken, title: str) -> None:
        lines = [
            line(("Nothing was decided here. Meanwhile ", tones.ALARM), (f"{overtaken.news}.", tones.ALARM))
        ]
        if overtaken.difference:
            lines += [line("This is how it differs from what you read:"), Line(), *overtaken.difference]
        self.app.push_screen(TextDialog(title, lines))
        self.read_afresh()


def _approval_verb(page: Page) -> str:
    if page.evidence.waiting:
        return "Approve"
    earlier = terms.last_approval(page.evidence)
    return "Amend" if page.is_active and not (earlier and earlier.expired) else "Bring back"
