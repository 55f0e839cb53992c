"""The interface of a trace, whether it is stored in the ledger or in a file."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from rbforge_core.agent.payloads import (
    GoalPayload,
    object_of,
)
from rbforge_core.agent.replay_entries import trace_entries
from rbforge_core.base.addresses import Address
from rbforge_core.base.data import Json
from rbforge_core.debugger import Point
from rbforge_core.traces.records import TraceRecord
from rbforge_core.traces.steps import TraceStep

TraceSource = Literal["goal", "conversation", "debug log", "guardrail trace", "forge trace", "file"]
FileChangeKind = Literal["", "truncated", "replaced", "removed", "recreated"]


@dataclass(frozen=True)
class TraceOverview:
    """A trace as a whole. `target` is a goal's id or a file's path, as an address spells it."""

    target: str
    source: TraceSource
    title: str
    state: str = ""
    """`running`, `waiting` for a runner, `unfinished`, or how it ended. A forge trace has none, and a
    conversation is `open`, `paused` or `stopped`."""
    details: str = ""
    steps: int | None = None
    """The last step's number; None if the file has not been read."""
    updated_at: str = ""
    model: str | None = None
    worker: str | None = None
    conversations: int = 1
    bad_lines: int = 0
    problem: str = ""
    """Why it cannot be read."""
    exists: bool = True

    @property
    def address(self) -> Address:
        return Address("trace", self.target)

    @property
    def ended(self) -> bool:
        return self.state not in ("", "running", "waiting", "unfinished", "open", "paused", "stopped")

    def to_dict(self) -> Json:
        shown = {key: value for key, value in vars(self).items() if key not in ("problem", "exists")}
        return {"address": str(self.address), **shown}


class Trace(ABC):
    """Rows count from 0; a row is a step or a bad line. For one thread's use.

    `poll` looks for changes, and `work` takes them in a slice at a time. A step is parsed when asked for.
    """

    def __init__(self) -> None:
        self.marks = bytearray()
        """One for each row; see `marks`."""
        self.file_change: FileChangeKind = ""
        self.generation = 0
        """Goes up when the file is replaced or truncated, so that the rows start again."""
        self._touched: int | None = None
        self._settings: tuple[object, Json] = (None, {})

    def __len__(self) -> int:
        return len(self.marks)

    def read_all(self) -> None:
        while self.work():
            pass

    def take_touched(self) -> int | None:
        """The first row that has changed since this was last asked."""
        touched, self._touched = self._touched, None
        return touched

    def entries(self, conversation: str) -> Iterator[Json]:
        """A conversation as `guardrails.replay` takes it. Entries are read as they are pulled."""
        records = self.records(conversation)
        if (first := next(records, None)) and first.event:
            yield from trace_entries(one.event for one in chain([first], records) if one.event)
        elif first:
            yield from (one.body for one in chain([first], records))

    def settings(self, conversation: str) -> Json:
        """The guardrails' settings at its start, if they were recorded."""
        asked = (self.generation, conversation)
        if self._settings[0] != asked:
            first = next(self.records(conversation), None)
            settings = first.body.get("settings") if first and first.type == "settings" else None
            if first and isinstance(first.data, GoalPayload):
                settings = first.data.guardrails
            self._settings = (asked, object_of(settings))
        return self._settings[1]

    def _touch(self, row: int) -> None:
        if self._touched is None or row < self._touched:
            self._touched = max(0, row)

    @property
    @abstractmethod
    def progress(self) -> float:
        """How much `work` has taken in, from 0 to 1."""

    @property
    @abstractmethod
    def marked(self) -> int:
        """How many rows have their final mark so far."""

    @abstractmethod
    def poll(self) -> bool:
        """Whether it has changed."""

    @abstractmethod
    def work(self) -> bool:
        """False if there was nothing to do."""

    @abstractmethod
    def overview(self) -> TraceOverview: ...

    @abstractmethod
    def step(self, row: int) -> TraceStep: ...

    @abstractmethod
    def row_of(self, number: int) -> int | None: ...

    @abstractmethod
    def row_before(self, row: int) -> int | None:
        """The step before it in the same conversation."""

    @abstractmethod
    def conversation_of(self, row: int) -> str | None:
        """None for a row that holds no verdict."""

    @abstractmethod
    def records(self, conversation: str) -> Iterator[TraceRecord]:
        """From its first, and on into what is added while they are being read."""

    @abstractmethod
    def points(self, conversation: str) -> list[Point]:
        """A goal's reward so far."""
