"""The grant sheet: choose the terms, retry under them, and approve exactly what is shown."""

import asyncio
import json
import threading
from collections.abc import Callable, Iterable
from functools import partial

from textual.widget import Widget

from rbforge_core.base.data import parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.tools.review.decisions import StaleError, parse_expiry
from rbforge_core.tools.review.evidence import Evidence, noun
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.versions.records import Decision
from rbforge_screens.common.dialog import Dialog
from rbforge_screens.common.shell import ROUTE
from rbforge_screens.review import terms
from rbforge_screens.review.actions import SHEET
from rbforge_screens.review.page import Overtaken, overtaken
from rbforge_screens.review.sheet_rows import ARGUMENTS, EXPIRY, TermRows
from rbforge_screens.review.sheet_text import plan_lines, retry_lines, said
from rbforge_screens.review.terms import Item, Plan
from rbforge_screens.review.views import local_time
from rbforge_screens.review.waiting import arrived
from rbforge_widgets import tones
from rbforge_widgets.field import Field
from rbforge_widgets.line_widget import Rule
from rbforge_widgets.lines import Line, wrap
from rbforge_widgets.text import counted, dotted, safe, styled
from rbforge_widgets.viewer import TextView

# The top line, two rules and the foot.
_OTHER_ROWS = 5


