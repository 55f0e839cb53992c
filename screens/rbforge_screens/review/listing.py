"""The queue as a list: its rows, its filter, and what it says when it has none."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from rbforge_core.base.clock import age
from rbforge_core.tools.proposals.proposal import REVIEW_CATEGORIES
from rbforge_core.tools.versions.records import Decision, Waiting
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, heading, line
from rbforge_widgets.rows import Column
from rbforge_widgets.text import Text, fit, safe, styled

if TYPE_CHECKING:
    from rbforge_core.workspace import Workspace

COLUMNS = (
    Column("NAME"),
    Column("AGE", 4, right=True),
    Column("CATEGORY", 14, needs=110),
    Column("WHY IT WAITS", needs=70),
)
_DEED_TONES = {"approved": tones.GOOD, "rejected": tones.BAD, "revoked": tones.BAD}


class Entry(NamedTuple):
    """A row: a tool that waits or, without `waiting`, a version that was opened by its address."""

    name: str
    number: int | None
    waiting: Waiting | None = None
    spelled: str = ""
    """What the filter looks through."""

    @property
    def key(self) -> tuple[str, int | None]:
        # A waiting tool keeps its row when another version takes its place.
        return self.name, 0 if self.waiting else self.number


class Queue(NamedTuple):
    entries: Sequence[Entry]
    decisions: Sequence[Decision]
    damage: str
    token: object
    """The workspace's change token, from before the reading."""


def read_queue(workspace: "Workspace", before: Queue | None) -> Queue:
    """Rows that were there `before` keep their order, and arrivals join the end."""
    token = workspace.change_token()
    if before and before.token == token:
        return before
    places = {entry.name: place for place, entry in enumerate(before.entries if before else ())}
    waiting = sorted(workspace.queue(), key=lambda one: places.get(one.name, len(places)))
    entries = [
        Entry(one.name, one.number, one, f"{one.name} cat:{one.category} {one.reason}".casefold())
        for one in waiting
    ]
    return Queue(entries, recent_decisions(workspace, 5), workspace.damage(), token)


def recent_decisions(workspace: "Workspace", count: int) -> list[Decision]:
    """Newest first. Retries are recorded among them, but decide nothing."""
    return [one for one in workspace.recent_decisions(count + 100) if one.kind != "retried"][:count]


def matching(entries: Sequence[Entry], text: str) -> list[Entry]:
    """The entries whose name, `cat:CATEGORY` or reason holds every word."""
    found = list(entries)
    for word in text.casefold().split():
        found = [entry for entry in found if word in entry.spelled]
    return found


def cells(entry: Entry) -> list[Text]:
    name = styled(entry.name, (f" v{entry.number}" if entry.number else "", tones.QUIET))
    if not (waiting := entry.waiting):
        return [name, safe("open", tones.ACCENT), "", safe("it does not wait", tones.QUIET)]
    why = safe(waiting.reason, tones.ALARM if waiting.changed else tones.QUIET, limit=200)
    return [name, safe(age(waiting.queued_at), tones.QUIET), waiting.category, why]


def deed(decision: Decision) -> Text:
    return safe(decision.kind.replace("_", " "), _DEED_TONES.get(decision.kind, ""))


def nothing_waiting(queue: Queue) -> list[Line]:
    lines = [line(("Nothing waiting", tones.STRONG)), Line()]
    if queue.damage:
        lines = [line(("The memory file is damaged at ", tones.ALARM), queue.damage), Line(), *lines]
    lines.append(
        line(
            f"A tool comes here if its category is {', '.join(REVIEW_CATEGORIES[:-1])} or "
            f"{REVIEW_CATEGORIES[-1]}; if it asks for a grant or for review; if it breaks a saved case or "
            "was forged after a security alert; or if its record was edited from outside."
        )
    )
    if queue.decisions:
        lines += [Line(), heading("Last decisions")]
    for decision in queue.decisions:
        when = safe(f"{age(decision.at):>4} ago  ", tones.QUIET) + fit(deed(decision), 13)
        reason = safe(f": {decision.reason}" if decision.reason else "", tones.QUIET, limit=80)
        about = styled(f"{decision.name} v{decision.number}", (f" by {decision.who}", tones.QUIET), reason)
        lines.append(Line(about, when))
    return lines
