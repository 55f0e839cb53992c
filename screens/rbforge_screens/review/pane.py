"""The Review pane: the decisions that can be taken on the version on screen."""

from collections.abc import Callable, Sequence
from functools import partial, partialmethod
from typing import TYPE_CHECKING, TypeVar

from textual.app import ComposeResult

from rbforge_core.base.addresses import Address
from rbforge_core.base.clock import age
from rbforge_core.conversations.held import HeldCall
from rbforge_core.tools.review.evidence import Evidence
from rbforge_core.tools.versions.records import Decision, QueuedVersion, Version
from rbforge_screens.common.actions import PANE
from rbforge_screens.common.copying import Copyable
from rbforge_screens.common.dialogs import Choice, Pick, Prompt, TextDialog
from rbforge_screens.common.engine_client import ROUTE
from rbforge_screens.common.forging import forge_in_editor
from rbforge_screens.common.pane import Pane
from rbforge_screens.review import grant_items, listing, packages, rejecting, summary, tab_lines
from rbforge_screens.review.actions import REVIEW, SHEET
from rbforge_screens.review.browser import QueueBrowser, ReviewState
from rbforge_screens.review.held_calls import HeldCallList, HeldCallSheet
from rbforge_screens.review.held_page import HeldPage, read_held
from rbforge_screens.review.page import EvidencePage, StaleNotice
from rbforge_screens.review.rehearsal_dialogs import RehearsalsDialog, confirm_live_reads
from rbforge_screens.review.sheet import GrantSheet
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, line
from rbforge_widgets.rows import RowList
from rbforge_widgets.text import counted, styled

if TYPE_CHECKING:
    from rbforge_core.tools.packages.managing import TrustOutcome

T = TypeVar("T")

_REHEARSING = {"diffs", "rehearse", "rehearse_outside", "rehearse_live"}
_NEED_EVIDENCE = _REHEARSING | {
    "approve",
    "reject",
    "edit",
    "try_out",
    "next_mark",
    "previous_mark",
    "details",
    "trust",
}
_ON_A_VERSION = _NEED_EVIDENCE | {"skip", "skip_back", "mark", "mark_all", "open", "links", "copy", "export"}
_LIST_RANKS = {"mark": 4, "filter": 5, "mark_all": 6, "skip": 7}
_REOPENABLE = 50