class GrantSheet(Dialog[Decision | Overtaken]):
    """Bound to the evidence that it was opened on: its digest and its standing go with the decision."""

    ACTIONS = SHEET

    def __init__(self, evidence: Evidence, verb: str) -> None:
        version = evidence.version
        # The digest comes first, since a name can be as wide as the screen.
        digest = (version.digest[:12], tones.ACCENT)
        super().__init__(styled(f"{verb} ", digest, f" {version.name} v{version.number}"))
        self._evidence = evidence
        self._items = terms.first_items(evidence)
        earlier = terms.last_approval(evidence)
        self._expires = (earlier.expires_at or "") if earlier and not earlier.expired else ""
        self._arguments: str | None = None
        self._plan: Plan | None = None
        self._planned = asyncio.Event()
        self._trouble: list[Line] = []
        self._retried: Run | None = None
        self._retrying: threading.Event | None = None
        self._deciding = False
        self._notes_height = 0
        self._take: Callable[[str], None] | None = None
        self._rows = TermRows()
        self._field, self._rule, self._notes = Field(), Rule(), TextView()
        self._field.display = False

    def body(self) -> Iterable[Widget]:
        return self._rows, self._field, self._rule, self._notes

    def on_mount(self) -> None:
        self._replan()
        self.load("sample", self._sample, self._sampled)

    def on_unmount(self) -> None:
        self.action_stop()

    def on_resize(self) -> None:
        self._draw()

    def warn(self, news: Overtaken) -> None:
        self._trouble = [
            said("STALE", tones.ALARM, (f"{news.news}. This approval will be refused.", tones.ALARM))
        ]
        self._draw()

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
            return "a retry is running" if self._retrying else "the approval is being saved"
        if verb == "tick" and not isinstance(self._rows.selected, Item):
            return "this row is not an item of the grant"
        return None

    def label_of(self, verb: str) -> str:
        row = self._rows.selected
        if not isinstance(row, Item):
            return ""
        return {"tick": "untick" if row.ticked else "tick", "change": "narrow"}.get(verb, "")

    def action_hint(self) -> None:
        self.say(f"Only {self.key_for(SHEET, 'commit')} approves.")

    def action_tick(self) -> None:
        if isinstance(row := self._rows.selected, Item):
            self._put(row._replace(ticked=not row.ticked), row)

    def action_change(self) -> None:
        row = self._rows.selected
        if isinstance(row, Item):
            self._ask(noun(row.key), row.value, "", partial(self._take_value, row))
        elif row == EXPIRY:
            self.action_expiry()
        else:
            self._ask("arguments", self._arguments or "", "a JSON object", self._take_arguments)

    def action_add(self) -> None:
        example = "read PATH, write PATH, exec PROGRAM, host NAME:PORT or section PATH"
        self._ask("add", "", example, lambda text: self._put(terms.typed_item(text)))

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

    async def action_retry(self) -> None:
        def ended(run: Run | None) -> None:
            self._retrying, self._retried = None, run
            refused = run.missing.items() if run else ()
            self._items = terms.offered(self._evidence, self._items, refused, terms.REFUSED)
            self._replan()

        def failed(cause: str) -> None:
            ended(None)
            self.say(cause, tones.BAD)

        if plan := await self._sound_plan("retry"):
            self._retrying = threading.Event()
            self.act(partial(self._retry, plan, self._arguments, self._retrying), ended, failed)
            self._draw()

    async def action_commit(self) -> None:
        def decided(outcome: Decision | Overtaken) -> None:
            self.dismiss(outcome)
            over.set()

        def failed(cause: str) -> None:
            self._deciding, self._trouble = False, [said("REFUSED", tones.ALARM, cause)]
            self._draw()
            over.set()

        over = asyncio.Event()
        if plan := await self._sound_plan("approve"):
            self._deciding = True
            self.act(partial(self._approve, plan, self._expires), decided, failed)
            await arrived(over)

    async def _sound_plan(self, verb: str) -> Plan | None:
        if not await arrived(self._planned) or not self._plan:
            self.say(f"Cannot {verb}: the grant has not been resolved.", tones.WARN)
        elif self._plan.refusals:
            self.say(f"Cannot {verb}: untick or narrow what cannot be granted.", tones.WARN)
        else:
            return self._plan
        return None

    def _approve(self, plan: Plan, expires: str) -> Decision | Overtaken:
        version, seen = self._evidence.version, self._evidence.standing
        try:
            review = self.workspace.review(ROUTE)
            return review.approve(version.name, version.digest, grant=plan.saved, expires=expires, seen=seen)
        except StaleError:
            return overtaken(self.workspace, self._evidence)

    def _retry(self, plan: Plan, text: str | None, cancel: threading.Event) -> Run:
        version, arguments = self._evidence.version, parse_json(text or self._sample(), "the arguments")
        review = self.workspace.review(ROUTE)
        return review.retry(version.name, version.digest, plan.saved, arguments, Control(cancel=cancel))

    def _sample(self) -> str:
        try:
            return json.dumps(self.workspace.sample_arguments(self._evidence.version), ensure_ascii=False)
        except InputError:
            # None can be made from this schema; a retry names the fields to fill in.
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

    def _take_value(self, item: Item, text: str) -> None:
        if text != item.value:
            self._put(terms.typed_item(text, item.key), item)

    def _take_expiry(self, text: str) -> None:
        self._expires = parse_expiry(text) or ""

    def _take_arguments(self, text: str) -> None:
        if not isinstance(parse_json(text, "the arguments"), dict):
            raise InputError("The arguments must be a JSON object.")
        self._arguments = text

    def _put(self, item: Item, instead_of: Item | None = None) -> None:
        kept = [one for one in self._items if one == instead_of or one.pair != item.pair]
        self._items = [item if one == instead_of else one for one in kept] if instead_of else [*kept, item]
        self._replan()
        self._rows.select(item.pair)

    def _replan(self) -> None:
        def planned(plan: Plan | None) -> None:
            if items is self._items:
                self._plan = plan
                self._planned.set()
                self._draw()

        def failed(cause: str) -> None:
            self._trouble = [said("FAILED", tones.ALARM, cause)]
            planned(None)

        items = self._items
        self._planned.clear()
        self.load("plan", lambda: terms.make_plan(self.workspace, self._evidence, items), planned, failed)
        self._draw()

    def _draw(self) -> None:
        lines = list(self._trouble)
        if self._retrying:
            lines.append(said("RETRY", tones.KEY, "running under the ticked grant…"))
        elif self._retried and self._plan:
            lines += retry_lines(
                self._evidence, self._retried, current=self._retried.grant == self._plan.saved
            )
        lines += plan_lines(self._plan, local_time(self._expires)) if self._plan else ()
        settings = {EXPIRY: local_time(self._expires) or "never", ARGUMENTS: self._arguments or ""}
        hint = styled((self.key_for(SHEET, "expiry"), tones.KEY), (" sets it", tones.QUIET))
        self._rows.show_terms(self._items, settings, self._plan.remarks if self._plan else {}, hint)
        self._notes.show(lines, keep_place=lines == self._notes.lines)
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
                else ("it asks for nothing", tones.QUIET),
                (f"{listed - for_rows} more in the list", tones.WARN) if listed > for_rows else None,
                (f"{noted - for_notes} more below: tab, then down", tones.WARN)
                if noted > for_notes
                else None,
            )
        )
