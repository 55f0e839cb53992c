"""The grant sheet: choose the terms, rehearse under them, and approve exactly what is shown."""

import json
import threading
from collections.abc import Callable, Iterable
from functools import partial

from textual.widget import Widget

from rbforge_core.base.clock import local_time
from rbforge_core.base.data import parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.tools.review.decisions import StaleError, parse_expiry
from rbforge_core.tools.review.evidence import noun
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.versions.records import Decision
from rbforge_screens.common.dialog import Dialog
from rbforge_screens.common.engine_client import ROUTE
from rbforge_screens.common.type_ahead import wait_until
from rbforge_screens.review import grant_items, packages
from rbforge_screens.review.actions import SHEET
from rbforge_screens.review.grant_items import GrantItem, GrantPreview
from rbforge_screens.review.page import EvidencePage, StaleNotice, stale_notice
from rbforge_screens.review.secrets import set_secret
from rbforge_screens.review.sheet_view import (
    ARGUMENTS,
    ASK,
    EXPIRY,
    GrantRows,
    note_line,
    preview_lines,
    retry_lines,
)
from rbforge_widgets import tones
from rbforge_widgets.field import Field
from rbforge_widgets.line_widget import Bar, Rule
from rbforge_widgets.lines import Line, wrap
from rbforge_widgets.text import counted, dotted, safe, styled
from rbforge_widgets.viewer import TextView

# The top line, the opening sentence, two rules and the status bar.
_OTHER_ROWS = 6


