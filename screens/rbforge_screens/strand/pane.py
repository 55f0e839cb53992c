"""The Strand pane."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, partialmethod
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from textual.content import Content

from rbforge_core.base.addresses import Address, Link, parse_address
from rbforge_core.conversations.records import Conversation
from rbforge_core.strand.monitor import StrandFile
from rbforge_screens.common.actions import PANE
from rbforge_screens.common.copying import Copyable
from rbforge_screens.common.dialogs import Choice
from rbforge_screens.log_viewer.feed import FeedFailed
from rbforge_screens.log_viewer.pane import LogChoice, LogPane
from rbforge_screens.log_viewer.panel import TextPanel
from rbforge_screens.log_viewer.viewer import LogViewer
from rbforge_screens.strand import empty, words
from rbforge_screens.strand.actions import STRAND
from rbforge_screens.strand.copyables import copyables_of
from rbforge_screens.strand.detail import EventDetail
from rbforge_screens.strand.events import EventList
from rbforge_screens.strand.heading import heading_rows
from rbforge_screens.strand.rail import (
    AGENT_RAIL,
    ListedAgent,
    StrandFolder,
    as_listed,
    listed_agents,
    state_of,
)
from rbforge_screens.strand.selection import AgentWatcher, StrandSelection
from rbforge_screens.strand.sentence import sentence
from rbforge_screens.strand.snapshot import StrandAlert, StrandQuery, StrandSnapshot
from rbforge_screens.strand.steering import STEERING_VERBS, SteeringControls, why_not_steer
from rbforge_screens.strand.summary import SUMMARY_HEIGHT, banner_rows, headline, summary_rows
from rbforge_widgets import tones
from rbforge_widgets.actions import MOVE
from rbforge_widgets.field import FilterField
from rbforge_widgets.text import counted, dotted, safe
from rbforge_widgets.viewer import TextPlace

_NEEDS_A_STRAND = {"links", "copy", "export", *(action.verb for action in STRAND.rows)} - {
    "choose",
    "held_calls",
}
_MOVES = {"older", "newer", *(action.verb for action in MOVE.rows)}
_NEEDS_THE_EVENT = {
    "follow",
    "alert",
    "links",
    "copy",
    "export",
    "next_change",
    "previous_change",
    "switch_rows",
    *STEERING_VERBS,
}
_STEP_LINK = "the trace step of this turn"
# Changes of stance are known only for replayed events. A key waits for the replay of up to this many.
_QUICK_REPLAY_EVENTS = 2000


class _StrandPosition(NamedTuple):
    query: StrandQuery
    screen_row: int
    detail: TextPlace


class StrandPane(LogPane[ListedAgent, AgentWatcher, StrandSnapshot]):
    ACTIONS = STRAND
    TICK_SECONDS = 1

    def __init__(self) -> None:
        super().__init__()
        shell = self.services
        self.selection = StrandSelection(self.feed, lambda: shell.workspace)
        self.banner, self.summary = TextPanel("shaded"), TextPanel()
        self.detail = EventDetail(shell.memory.parent, partial(self.key_for, STRAND))
        self.field = FilterField("filter: alert, or any text")
        self.events = EventList(self.selection)
        self.viewer = LogViewer(
            AGENT_RAIL,
            banners=[self.banner],
            listing=[self.field, self.events, self.summary],
            rows=self.events,
            summary=self.summary,
            detail=[self.detail],
            share=0.5,
            most=80,
        )
        self._folder = StrandFolder(self.services.memory.parent)
        self._steering = SteeringControls(self, self._steered)
        self._strands: Sequence[StrandFile] | None = None
        self._conversations: Sequence[Conversation] | None = None
        self._prefers_calls = False
        """Whether to show the open strand's calls, as soon as a conversation is known to write it."""
        self._verifying: StrandQuery | None = None
        self._announced: StrandAlert | None = None

    # Opening strands.

    @property
    def address(self) -> Address | None:
        if not (snapshot := self.selection.snapshot):
            return None
        if snapshot.query.by_call:
            number = snapshot.rows[snapshot.place] if snapshot.rows else None
            return Address("conversation", snapshot.query.conversation, number)
        event = snapshot.view.row.n if snapshot.view else None
        return Address("strand", self._folder.name_of(snapshot.query.path), event)

    def open(self, address: Address) -> None:
        def select_event() -> None:
            snapshot = self.selection.current
            if not snapshot or snapshot.query.event is None or not snapshot.overview.exists:
                return
            found = snapshot.selected and snapshot.selected.row.n == address.number
            self.selection.select(snapshot.rows[snapshot.place] if found else None)
            if not found:
                self.say(f"{snapshot.query.path.name} has no event {address.number}.", tones.WARN)

        if address.kind == "conversation":
            self._show(StrandQuery(conversation=address.target, row=address.number))
            return
        try:
            path = self._folder.locate(address.target)
        except ValueError:
            self.say(f"{address.target} cannot be a file's name.", tones.BAD)
            return
        self._show(StrandQuery(path, event=address.number), select_event)
        self._prefers_calls = address.number is None

    def open_log(self, log: ListedAgent) -> None:
        source = log.source
        self._show(StrandQuery(source) if isinstance(source, Path) else StrandQuery(conversation=source))
        self._prefers_calls = bool(log.strand)

    def state(self) -> _StrandPosition | None:
        query = self.selection.query
        return _StrandPosition(query, self.events.place.row, self.detail.place) if query else None

    def restore(self, state: _StrandPosition | None) -> None:
        def scroll(position: _StrandPosition) -> None:
            self.events.scroll_selection_to(position.screen_row)
            self.detail.restore(position.detail)

        if state and state.query != self.selection.query:
            self._show(state.query, partial(scroll, state))

    def _show(self, query: StrandQuery, then: Callable[[], object] | None = None) -> None:
        self.field.value, self.after_open = query.filter, then
        self._prefers_calls, self._verifying = False, None
        self.selection.open(query)

    def shown(self) -> None:
        super().shown()
        self._folder.next_listing = 0
        self.tick()

    def tick(self) -> None:
        if monotonic() >= self._folder.next_listing:
            self._list_strands()
        self.viewer.rail.refresh_ages()
        self._draw_heading()

    def reload(self) -> None:
        self.load(
            "agents", lambda: self.workspace.conversations.recent(), self._take_conversations, self._no_ledger
        )
        self._steering.refresh_sheet()

    def list_logs(self) -> None:
        self.reload()
        self._list_strands()

    def _list_strands(self) -> None:
        self.load("list", self._folder.strands, self._take_strands)

    def _take_strands(self, strands: Sequence[StrandFile]) -> None:
        self._strands = strands
        self._listed()

    def _take_conversations(self, conversations: Sequence[Conversation]) -> None:
        self._conversations = conversations
        self._listed()
        self._draw_heading()

    def _no_ledger(self, _cause: str) -> None:
        """The status row gives the cause, and strands can still be read."""
        self._take_conversations(self._conversations or ())

    def _listed(self) -> None:
        if self._strands is None or self._conversations is None:
            return
        agents = listed_agents(self._conversations, self._strands)
        new, key = self.show_listing(agents), self.key_for(STRAND, "choose")
        if not self.selection.query and agents:
            typed = self.field.value
            self.open_log(min(agents, key=_urgency))
            self.field.value = typed
            self.selection.filter(typed)
        elif not self.selection.query:
            self.field.display = False
            self.events.show((), empty=empty.no_strands(self._folder.path, key))
        elif new and not self._writes_open_strand(new[0]):
            self.say(f"New agent: {new[0].name}. {key} opens it.")

    def _writes_open_strand(self, agent: ListedAgent) -> bool:
        query, conversation = self.selection.query, agent.conversation
        return bool(query and conversation and conversation.strand == str(query.path))

    def on_feed_failed(self, event: FeedFailed) -> None:
        if not event.lasting and self.selection.snapshot:
            self.selection.give_up()

    # Drawing.

    def show_snapshot(self, snapshot: StrandSnapshot) -> None:
        query = self.selection.query
        if not query or snapshot.query.source != query.source:
            return
        if self._prefers_calls and snapshot.conversation and query.following:
            self._show(StrandQuery(conversation=snapshot.conversation.conversation_id, filter=query.filter))
            return
        self.selection.receive(snapshot)
        self._announce(snapshot)
        self.show_open_log(as_listed(snapshot))
        self.field.display = True
        self.field.note(_count(snapshot))
        self.events.show_snapshot(snapshot, empty.no_rows(snapshot, self._folder.name_of(query.path)))
        if self.selection.current:
            self.events.go_to(snapshot.place)
        has_rows = snapshot.row_count > 0
        self.viewer.show_sides(has_rows=has_rows, has_detail=has_rows, has_summary=snapshot.newest > 0)
        keys = (self.key_for(PANE, "open"), self.key_for(STRAND, "held_calls"))
        self.summary.show(partial(summary_rows, snapshot, *keys), SUMMARY_HEIGHT)
        self.detail.show_snapshot(snapshot)
        self.banner.show(partial(banner_rows, snapshot, self.key_for(STRAND, "alert")))
        self._draw_heading()

    def rail_hints(self) -> Sequence[Content]:
        return [self.hint("next_strand", "next")] if len(self.viewer.rail.items) > 1 else []

    def _draw_heading(self) -> None:
        if snapshot := self.selection.snapshot:
            opening = sentence(snapshot, self._conversations or (), self.hint)
            self.viewer.heading.show(partial(heading_rows, snapshot, opening, self.selection.new_events))

    def _announce(self, snapshot: StrandSnapshot) -> None:
        overview, alert = snapshot.overview, snapshot.alert
        if self._verifying and snapshot.query.rereads == self._verifying.rereads and overview.done:
            self._verifying = None
            verdict = "it lacks the last line that the ledger saw" if snapshot.lacks_head else overview.badge
            self.say(
                f"{overview.path.name}: {verdict}.",
                tones.BAD if overview.broken or snapshot.lacks_head else "",
            )
        # The top line announces a conversation's alerts.
        if alert and alert.live and alert != self._announced and not snapshot.conversation:
            self._announced = alert
            self.services.alert(headline(alert))
            if not self.display:
                self.say(f"Strand alert at event {alert.entry.row.n:,}: {headline(alert)}.", tones.ALARM)

    # Keys.

    def ready_for(self, verb: str) -> bool:
        if self._steering.busy or self.fetching:
            return False
        if verb in STEERING_VERBS and not self.up_to_date:
            return False
        if not self.viewer.rail.listed and not self.selection.query and not self.failures:
            return verb not in _MOVES | _NEEDS_THE_EVENT
        if verb in _MOVES:
            return self.up_to_date or self.selection.rows_are_current
        if verb not in _NEEDS_THE_EVENT:
            return True
        if self.failures or not (snapshot := self.selection.current):
            return self.up_to_date
        if verb in ("next_change", "previous_change"):
            return snapshot.overview.done or snapshot.overview.events > _QUICK_REPLAY_EVENTS
        return verb != "alert" or snapshot.alerts_searched

    def offers(self, verb: str) -> bool:
        none_found = self.viewer.rail.listed and not self.selection.query
        if (
            verb in ("next_change", "previous_change")
            and self.selection.query
            and self.selection.query.by_call
        ):
            return False
        return not (none_found and verb in _NEEDS_A_STRAND) and super().offers(verb)

    def label_of(self, verb: str) -> str:
        query = self.selection.query
        if verb == "switch_rows" and query and not query.by_call:
            return "calls"
        return "freeze view" if verb == "follow" and query and query.following else super().label_of(verb)

    def why_not(self, verb: str) -> str | None:
        snapshot = self.selection.snapshot
        if verb in STEERING_VERBS:
            return why_not_steer(verb, self._conversation)
        if verb in ("switch_rows", "verify", "figures") and snapshot and not snapshot.has_strand:
            return "this agent writes no strand"
        if verb == "switch_rows" and not self._conversation:
            return "the ledger has no calls for this strand"
        return super().why_not(verb)

    def footer_rank(self, verb: str) -> int | None:
        if verb == "held_calls":
            return None if any(one.held for one in self._conversations or ()) else 0
        if verb in (*STEERING_VERBS, "switch_rows") and self.why_not(verb):
            return 0
        if self.viewer.split.in_detail:
            return {"leave": 1, "older": 6, "newer": 6, "choose": 0}.get(verb)
        if verb == "open" and not self.viewer.split.single:
            return 23
        return super().footer_rank(verb)

    def filter_changed(self, text: str) -> None:
        self.selection.filter(text)

    def copyables(self) -> Sequence[Copyable]:
        snapshot = self.selection.snapshot
        return copyables_of(snapshot, self.address) if snapshot and self.address else ()

    def action_links(self) -> None:
        def links() -> list[Link]:
            if pages:
                calls = [page.detail.summary for page in pages]
                places = [Address("conversation", call.conversation_id, call.number) for call in calls]
                return list(dict.fromkeys(link for place in places for link in self.workspace.links(place)))
            if not step or step.kind != "trace":
                return [Link("what its host tied it to" if step else _STEP_LINK, step)]
            return [Link(_STEP_LINK, step), *self.workspace.links(step)]

        view = self.selection.snapshot.view if self.selection.snapshot else None
        pages = self.selection.snapshot.pages if self.selection.snapshot else ()
        step = parse_address(view.row.link or "") if view else None
        if address := self.address:
            self.fetch(links, partial(self.choose_link, address))

    def action_follow(self) -> None:
        following = self.selection.query and self.selection.query.following
        self.selection.select((self.events.selected or 0) if following else None)

    def action_older(self) -> None:
        self.events.move(-1)

    def action_newer(self) -> None:
        self.events.move(1)

    def action_alert(self) -> None:
        snapshot = self.selection.current
        if snapshot and (call := snapshot.alerted_call):
            self.open(Address("conversation", call.conversation_id, call.number))
        elif snapshot and snapshot.alert:
            self._go_to(snapshot, snapshot.alert.entry.row.index)
        else:
            self.say("There is no recent alert to go to. The filter `alert` finds every one.")

    def action_next_change(self) -> None:
        if snapshot := self.selection.current:
            self._go_to_change(snapshot, snapshot.change_after, "later")

    def action_previous_change(self) -> None:
        if snapshot := self.selection.current:
            self._go_to_change(snapshot, snapshot.change_before, "earlier")

    def action_verify(self) -> None:
        self.selection.reread()
        self._verifying = self.selection.query

    def action_figures(self) -> None:
        self.detail.shows_figures = not self.detail.shows_figures
        if snapshot := self.selection.snapshot:
            self.detail.show_snapshot(snapshot)
            if self.viewer.split.single and self.viewer.has_detail:
                self.viewer.split.show_detail()

    def action_switch_rows(self) -> None:
        """Stays on the same call or event."""
        snapshot, conversation = self.selection.snapshot, self._conversation
        if not (snapshot and conversation):
            return
        call = snapshot.pages[0].detail.summary if snapshot.pages and not snapshot.query.following else None
        if snapshot.query.by_call:
            self.open(Address("strand", conversation.strand or "", call.event if call else None))
            self._prefers_calls = False
        else:
            self.open(
                Address("conversation", (call or conversation).conversation_id, call.number if call else None)
            )

    @property
    def _conversation(self) -> Conversation | None:
        return self.selection.snapshot.conversation if self.selection.snapshot else None

    def _steer(self, verb: str) -> None:
        if self._conversation:
            getattr(self._steering, verb)(self._conversation)

    action_pause = partialmethod(_steer, "pause")
    action_resume = partialmethod(_steer, "resume")
    action_stop = partialmethod(_steer, "stop")
    action_dismiss = partialmethod(_steer, "dismiss")

    def action_held_calls(self) -> None:
        self._steering.answer_held(self._conversation)

    def _steered(self) -> None:
        self.feed.tell(lambda watcher: watcher.poll())

    def action_next_strand(self) -> None:
        self.step_rail(1)

    def action_previous_strand(self) -> None:
        self.step_rail(-1)

    def action_choose(self) -> None:
        choices: list[LogChoice] = [
            Choice(safe(agent.name, tones.STRONG), partial(self.open_log, agent), self._about(agent))
            for agent in sorted(self.viewer.rail.items, key=lambda agent: -agent.active_at)
            if agent.active_at
        ]
        self.choose_log(choices, "its path, with /N after it for event N")

    def _about(self, agent: ListedAgent) -> Content:
        ago = f"{words.ago(agent.active_at)} ago"
        if agent.strand:
            return dotted(ago, self._folder.name_of(agent.strand.path), words.labels(agent.strand.labels))
        return dotted(ago, state_of(agent.conversation) if agent.conversation else None)

    def _go_to_change(self, snapshot: StrandSnapshot, row: int | None, direction: str) -> None:
        if row is not None:
            self._go_to(snapshot, row)
        if snapshot.overview.replay_to < snapshot.overview.events:
            found = "No change found." if row is None else "Changes may have been skipped."
            self.say(f"{found} They show only in replayed events.", tones.WARN)
        elif row is None:
            self.say(f"The stance changes at no {direction} event.")

    def _go_to(self, snapshot: StrandSnapshot, row: int) -> None:
        """Clears the filter if it hides the row."""
        at = bisect_left(snapshot.rows, row)
        if at < len(snapshot.rows) and snapshot.rows[at] == row:
            self.events.go_to(at)
            self.selection.select(row)
        else:
            self._show(replace(snapshot.query, row=row, event=None, filter=""))


def _urgency(agent: ListedAgent) -> int:
    """The pane opens on an agent that needs a person, and on a parent rather than its subagent."""
    if not (conversation := agent.conversation):
        return 2
    return 0 if conversation.held else 1 if conversation.alert else 3 if conversation.parent_id else 2


def _count(snapshot: StrandSnapshot) -> str:
    if not snapshot.query.filter.strip():
        return f"{counted(snapshot.newest, 'call' if snapshot.query.by_call else 'event')} "
    return f"{len(snapshot.rows):,} of {snapshot.row_count:,}{' so far' if snapshot.searching else ''} "
