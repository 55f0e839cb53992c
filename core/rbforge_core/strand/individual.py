"""One individual (a persona with a seed): its state from event to event, and the files that record it."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath
from rbforge_core.base.git_ignore import keep_out_of_git
from rbforge_core.strand.canonical import plain
from rbforge_core.strand.engine.state import check_seed
from rbforge_core.strand.engine.turn import Engine
from rbforge_core.strand.errors import EventError, HaltedError, StateError
from rbforge_core.strand.log.chain import Position
from rbforge_core.strand.log.labels import check_labels, merged_labels, write_labels
from rbforge_core.strand.log.lines import sidecar
from rbforge_core.strand.log.lock import WAIT_SECONDS, StrandLock
from rbforge_core.strand.log.replay import Cursor
from rbforge_core.strand.log.writer import CHECKPOINT_EVERY, StrandWriter
from rbforge_core.strand.persona.model import Persona
from rbforge_core.strand.state_file import read_state, write_state

CLOCKS = ("fixed", "real", "saved")


class LoggedStance(NamedTuple):
    """A stance, and the hash of its event's line if there is a strand."""

    stance: Json
    event_hash: str | None


class Individual:
    """Takes the lock for each event and first reads what others wrote. Not for sharing between threads."""

    def __init__(
        self,
        persona: Persona,
        *,
        seed: int | None = None,
        state: StrPath | Json | None = None,
        strand: StrPath | None = None,
        clock: str = "fixed",
        labels: Mapping[str, str] | None = None,
        checkpoint_every: int = CHECKPOINT_EVERY,
        lock_wait: float = WAIT_SECONDS,
    ) -> None:
        """`state` is the file to keep it in, or a checked state to start from."""
        self.persona = persona
        self.strand = None if strand is None else os.path.abspath(strand)
        self._seed = None if seed is None else check_seed(seed)
        self._given = state if isinstance(state, dict) else None
        self._state_file = None if state is None or isinstance(state, dict) else os.path.abspath(state)
        self._clock = clock
        self._labels = check_labels({} if labels is None else labels)
        self._check_settings(checkpoint_every)
        self._writer = (
            StrandWriter(self.strand, persona, self._seed, checkpoint_every) if self.strand else None
        )
        guarded = self.strand or self._state_file
        self._lock = StrandLock(guarded, lock_wait) if guarded else None
        self._ignored = False
        self._engine: Engine | None = None
        self._cursor: Cursor | None = None
        self._last_event_at: float | None = None

    @property
    def cursor(self) -> Cursor:
        """The position and state as last read. The head is empty until a strand has begun."""
        return self._cursor or self.refresh()

    def refresh(self) -> Cursor:
        with self.held():
            return self._catch_up()[1]

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other writers out for longer than one event."""
        for path in filter(None, (self.strand, self._state_file)):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            if not (self._ignored and os.path.exists(path)):
                keep_out_of_git(path, *(_beside(path) if path == self.strand else ()))
        self._ignored = True
        with self._lock.held() if self._lock else nullcontext():
            yield

    def begin(self) -> None:
        """Write the strand's header now, if it has none, instead of with the first event."""
        with self.held():
            self._cursor = self._begun(*self._catch_up())

    def refuse_if_halted(self, cursor: Cursor) -> None:
        if (status := cursor.position.status) != "active":
            remedy = "; `rbforge strand control` can resume it" if status == "paused" else ""
            raise HaltedError(f"{self.strand} is {status}{remedy}", status)

    def live(self, event: object) -> LoggedStance:
        """Take one event. If it is refused, nothing is written."""
        try:
            # Wrapped, because its line nests it one level deeper.
            (given,) = plain([event], "the event")
        except InputError as error:
            raise EventError(str(error)) from None
        with self.held():
            engine, cursor = self._catch_up()
            self.refuse_if_halted(cursor)
            turn = engine.turn(cursor.state, self._timed(given))
            labels = merged_labels(self.strand, self._labels) if self.strand and self._labels else None
            event_hash = None
            if self._lock:
                self._lock.check()
            if self._writer:
                self._cursor, event_hash = self._writer.append(self._begun(engine, cursor).position, turn)
            else:
                self._cursor = Cursor(Position("", turn.state["turn"]), turn.state)
            self._last_event_at = time.monotonic()
            if self._state_file:
                # Beside a strand the state can be replayed, so it need not be synced.
                write_state(self._state_file, turn.state, durable=not self.strand)
            if self.strand and labels:
                write_labels(self.strand, labels)
        return LoggedStance(turn.stance, event_hash)

    def _check_settings(self, checkpoint_every: int) -> None:
        if self._clock not in CLOCKS:
            raise InputError(f"the clock must be one of {', '.join(CLOCKS)}, not {self._clock!r}")
        if self._clock == "saved" and not self._state_file:
            raise InputError("the saved clock needs a state file")
        if type(checkpoint_every) is not int or checkpoint_every < 0:
            raise InputError("checkpoint_every must be a whole number, or 0 for no checkpoints")
        files = [os.path.realpath(path) for path in (self.strand, self._state_file) if path]
        if len(set(files)) < len(files):
            raise InputError("the state and the strand must be different files")

    def _catch_up(self) -> tuple[Engine, Cursor]:
        cursor = self._writer.catch_up(self._saved) if self._writer else None
        if cursor and self._writer and self._writer.replayer:
            self._engine, self._cursor = self._writer.replayer.engine, cursor
            return self._engine, cursor
        state = self._cursor.state if self._cursor and not self._state_file else self._saved()
        seed = state["seed"] if state else self._seed
        if self._seed not in (None, seed):
            raise StateError(f"the state has seed {seed}, not {self._seed}")
        if not self._engine or seed not in (None, self._engine.seed):
            self._engine = Engine(self.persona, seed)
        state = state or self._engine.initial_state()
        self._cursor = Cursor(Position("", 0 if self.strand else state["turn"]), state)
        return self._engine, self._cursor

    def _begun(self, engine: Engine, cursor: Cursor) -> Cursor:
        if self._writer and not cursor.position.head:
            return self._writer.begin(engine, cursor.state)
        return cursor

    def _saved(self) -> Json | None:
        if not self._state_file:
            return self._given
        return read_state(self._state_file, self.persona, recoverable=os.path.exists(self.strand or ""))

    def _timed(self, event: object) -> object:
        if self._clock == "fixed" or not isinstance(event, dict):
            return event
        if "elapsed_hours" in event:
            raise EventError(
                f"the {self._clock} clock measures this itself; use the fixed clock", "elapsed_hours"
            )
        seconds = 0.0
        if self._clock == "saved" and self._state_file and os.path.exists(self._state_file):
            seconds = time.time() - os.path.getmtime(self._state_file)
        elif self._last_event_at is not None:
            seconds = time.monotonic() - self._last_event_at
        return event | {"elapsed_hours": max(0.0, seconds) / 3600}


def _beside(strand: str) -> list[StrPath]:
    return [f"{strand}.lock", sidecar(strand, ".passages"), sidecar(strand, ".labels.json")]