class GrantSheet(Dialog[Decision | StaleNotice]):
    """The approval names the evidence that the sheet was opened on, and is refused if that is stale."""

    ACTIONS = SHEET
    CONFIRMING = ("commit", "retry")
    DEFAULT_CSS = "GrantSheet Bar { padding: 0 1; }"

    def __init__(self, page: EvidencePage, verb: str) -> None:
        evidence, version = page.evidence, page.evidence.version
        # The digest comes first, since a name can be as wide as the screen.
        digest = (version.digest[:12], tones.ACCENT)
        super().__init__(styled(f"{verb} ", digest, f" {version.name} v{version.number}"))
        self._evidence, self._progress = evidence, page.progress
        self._items = grant_items.first_items(evidence)
        earlier = grant_items.last_approval(evidence)
        self._expires = (earlier.expires_at or "") if earlier and not earlier.expired else ""
        # A new version of a tool that asks starts by asking too.
        self._asks = bool(earlier.ask if earlier else page.active and page.active.ask)
        self._arguments: str | None = None
        self._preview: GrantPreview | None = None
        self._preview_current = False
        self._errors: list[Line] = []
        self._retried: Run | None = None
        self._retrying: threading.Event | None = None
        self._deciding = False
        self._trusting = False
        self._notes_height = 0
        self._take: Callable[[str], None] | None = None
        self._sentence, self._rows = Bar(""), GrantRows()
        self._field, self._rule, self._notes = Field(), Rule(), TextView()
        self._field.display = False

    def body(self) -> Iterable[Widget]:
        return self._sentence, self._rows, self._field, self._rule, self._notes

    def on_mount(self) -> None:
        self._refresh_preview()
        self.load("sample", self._sample, self._sampled)

    def on_unmount(self) -> None:
        self.action_stop()

    def on_resize(self) -> None:
        self._draw()

    def update(self, page: EvidencePage) -> None:
        """Take in what further rehearsals have shown. They add offers, and never tick or untick an item."""
        is_same = page.evidence.standing == self._evidence.standing
        if (
            is_same
            and page.evidence.version.id == self._evidence.version.id
            and page.progress != self._progress
        ):
            self._evidence, self._progress = page.evidence, page.progress
            self._show_items(grant_items.with_offers(self._evidence, self._items))

    def warn(self, stale: StaleNotice) -> None:
        self._errors = [
            note_line("STALE", tones.ALARM, (f"{stale.change}. This approval will be refused.", tones.ALARM))
        ]
        self._draw()

    def ready_for(self, verb: str) -> bool:
        return self._preview_current or verb not in ("commit", "retry", "secret")

    def why_too_early(self, verb: str, typed_at: float) -> str | None:
        if verb in self.CONFIRMING and not self._progress.has_first:
            return "That key was typed before the first rehearsal ended. Wait, then press again."
        return super().why_too_early(verb, typed_at)

    def offers(self, verb: str) -> bool:
        if verb in ("keep", "drop"):
            return self._take is not None
        if verb == "stop":
            return self._retrying is not None
        return self._take is None or verb in ("commit", "cancel")

    def why_not(self, verb: str) -> str | None:
        if verb == "commit" and self._take:
            return "finish or drop what you are typing"
        if verb in ("commit", "retry") and (self._retrying or self._deciding):
            return "a rehearsal is running; esc stops it" if self._retrying else "the approval is being saved"
        if verb == "tick" and self._rows.selected in (EXPIRY, ARGUMENTS):
            return f"this row is not an item of the grant; {self.key_for(SHEET, 'change')} edits it"
        if verb == "secret" and not self._missing_secret():
            return "no ticked secret is missing; `rbforge secrets set` replaces one"
        if verb == "trust" and not packages.untrusted(self._evidence):
            return "it names no package that is not trusted"
        if verb == "narrow" and not self._can_narrow():
            return (
                "nothing ticked is more than the rehearsals needed"
                if self._progress.ended
                else "wait for the rehearsals to end"
            )
        return None

    def footer_rank(self, verb: str) -> int | None:
        return 0 if verb in ("narrow", "secret", "trust") and self.why_not(verb) else None

    def label_of(self, verb: str) -> str:
        row = self._rows.selected
        return "untick" if verb == "tick" and isinstance(row, GrantItem) and row.ticked else ""

    def action_hint(self) -> None:
        self.say(f"Only {self.key_for(SHEET, 'commit')} approves.")

    def action_tick(self) -> None:
        if isinstance(row := self._rows.selected, GrantItem):
            self._show_items(grant_items.toggled(self._evidence, self._items, row))
        else:
            self.action_ask()

    def action_ask(self) -> None:
        self._asks = not self._asks
        self._draw()

    def action_narrow(self) -> None:
        self._show_items(grant_items.narrowed(self._evidence, self._items))

    def action_secret(self) -> None:
        if self._preview and (name := self._missing_secret()):
            set_secret(self, name, self._preview.saved, self._refresh_preview)

    def action_trust(self) -> None:
        self._trusting = not self._trusting
        self._draw()

    def _can_narrow(self) -> bool:
        return self._progress.ended and grant_items.narrowed(self._evidence, self._items) != self._items

    def _missing_secret(self) -> str | None:
        return (
            next((one.name for one in self._preview.secrets if not one.is_set), None)
            if self._preview
            else None
        )

    def action_change(self) -> None:
        row = self._rows.selected
        if isinstance(row, GrantItem):
            self._ask(noun(row.key), row.value, "", partial(self._take_value, row))
        elif row == ASK:
            self.action_ask()
        elif row == EXPIRY:
            self.action_expiry()
        else:
            self._ask("arguments", self._arguments or "", "a JSON object", self._take_arguments)

    def action_add(self) -> None:
        example = "read PATH, write PATH, exec NAME, host [GET] NAME[/PATH], secret NAME"
        self._ask("add", "", example, lambda text: self._put(grant_items.typed_item(text)))

    def action_expiry(self) -> None:
        self._rows.select(EXPIRY)
        self._ask("expires", "", "such as 12h, 7d or 2030-01-31; blank for never", self._take_expiry)

    def action_keep(self) -> None:
        try:
            if self._take:
                self._take(self._field.value)
        except InputError as error:
            self.say(str(error), tones.BAD)
        else:
            self.action_drop()

    def action_drop(self) -> None:
        self._take, self._rows.can_focus, self._notes.can_focus = None, True, True
        self._rows.focus()
        self._field.display = False
        self._draw()

    def action_stop(self) -> None:
        if self._retrying:
            self._retrying.set()

    def action_retry(self) -> None:
        def ended(run: Run | None) -> None:
            self._retrying, self._retried = None, run
            refused = run.missing.items() if run else ()
            self._show_items(grant_items.offered(self._evidence, self._items, refused, grant_items.REFUSED))

        def failed(cause: str) -> None:
            ended(None)
            self.say(cause, tones.BAD)

        if preview := self._grantable_preview("rehearse"):
            self._retrying = threading.Event()
            self.act(partial(self._retry, preview, self._arguments, self._retrying), ended, failed)
            self._draw()

    async def action_commit(self) -> None:
        def decided(outcome: Decision | StaleNotice) -> None:
            self._deciding = False
            self.dismiss(outcome)

        def failed(cause: str) -> None:
            self._deciding, self._errors = False, [note_line("REFUSED", tones.ALARM, cause)]
            self._draw()

        if preview := self._grantable_preview("approve"):
            self._deciding = True
            self.act(
                partial(self._approve, preview, self._expires, self._asks, self._trusting), decided, failed
            )
            await wait_until(lambda: not self._deciding)

    def _grantable_preview(self, verb: str) -> GrantPreview | None:
        if not self._preview:
            self.say(f"Cannot {verb}: the grant has not been resolved.", tones.WARN)
        elif self._preview.refusals:
            self.say(f"Cannot {verb}: untick or narrow what cannot be granted.", tones.WARN)
        else:
            return self._preview
        return None

    def _approve(
        self, preview: GrantPreview, expires: str, ask: bool, trusting: bool
    ) -> Decision | StaleNotice:
        def say_progress(step: str) -> None:
            self.call_later(self.say, f"{step}…")

        version, seen = self._evidence.version, self._evidence.standing
        try:
            review = self.workspace.review(ROUTE)
            approval = review.approve(
                version.name,
                version.digest,
                grant=preview.saved,
                expires=expires,
                ask=ask,
                seen=seen,
                on_progress=say_progress,
            )
        except StaleError:
            return stale_notice(self.workspace, self._evidence)
        if trusting:
            self.workspace.packages().trust(packages.untrusted(self._evidence), say_progress)
        return approval

    def _retry(self, preview: GrantPreview, text: str | None, cancel: threading.Event) -> Run:
        version, arguments = self._evidence.version, parse_json(text or self._sample(), "the arguments")
        review = self.workspace.review(ROUTE)
        return review.retry(version.name, version.digest, preview.saved, arguments, Control(cancel=cancel))

    def _sample(self) -> str:
        try:
            return json.dumps(self.workspace.sample_arguments(self._evidence.version), ensure_ascii=False)
        except InputError:
            # None can be made from this schema; a rehearsal names the fields to fill in.
            return "{}"

    def _sampled(self, text: str) -> None:
        self._arguments = self._arguments or text
        self._draw()

    def _ask(self, label: str, value: str, example: str, take: Callable[[str], None]) -> None:
        field, self._take = self._field, take
        field.label, field.placeholder, field.value = safe(f" {label} > ", tones.KEY), example, ""
        field.value, field.display = value, True
        field.focus()
        self._rows.can_focus = self._notes.can_focus = False
        self._draw()

    def _take_value(self, item: GrantItem, text: str) -> None:
        if text != item.value:
            self._put(grant_items.typed_item(text, item.key), item)

    def _take_expiry(self, text: str) -> None:
        self._expires = parse_expiry(text) or ""

    def _take_arguments(self, text: str) -> None:
        if not isinstance(parse_json(text, "the arguments"), dict):
            raise InputError("The arguments must be a JSON object.")
        self._arguments = text

    def _put(self, item: GrantItem, instead_of: GrantItem | None = None) -> None:
        kept = [one for one in self._items if one == instead_of or one.pair != item.pair]
        self._show_items(
            [item if one == instead_of else one for one in kept] if instead_of else [*kept, item]
        )
        self._rows.select(item.pair)

    def _show_items(self, items: list[GrantItem]) -> None:
        self._items = items
        self._refresh_preview()

    def _refresh_preview(self) -> None:
        def previewed(preview: GrantPreview | None) -> None:
            if items is self._items:
                self._preview = preview
                self._preview_current = True
                self._draw()
                if self._progress.has_first:
                    self.mark_painted()

        def failed(cause: str) -> None:
            self._errors = [note_line("FAILED", tones.ALARM, cause)]
            previewed(None)

        items = self._items
        self._preview_current = False
        self.load(
            "preview",
            lambda: grant_items.preview_grant(self.workspace, self._evidence, items),
            previewed,
            failed,
        )
        self._draw()

    def _draw(self) -> None:
        allowed = "with only what is ticked below" if self._items else "with no grant"
        self._sentence.show(
            styled((self.key_for(SHEET, "commit"), tones.KEY), f" lets agents run this version, {allowed}.")
        )
        lines = list(self._errors)
        if self._retrying:
            lines.append(note_line("REHEARSE", tones.KEY, "Rehearsing under the ticked grant…"))
        elif self._retried and self._preview:
            lines += retry_lines(
                self._evidence, self._retried, current=self._retried.grant == self._preview.saved
            )
        if not self._progress.has_first:
            waiting = "You can approve once its first rehearsal has shown what it would do."
            lines.append(note_line("WAIT", tones.WARN, waiting))
        elif not self._progress.ended:
            waiting = "It is still being rehearsed, so more may be found or offered."
            lines.append(note_line("WAIT", tones.ACCENT, waiting))
        elif self._can_narrow():
            step = (self.key_for(SHEET, "narrow"), tones.KEY), " ticks only what they needed."
            lines.append(note_line("NARROWER", tones.GOOD, "The rehearsals needed less than this. ", *step))
        if any(extra := self._evidence.version.proposal.limits.past_defaults()):
            lines.append(note_line("LIMITS", tones.WARN, f"Approving also gives each run up to {extra}."))
        lines += packages.sheet_lines(self._evidence, self.key_for(SHEET, "trust"), trusting=self._trusting)
        if self._preview:
            lines += preview_lines(
                self._preview, local_time(self._expires), self.key_for(SHEET, "secret"), ask=self._asks
            )
        settings = {
            ASK: "waits for you" if self._asks else "runs at once",
            EXPIRY: local_time(self._expires) or "never",
            ARGUMENTS: self._arguments or "",
        }
        hints = {
            row: styled((self.key_for(SHEET, verb), tones.KEY), (text, tones.QUIET))
            for row, verb, text in (
                (ASK, "ask", " runs it at once" if self._asks else " asks you first"),
                (EXPIRY, "expiry", " sets it"),
                (ARGUMENTS, "retry", " rehearses with these"),
            )
        }
        self._rows.show_items(self._items, settings, self._preview.remarks if self._preview else {}, hints)
        # A rehearsal that ends must not scroll the notes away from someone who is reading them.
        is_being_read = self._notes.in_focus and not (self._errors or self._retrying)
        self._notes.show(lines, keep_place=is_being_read or lines == self._notes.lines)
        self._share_height(sum(len(wrap(one, self.app.size.width - 2)) for one in lines))

    def _share_height(self, noted: int) -> None:
        """Give the rows and the notes what they need, and count whatever the screen cannot hold."""
        room, listed = self.app.size.height - _OTHER_ROWS - self._field.display, len(self._rows.items)
        for_rows = min(listed, max(room // 2, room - noted))
        # The notes never shrink, so that ticking an item does not shake the rows.
        for_notes = self._notes_height = max(1, min(max(noted, self._notes_height), room - for_rows))
        self._rows.styles.height, self._notes.styles.height = for_rows, for_notes
        ticked = sum(item.ticked for item in self._items)
        self._rule.show(
            dotted(
                (f"{ticked} of {counted(len(self._items), 'item')} ticked", tones.QUIET)
                if self._items
                else ("it asks for no grant", tones.QUIET),
                (f"{listed - for_rows} more in the list", tones.WARN) if listed > for_rows else None,
                (f"{noted - for_notes} more below: tab, then down", tones.WARN)
                if noted > for_notes
                else None,
            )
        )
