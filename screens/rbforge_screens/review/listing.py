"""The Review pane's left side: the queue as a list, with its filter, marks and empty states."""

from collections.abc import Sequence
from typing import NamedTuple

from rbforge_core.base.clock import age
from rbforge_core.tools.proposals.proposal import REVIEW_CATEGORIES
from rbforge_core.tools.versions.records import Decision, QueuedVersion
from rbforge_core.workspace import Workspace
from rbforge_screens.common.dialogs import ShortText
from rbforge_widgets import tones
from rbforge_widgets.field import FilterField
from rbforge_widgets.lines import Line, heading, line
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.split import Side
from rbforge_widgets.text import Text, counted, fit, safe, styled

COLUMNS = (
    Column("NAME"),
    Column("AGE", 4, right=True),
    Column("CATEGORY", 14, needs=110),
    Column("WHY IT WAITS", needs=70),
)
_DECISION_TONES = {"approved": tones.GOOD, "rejected": tones.BAD, "revoked": tones.BAD}


class QueueRow(NamedTuple):
    """A tool that waits for review or, without `waiting`, a version that was opened by its address."""

    name: str
    number: int | None
    waiting: QueuedVersion | None = None
    search_text: str = ""

    @property
    def key(self) -> tuple[str, int | None]:
        # A waiting tool keeps its row when another version takes its place.
        return self.name, 0 if self.waiting else self.number


class QueueSnapshot(NamedTuple):
    entries: Sequence[QueueRow]
    decisions: Sequence[Decision]
    damage: str
    token: object
    """The workspace's change token, from before the reading."""


class QueueList(Side):
    DEFAULT_CSS = "QueueList FilterField { padding-right: 2; }"

    def __init__(self) -> None:
        self.field = FilterField()
        self.rows: RowList[QueueRow] = RowList(COLUMNS, _cells, key=lambda row: row.key, sign=self._sign)
        self.rows.show((), empty=[line(("Reading…", tones.QUIET))])
        self._overview = ShortText()
        self._overview.can_focus = False
        super().__init__(self._overview, self.field, self.rows)
        self.queue: QueueSnapshot | None = None
        self.marked: set[str] = set()
        """The digests marked for rejection."""
        self.has_extra_row = False
        """Whether a row is listed that is not in the queue, or that the filter would hide."""

    def show_rows(self, keep: QueueRow | None, clear_key: str) -> None:
        """List the rows that match the filter, and `keep` too."""
        assert self.queue is not None
        self.marked &= {entry.waiting.digest for entry in self.queue.entries if entry.waiting}
        entries = list(self.queue.entries)
        for word in self.field.value.casefold().split():
            entries = [entry for entry in entries if word in entry.search_text]
        self.has_extra_row = keep is not None and all(entry.key != keep.key for entry in entries)
        if keep and self.has_extra_row:
            entries.insert(self.rows.index, keep)
        self._overview.show(_overview(self.queue.entries))
        self.field.display = anything = bool(entries or self.queue.entries)
        self.rows.columns = COLUMNS if anything else ()
        no_match = [line("No match. ", (clear_key, tones.KEY), " clears the filter.")]
        self.rows.show(entries, empty=no_match if anything else _nothing_waiting(self.queue))

    def add_row(self, entry: QueueRow) -> None:
        self.has_extra_row = True
        # An empty queue has no columns, and this row can be drawn before the queue is next listed.
        self.rows.columns = COLUMNS
        self.rows.show([entry, *self.rows.items])
        self.rows.select(entry.key)

    def _sign(self, entry: QueueRow) -> Text:
        if entry.waiting and entry.waiting.digest in self.marked:
            return safe("x", tones.WARN)
        return safe("!", tones.ALARM) if entry.waiting and entry.waiting.changed else ""


def read_queue(workspace: Workspace, before: QueueSnapshot | None) -> QueueSnapshot:
    """Rows that were there `before` keep their order, and arrivals join the end."""
    token = workspace.change_token()
    if before and before.token == token:
        return before
    places = {entry.name: place for place, entry in enumerate(before.entries if before else ())}
    waiting = sorted(workspace.queue(), key=lambda one: places.get(one.name, len(places)))
    entries = [
        QueueRow(one.name, one.number, one, f"{one.name} cat:{one.category} {one.reason}".casefold())
        for one in waiting
    ]
    return QueueSnapshot(entries, recent_decisions(workspace, 5), workspace.damage(), token)


def recent_decisions(workspace: Workspace, count: int) -> list[Decision]:
    """Newest first. Retries are recorded among them, but decide nothing."""
    return [one for one in workspace.recent_decisions(count + 100) if one.kind != "retried"][:count]


def _overview(entries: Sequence[QueueRow]) -> list[Line]:
    """The sentence above the list. It is also the legend for `!`."""
    if not entries:
        return []
    waits = f"{counted(len(entries), 'tool')} {'waits' if len(entries) == 1 else 'wait'} for your decision."
    is_edited = any(entry.waiting and entry.waiting.changed for entry in entries)
    return [line(waits, (" ! marks one that was edited outside RBForge." if is_edited else "", tones.ALARM))]


def _cells(entry: QueueRow) -> list[Text]:
    name = styled(entry.name, (f" v{entry.number}" if entry.number else "", tones.QUIET))
    if not (waiting := entry.waiting):
        return [name, safe("open", tones.ACCENT), "", safe("it does not wait", tones.QUIET)]
    why = safe(waiting.reason, tones.ALARM if waiting.changed else tones.QUIET, limit=200)
    return [name, safe(age(waiting.queued_at), tones.QUIET), waiting.category, why]


def decision_word(decision: Decision) -> Text:
    return safe(decision.kind.replace("_", " "), _DECISION_TONES.get(decision.kind, ""))


def _nothing_waiting(queue: QueueSnapshot) -> list[Line]:
    lines = [line(("Nothing waiting", tones.STRONG)), Line()]
    if queue.damage:
        lines = [line(("The memory file is damaged at ", tones.ALARM), queue.damage), Line(), *lines]
    lines.append(
        line(
            f"A tool comes here if its category is {', '.join(REVIEW_CATEGORIES[:-1])} or "
            f"{REVIEW_CATEGORIES[-1]}; if it asks for a grant or for review; if it breaks a saved case or "
            "was forged after an alert; or if its record was edited outside RBForge. An agent's call comes "
            "here when it is held."
        )
    )
    if queue.decisions:
        lines += [Line(), heading("Last decisions")]
    for decision in queue.decisions:
        when = safe(f"{age(decision.at):>4} ago  ", tones.QUIET) + fit(decision_word(decision), 13)
        reason = safe(f": {decision.reason}" if decision.reason else "", tones.QUIET, limit=80)
        about = styled(f"{decision.name} v{decision.number}", (f" by {decision.who}", tones.QUIET), reason)
        lines.append(Line(about, when))
    return lines
