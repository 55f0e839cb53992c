"""Finding the workspace's agents, and how the rail shows them."""

import os
import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from textual.content import Content

from rbforge_core.conversations.records import CallOutcome, Conversation, ConversationState
from rbforge_core.strand.monitor import StrandFile, find_strands
from rbforge_screens.log_viewer.rail import RailFormat
from rbforge_screens.strand import words
from rbforge_screens.strand.snapshot import StrandSnapshot
from rbforge_widgets import tones
from rbforge_widgets.rows import Column
from rbforge_widgets.text import dotted, safe

_LONGEST_NAME = 22
# Looking for strands may use this share of a core, however many there are.
_LISTING_SHARE = 0.005


class ListedAgent(NamedTuple):
    """A conversation, or else a strand that no conversation in the ledger writes."""

    conversation: Conversation | None
    strand: StrandFile | None

    @property
    def source(self) -> str | Path:
        return self.conversation.conversation_id if self.conversation else self._file.path

    @property
    def name(self) -> str:
        return self.conversation.name if self.conversation else self._file.name

    @property
    def active_at(self) -> float:
        if self.conversation:
            return datetime.fromisoformat(self.conversation.updated_at).timestamp()
        return self._file.modified

    @property
    def _file(self) -> StrandFile:
        assert self.strand
        return self.strand


def listed_agents(conversations: Sequence[Conversation], strands: Sequence[StrandFile]) -> list[ListedAgent]:
    """The one that was active last comes first."""
    owned = {conversation.strand for conversation in conversations}
    agents = [ListedAgent(conversation, None) for conversation in conversations]
    agents += [ListedAgent(None, strand) for strand in strands if str(strand.path) not in owned]
    return sorted(agents, key=lambda agent: -agent.active_at)


class StrandFolder:
    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path))
        self.next_listing = 0.0
        """The earliest monotonic time for the next routine listing."""

    def strands(self) -> list[StrandFile]:
        began = time.thread_time()
        strands = find_strands(self.path)
        self.next_listing = time.monotonic() + (time.thread_time() - began) / _LISTING_SHARE
        return strands

    def name_of(self, path: Path) -> str:
        """`path` as an address spells it: relative to the folder, if it is inside."""
        return str(path.relative_to(self.path) if path.is_relative_to(self.path) else path)

    def locate(self, target: str) -> Path:
        """Look in the folder, then in the working directory. ValueError if no file can have that name."""
        given = Path(os.path.expanduser(target))
        if b"\0" in os.fsencode(given):
            raise ValueError(target)
        path = self.path / given
        if not os.path.lexists(path) and os.path.lexists(given):
            path = given
        return Path(os.path.realpath(path.parent), path.name)


def as_listed(snapshot: StrandSnapshot) -> ListedAgent:
    if snapshot.conversation:
        return ListedAgent(snapshot.conversation, None)
    overview = snapshot.overview
    name = overview.labels.get("agent") or overview.persona or overview.path.stem
    return ListedAgent(
        None, StrandFile(overview.path, name, dict(overview.labels), overview.modified or 0, 0)
    )


def state_of(conversation: Conversation) -> Content:
    """What needs a person comes first."""
    steered = conversation.state != ConversationState.RUNNING
    is_calling = conversation.last_call and conversation.last_call.outcome == CallOutcome.RUNNING
    parts = [
        safe("ALERT" if conversation.alert else "", tones.ALARM),
        safe(f"{conversation.held} held" if conversation.held else "", f"{tones.WARN} bold"),
        safe(conversation.state if steered else "", tones.WARN),
    ]
    return Content(", ").join(filter(None, parts)) or safe("in a call" if is_calling else "idle", tones.QUIET)


def _name(agent: ListedAgent) -> str:
    conversation = agent.conversation
    if conversation and conversation.parent_id:
        return f"↪ subagent {conversation.title}"
    return agent.name


def _state(agent: ListedAgent) -> Content:
    return state_of(agent.conversation) if agent.conversation else safe("strand", tones.QUIET)


def _columns(agents: Sequence[ListedAgent]) -> list[Column]:
    longest = max((safe(_name(agent)).cell_length for agent in agents), default=1)
    state = max((_state(agent).cell_length for agent in agents), default=1)
    outcome = max((_cells(agent)[-1].cell_length for agent in agents), default=0) or 1
    return [Column("", min(longest, _LONGEST_NAME)), Column("", state), Column(), Column("", outcome)]


def _cells(agent: ListedAgent) -> list[Content]:
    outcome = Content("")
    if agent.strand:
        last = safe(dotted(words.labels(agent.strand.labels), agent.strand.path.name), tones.QUIET)
    elif agent.conversation and (call := agent.conversation.last_call):
        last, outcome = words.call_name(call), words.outcome(call._replace(seconds=None))
    else:
        last = safe("no call yet", tones.QUIET)
    return [safe(_name(agent)), _state(agent), last, outcome]


AGENT_RAIL = RailFormat[ListedAgent](
    noun="strand",
    listed_as="agent",
    key=lambda agent: agent.source,
    columns=_columns,
    cells=_cells,
    age=lambda agent: words.ago(agent.active_at) if agent.active_at else "-",
    screen_rows_each=6,
    on_short_screen=True,
    parent=lambda agent: agent.conversation.parent_id if agent.conversation else None,
)