class ReviewPane(Pane):
    ACTIONS = REVIEW

    def __init__(self) -> None:
        super().__init__()
        self._browser = QueueBrowser(self, self._warn_stale, self._update_dialog, self._show_held)
        self.list, self.detail, self.split = self._browser.list, self._browser.detail, self._browser.split
        self._just_approved: Decision | None = None
        self._held, self._held_was_read = HeldCallList(), False

    def compose(self) -> ComposeResult:
        yield self._held
        yield self.split

    def reload(self) -> None:
        self._browser.reload()
        self._read_held()

    def _read_held(self) -> None:
        before = self._held.pages
        self.load("held calls", lambda: read_held(self.workspace, before), self._held_read)

    def shown(self) -> None:
        self._browser.shown()
        self._read_held()

    def open(self, address: Address) -> None:
        self._browser.open(address)

    def state(self) -> ReviewState:
        return self._browser.state()

    def restore(self, state: ReviewState) -> None:
        self._browser.restore(state)

    def filter_changed(self, text: str) -> None:
        self._browser.show_rows(keep_selected=False)
        self._browser.follow_selection()

    @property
    def address(self) -> Address | None:
        shown = page.evidence.version if (page := self._browser.page) else self._browser.entry
        return Address("review", shown.name, shown.number) if shown else None

    def copyables(self) -> Sequence[Copyable]:
        page = self._browser.page
        return tab_lines.copyables(page.evidence, self.detail.tabs.active) if page else ()

    def ready_for(self, verb: str) -> bool:
        if verb == "held_calls":
            return self._held_was_read or "held calls" in self.failures
        # Every key waits for the queue: after a `j` that found no rows, `a` would approve the wrong tool.
        if not self._browser.queue_ready:
            return False
        self._browser.follow_selection()
        if verb == "revoke":
            return self._browser.page_ready or self._just_approved is not None
        return self._browser.page_ready or verb not in _NEED_EVIDENCE

    @property
    def _is_empty(self) -> bool:
        return self._browser.queue_ready and not self.list.rows.items

    def why_not(self, verb: str) -> str | None:
        if verb == "held_calls" and not self._held.pages:
            return "no call is waiting"
        if verb in _ON_A_VERSION and self._is_empty and self._held.pages:
            return f"no tool is listed; {self.key_for(REVIEW, 'held_calls')} opens the held calls"
        if verb in _ON_A_VERSION and self._is_empty:
            if self.list.field.value:
                return f"no tool matches the filter; {self.key_for(PANE, 'leave')} clears it"
            return f"nothing is waiting; {self.key_for(REVIEW, 'reopen')} reopens a recent decision"
        page = self._browser.page
        if verb == "reject" and page and not page.evidence.waiting and not self.list.marked:
            return f"this version does not wait; {self.key_for(REVIEW, 'revoke')} revokes an active one"
        if verb == "rehearse_live" and page and not page.evidence.version.proposal.asks.hosts:
            return "it asks for no host"
        if verb == "trust" and page and not packages.untrusted(page.evidence):
            return "it names no package that is not trusted"
        if verb == "revoke" and not self._just_approved and (self._is_empty or (page and not page.active)):
            return f"there is no active version here; {self.key_for(REVIEW, 'reject')} rejects one that waits"
        return super().why_not(verb)

    def footer_rank(self, verb: str) -> int | None:
        if verb == "held_calls":
            return None if self._held.pages else 0
        if self._is_empty:
            ranks = {"revoke": 1 if self._just_approved else 0, "reopen": 2}
            return 0 if verb in _ON_A_VERSION else ranks.get(verb)
        if verb == "trust" and not (self._browser.page and packages.untrusted(self._browser.page.evidence)):
            return 0
        if self.split.single and not self.split.in_detail:
            return 0 if verb in ("edit", "try_out", "next_mark", "diffs") else _LIST_RANKS.get(verb)
        if self._browser.page and not self._browser.page.evidence.waiting:
            return {"open": 0, "reject": 0, "revoke": 3 if self._browser.page.active else 0}.get(verb)
        return 0 if verb == "open" else super().footer_rank(verb)

    def label_of(self, verb: str) -> str:
        if verb == "approve" and self._browser.page:
            return f"{_approval_verb(self._browser.page).lower()}…"
        if verb == "reject" and self.list.marked:
            return f"reject {len(self.list.marked):,}…"
        return f"revoke {self._just_approved.name}" if verb == "revoke" and self._just_approved else ""

    def hidden(self) -> None:
        self._just_approved, self._held_was_read = None, False
        self._browser.hidden()

    def on_unmount(self) -> None:
        self._browser.rehearser.forget()

    def on_split_arranged(self) -> None:
        self._browser.follow_page()

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        if event.by_user:
            self._just_approved = None
        if self._browser.queue_ready:
            self._browser.follow_selection()

    def on_descendant_focus(self) -> None:
        self._browser.show_position()

    def _warn_stale(self, stale: StaleNotice) -> None:
        self.services.alert("the version under review has changed")
        if isinstance(sheet := self.app.screen, GrantSheet):
            sheet.warn(stale)
        elif not self.screen.is_active:
            self.say(f"STALE: {stale.change}.", tones.ALARM)

    def _update_dialog(self, page: EvidencePage) -> None:
        if isinstance(dialog := self.app.screen, GrantSheet | RehearsalsDialog):
            dialog.update(page)

    def _held_read(self, pages: Sequence[HeldPage]) -> None:
        self._held.pages, self._held_was_read = pages, True
        self._show_held()
        for screen in self.app.screen_stack:
            if isinstance(screen, HeldCallSheet):
                screen.update(pages)

    def _show_held(self) -> None:
        alone = bool(self._held.pages) and not (self.list.rows.items or self.list.field.value)
        tools = len(self.list.queue.entries) if self.list.queue else 0
        self._held.show(alone=alone, tools=tools, key=self.key_for(REVIEW, "held_calls"))
        # The empty list stays in place, because it has the focus.
        self.split.styles.height = 0 if alone else "1fr"

    def action_held_calls(self) -> None:
        def decided(call: HeldCall) -> None:
            self._held_read([page for page in self._held.pages if page.call.call_id != call.call_id])
            self.say(f"{call.status.capitalize()} the call of {call.tool}.", tones.GOOD)

        self.ask(HeldCallSheet(self._held.pages), decided)

    def action_diffs(self) -> None:
        if page := self._page_in_view():
            self.app.push_screen(RehearsalsDialog(page))

    def action_rehearse(self) -> None:
        if self._page_in_view():
            self._browser.rehearse()

    def action_rehearse_outside(self) -> None:
        if self._page_in_view():
            self._browser.rehearse(outside=True)

    def action_rehearse_live(self) -> None:
        if page := self._page_in_view():
            outside = self._browser.rehearser.progress.outside

            def go_ahead(_agreed: bool) -> None:
                if self._browser.page and self._browser.page.evidence.version.id == page.evidence.version.id:
                    self._browser.rehearse(outside=outside, live_reads=True)

            self.ask(confirm_live_reads(page.evidence, outside=outside), go_ahead)

    def action_hint(self) -> None:
        if not self._just_approved:
            opens, commits = self.key_for(REVIEW, "approve"), self.key_for(SHEET, "commit")
            self.say(f"{opens} opens the grant sheet, and there {commits} approves.")
        else:
            self._say_approved(self._just_approved)

    def action_retry(self) -> None:
        if self._browser.page and self._browser.page.stale:
            self._show_stale(self._browser.page.stale, "What you were reading is stale")
        super().action_retry()

    def action_approve(self) -> None:
        if page := self._page_to_decide():
            self.ask(GrantSheet(page, _approval_verb(page)), self._approved)

    def action_trust(self) -> None:
        if page := self._page_to_decide():
            self.ask(packages.confirm_trust(page.evidence), lambda _agreed: self._trust(page.evidence))

    def action_reject(self) -> None:
        if self.list.queue and self.list.marked:
            marked = [
                one
                for entry in self.list.queue.entries
                if (one := entry.waiting) and one.digest in self.list.marked
            ]
            self.ask(rejecting.prompt_for_many(marked), partial(self._reject_many, marked))
        elif page := self._page_to_decide():
            self.ask(rejecting.prompt_for_one(page), partial(self._reject, page))

    def action_revoke(self) -> None:
        if approval := self._just_approved:
            self._revoke(approval, "the approval was taken back")
        elif not (page := self._page_on_screen()):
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

    def action_edit(self) -> None:
        if page := self._page_on_screen():
            forge_in_editor(
                self,
                page.evidence.version.proposal.fields(),
                lambda result: self.open(Address("review", result["name"], result["version"])),
                review=True,
            )

    def action_try_out(self) -> None:
        if self._page_on_screen() and (address := self.address):
            self.services.go(address._replace(kind="sandbox"))

    def action_details(self) -> None:
        if page := self._page_on_screen():
            version = page.evidence.version
            lines = list(summary.in_full(page, self.key_for(PANE, "retry")))
            self.app.push_screen(TextDialog(f"{version.name} v{version.number}", lines))

    def action_reopen(self) -> None:
        def choose(decisions: Sequence[Decision]) -> None:
            choices = [
                Choice(
                    f"{one.name} v{one.number}",
                    Address("review", one.name, one.number),
                    styled(listing.decision_word(one), f" {age(one.at)} ago by {one.who}"),
                )
                for one in decisions
            ]
            if not choices:
                self.say("Nobody has decided anything yet.")
            elif self.display and self.screen.is_active:
                self.ask(Pick("Reopen", choices), self.services.go)

        self.fetch(lambda: listing.recent_decisions(self.workspace, _REOPENABLE), choose)

    def action_mark(self) -> None:
        if (entry := self.list.rows.selected) and entry.waiting:
            self.list.marked ^= {entry.waiting.digest}
            self._show_marks()
            if not self.split.in_detail:
                self.list.rows.move(1)

    def action_mark_all(self) -> None:
        listed = {entry.waiting.digest for entry in self.list.rows.items if entry.waiting}
        self.list.marked = set() if listed <= self.list.marked else self.list.marked | listed
        self._show_marks()

    def _show_marks(self) -> None:
        self.list.rows.refresh()
        self._browser.show_position()

    def _skip(self, step: int) -> None:
        if len(self.list.rows.items) > 1:
            self.list.rows.select_index(
                (self.list.rows.index + step) % len(self.list.rows.items), by_user=True
            )
            self._browser.follow_selection()
        else:
            self.say("No other tool is listed.")

    def _go_to_mark(self, step: int) -> None:
        if not self._page_in_view():
            return
        self.detail.show_tab(self.detail.tabs.active)
        if not self.detail.view.next_mark(step):
            self.detail.show_tab(tab_lines.DIFF)
            self.detail.view.next_mark(step)

    action_skip = partialmethod(_skip, 1)
    action_skip_back = partialmethod(_skip, -1)
    action_next_mark = partialmethod(_go_to_mark, 1)
    action_previous_mark = partialmethod(_go_to_mark, -1)

    def _page_on_screen(self) -> EvidencePage | None:
        if not self._browser.page:
            self.say("No version is on screen.", tones.WARN)
        return self._browser.page

    def _page_in_view(self) -> EvidencePage | None:
        if (page := self._page_on_screen()) and self.split.single:
            self.split.show_detail()
            self._browser.follow_page()
        return page

    def _page_to_decide(self) -> EvidencePage | None:
        page = self._page_on_screen()
        if page and page.stale:
            self._show_stale(page.stale)
            return None
        return self._page_in_view()

    def _approved(self, outcome: Decision | StaleNotice) -> None:
        if isinstance(outcome, StaleNotice):
            self._show_stale(outcome)
            return
        self._just_approved = outcome
        self._browser.close_opened()
        self._browser.read_afresh()
        self._say_approved(outcome)

    def _say_approved(self, approval: Decision) -> None:
        done = f"Approved {approval.name} v{approval.number} ({approval.digest[:8]}). "
        self.say(styled((done, tones.GOOD), (self.key_for(REVIEW, "revoke"), tones.KEY), " revokes it."))

    def _trust(self, evidence: Evidence) -> None:
        names = packages.untrusted(evidence)

        def trusted(outcome: "TrustOutcome") -> None:
            done = f"Trusted {', '.join(names)}."
            if outcome.admitted:
                done += f" Now active: {', '.join(outcome.admitted)}."
            if problem := outcome.problems.get(evidence.version.name):
                done += f" {evidence.version.name} still waits: {problem}"
            if evidence.version.name not in outcome.admitted:
                # Its rehearsals may have had to do without these packages.
                self._browser.rehearser.forget()
                self._browser.read_afresh()
            self.say(done, tones.WARN if problem else tones.GOOD)

        def say_progress(step: str) -> None:
            self.call_later(self.say, f"{step}…")

        self._decide(lambda: self.workspace.packages().trust(names, say_progress), trusted)

    def _reject(self, page: EvidencePage, reason: str) -> None:
        def rejected(outcome: Decision | StaleNotice) -> None:
            if isinstance(outcome, StaleNotice):
                self._show_stale(outcome)
            else:
                back = f" The record of v{page.stored.number} is back." if page.evidence.changed else ""
                self.say(f"Rejected {outcome.name} v{outcome.number}.{back}", tones.GOOD)

        self._decide(lambda: rejecting.reject_one(self.workspace, page.evidence, reason), rejected)

    def _reject_many(self, marked: Sequence[QueuedVersion], reason: str) -> None:
        def rejected(skipped: Sequence[str]) -> None:
            done = f"Rejected {counted(len(marked) - len(skipped), 'tool')}."
            left = f" Left alone, as they changed meanwhile: {', '.join(skipped)}." if skipped else ""
            self.say(done + left, tones.WARN if skipped else tones.GOOD)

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
        """Make a decision on a thread, then read the queue again."""

        def done(result: T) -> None:
            self._browser.resume()
            then(result)

        def failed(cause: str) -> None:
            self._browser.resume()
            self.say(cause, tones.BAD)

        self._just_approved = None
        self._browser.pause()
        self.act(work, done, failed)

    def _show_stale(self, stale: StaleNotice, title: str = "Refused: the decision is stale") -> None:
        lines = [
            line(("Nothing was decided here. Meanwhile ", tones.ALARM), (f"{stale.change}.", tones.ALARM))
        ]
        if stale.difference:
            lines += [line("This is how it differs from what you read:"), Line(), *stale.difference]
        self.app.push_screen(TextDialog(title, lines))
        self._browser.read_afresh()


def _approval_verb(page: EvidencePage) -> str:
    if page.evidence.waiting:
        return "Approve"
    earlier = grant_items.last_approval(page.evidence)
    return "Amend" if page.is_active and not (earlier and earlier.expired) else "Bring back"
