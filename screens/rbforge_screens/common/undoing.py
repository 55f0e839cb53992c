"""Undoing a run, behind a sheet that lists its files and the requests that cannot be taken back."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from textual.widget import Widget

from rbforge_core.tools.runs.records import Run, RunKind
from rbforge_screens.common.actions import UNDO
from rbforge_screens.common.dialog import Dialog
from rbforge_screens.common.dialogs import ShortText
from rbforge_screens.common.engine_client import EngineClient
from rbforge_screens.common.type_ahead import wait_until
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, labelled, line
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.text import Text, counted, safe, styled

if TYPE_CHECKING:
    from rbforge_core.tools.undo.undoing import UndoPreview

# A preview gives the changes that the undo would make, which are the reverse of the run's.
_VERBS = {"deleted": ("remove", tones.ALARM), "created": ("bring back", ""), "modified": ("change back", "")}
_MOST_ROWS = 8
_LONGEST_URL = 200
_LONGEST_PATHS = 100


class _UndoRow(NamedTuple):
    path: str
    change: str
    has_conflict: bool


def why_no_undo(run: Run | None) -> str | None:
    """What can be told without asking the engine."""
    if run is None:
        return "no run is selected"
    return "nothing in a rehearsal is real" if run.kind is RunKind.REHEARSAL else None


async def undo_run(owner: EngineClient, run: Run, then: Callable[[Run], object]) -> None:
    """Ask first. `then` gets the undo's own record."""

    def ask(preview: "UndoPreview") -> None:
        if preview.refusal and not preview.conflicts:
            owner.say(f"{preview.refusal[0].upper()}{preview.refusal[1:]}.", tones.WARN)
        elif owner.display and owner.screen.is_active:
            owner.ask(UndoSheet(run, preview), done)

    def done(undo: Run) -> None:
        files = counted(len(undo.changes), "file")
        owner.say(
            f"Undid run {run.id} for {files}. That is run {undo.id}, which can be undone too.", tones.GOOD
        )
        then(undo)

    owner.fetch(lambda: owner.workspace.undo_preview(run.id), ask)
    await wait_until(lambda: not owner.fetching)


class UndoSheet(Dialog[Run]):
    """A file that was edited after the run cannot be ticked. The others can be undone without it."""

    ACTIONS = UNDO
    CONFIRMING = ("accept",)

    def __init__(self, run: Run, preview: "UndoPreview") -> None:
        super().__init__(f"Undo run {run.id} of {run.name}?")
        self._run, self._preview = run, preview
        conflicts = set(preview.conflicts)
        changes = dict.fromkeys(preview.conflicts, "") | {one.path: one.change for one in preview.changes}
        rows = [_UndoRow(path, change, path in conflicts) for path, change in changes.items()]
        self._ticked = {row.path for row in rows if not row.has_conflict}
        self._undoing = False
        self._rows: RowList[_UndoRow] = RowList([Column(width=3), Column(width=12), Column()], self._cells)
        self._rows.styles.height = min(len(rows), _MOST_ROWS)
        self._rows.show(rows)
        self._about, self._requests = ShortText(), ShortText(list(self._request_lines()))
        self._about.can_focus = False
        self._requests.can_focus = bool(preview.requests)
        self._requests.styles.max_height = _MOST_ROWS - 1

    def body(self) -> Iterable[Widget]:
        return self._about, self._rows, self._requests

    def on_mount(self) -> None:
        self._draw()
        self.mark_painted()

    def why_not(self, verb: str) -> str | None:
        if verb == "accept" and self._rows.items and not self._ticked:
            return "no file is ticked; esc leaves everything as it is"
        if verb == "tick" and (not (row := self._rows.selected) or row.has_conflict):
            return "undoing this file would lose what it holds now"
        return None

    def label_of(self, verb: str) -> str:
        row = self._rows.selected
        return "untick" if verb == "tick" and row and row.path in self._ticked else ""

    def action_tick(self) -> None:
        if row := self._rows.selected:
            self._ticked ^= {row.path}
            self._draw()

    def action_tick_all(self) -> None:
        possible = {row.path for row in self._rows.items if not row.has_conflict}
        self._ticked = set() if self._ticked == possible else possible
        self._draw()

    def action_hint(self) -> None:
        self.say(f"Press {self.key_for(UNDO, 'accept')} to undo.")

    async def action_accept(self) -> None:
        def undone(undo: Run) -> None:
            self._undoing = False
            self.dismiss(undo)

        def failed(cause: str) -> None:
            self._undoing = False
            self._about.show([line((f"{cause}. ", tones.ALARM), "Press esc, then undo again to pick files.")])

        if not self._undoing:
            paths = None if len(self._ticked) == len(self._rows.items) else sorted(self._ticked)
            self._undoing = True
            self.act(lambda: self.workspace.undo(self._run.id, paths), undone, failed)
            await wait_until(lambda: not self._undoing)

    def _draw(self) -> None:
        total, conflicts = len(self._rows.items), len(self._preview.conflicts)
        files = (
            counted(total, "file")
            if len(self._ticked) == total
            else f"{len(self._ticked):,} of {total:,} files"
        )
        lines = [line(f"This undoes what the run did to {files if total else 'folders'}.")]
        if conflicts:
            left = f"{counted(conflicts, 'file')} will be left alone: edited since, or no copy was kept."
            lines.append(line((left, tones.WARN)))
        if special := self._preview.not_restored:
            names = safe(", ".join(special), tones.WARN, limit=_LONGEST_PATHS)
            lines.append(line(("Pipes, sockets and devices are not restored: ", tones.WARN), names))
        if self._preview.overlapped:
            lines.append(
                line(("Another run wrote here at the same time, so this may undo its work too.", tones.WARN))
            )
        self._about.show(lines)
        self._rows.refresh()

    def _cells(self, row: _UndoRow) -> list[Text]:
        if row.has_conflict:
            return ["", safe("leave alone", tones.WARN), row.path]
        box = safe("[x]", tones.GOOD) if row.path in self._ticked else "[ ]"
        return [box, styled(_VERBS[row.change]), row.path]

    def _request_lines(self) -> Iterable[Line]:
        if requests := self._preview.requests:
            yield line(
                (f"It also sent {counted(len(requests), 'request')}, which cannot be undone:", tones.WARN)
            )
        # Those that may have changed something come first.
        for request in sorted(requests, key=lambda one: one.method in ("GET", "HEAD")):
            yield labelled("", safe(f"{request.method} {request.url}", limit=_LONGEST_URL), width=2)
