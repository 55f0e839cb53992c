"""Appending events to a strand, after catching up with what other writers have added."""

import os
from collections.abc import Callable
from typing import BinaryIO

from rbforge_core.base.data import Json
from rbforge_core.base.limits import Limit
from rbforge_core.strand.canonical import canon, digest, sha256
from rbforge_core.strand.engine.turn import Engine, TurnResult
from rbforge_core.strand.errors import DivergenceError, LogError, StateError
from rbforge_core.strand.log import chain, tail
from rbforge_core.strand.log.header import header_line, read_header
from rbforge_core.strand.log.lines import RawLine, line_at, lines_back, lines_from, open_file, size_of
from rbforge_core.strand.log.replay import Cursor, Replayer
from rbforge_core.strand.persona.model import Persona

CHECKPOINT_EVERY = 1000


class StrandWriter:
    """The caller holds the strand's lock around `catch_up` and `append`."""

    def __init__(self, path: str, persona: Persona, seed: int | None, checkpoint_every: int) -> None:
        self._path = path
        self._persona = persona
        self._seed = seed
        self._checkpoint_every = checkpoint_every
        # Set once the header, which fixes the seed, has been read or written.
        self.replayer: Replayer | None = None
        # The last line that this writer has seen, and the cursor after it.
        self._seen: tuple[RawLine, Cursor] | None = None

    def catch_up(self, saved: Callable[[], Json | None]) -> Cursor | None:
        """The cursor after the last line, or None if the strand has not begun.

        If the state from `saved` is that of the last event, nothing before that event is read.
        """
        if not self._seen and (not os.path.lexists(self._path) or _is_empty(self._path)):
            return None
        with open_file(self._path) as file:
            try:
                return self._read_on(file, saved)
            except DivergenceError as error:
                raise tail.damaged(self._path, error) from None

    def begin(self, engine: Engine, state: Json) -> Cursor:
        text = header_line(self._persona, state)
        Limit.LOG_LINE.check(len(text), "the header")
        self.replayer = Replayer(read_header(text, self._persona), engine)
        return self._write([text], self.replayer.start)

    def append(self, position: chain.Position, turn: TurnResult) -> tuple[Cursor, str]:
        """The cursor after the event, and the hash of the event's own line."""
        n = position.events + 1
        record = {"inputs": turn.inputs, "n": n, "prev": position.head}
        record.update(stance=digest(turn.stance), state=turn.state["digest"])
        lines = [canon(record).encode()]
        position = chain.after_event(lines[0], record)
        event_hash = position.head
        if self._checkpoint_every and n % self._checkpoint_every == 0:
            checkpoint = {"checkpoint": n, "prev": event_hash, "stance": turn.stance, "state": turn.state}
            lines.append(canon(checkpoint).encode())
            position = chain.Position(sha256(lines[1]), n)
        Limit.LOG_LINE.check(max(map(len, lines)), "the event")
        return self._write(lines, Cursor(position, turn.state)), event_hash

    def _write(self, lines: list[bytes], cursor: Cursor) -> Cursor:
        end = tail.append(self._path, lines)
        self._seen = RawLine(lines[-1], end - len(lines[-1]) - 1, end), cursor
        return cursor

    def _read_on(self, file: BinaryIO, saved: Callable[[], Json | None]) -> Cursor:
        if self._seen:
            last, cursor = self._seen
            if line_at(file, last.start) != last:
                raise LogError(f"{self._path} was cut short or replaced while it was being written")
            if size_of(file) == last.end:
                return cursor
        tail.refuse_unfinished(file, self._path)
        replayer = self.replayer = self.replayer or self._read_header(file)
        last, cursor = self._seen or self._starting_point(file, replayer, saved())
        for line in lines_from(file, last.end):
            last, cursor = line, replayer.advance(cursor, line.text).cursor
        self._seen = last, cursor
        return cursor

    def _read_header(self, file: BinaryIO) -> Replayer:
        header = read_header(line_at(file, 0).text, self._persona)
        if not header.persona or header.persona.digest != self._persona.digest:
            raise StateError(f"{self._path} was begun with another persona ({header.name} {header.version})")
        if self._seed not in (None, header.seed):
            raise StateError(f"{self._path} was begun with seed {header.seed}, not {self._seed}")
        # The header's copy, since the order of a persona's keys is hashed into each stance.
        return Replayer(header, Engine(header.persona, header.seed))

    def _starting_point(
        self, file: BinaryIO, replayer: Replayer, saved: Json | None
    ) -> tuple[RawLine, Cursor]:
        if saved:
            if saved["seed"] != replayer.engine.seed:
                raise StateError(
                    f"the state has seed {saved['seed']}, but {self._path} has {replayer.engine.seed}"
                )
            line, position = tail.last_event(file)
            if position.digests and position.digests[1] == saved["digest"]:
                chain.check_prev(
                    chain.read_record(line.text), sha256(next(lines_back(file, line.start)).text)
                )
                return line, Cursor(position, saved)
        # A crash can fall between writing the event and saving the state. The strand is the record.
        if found := replayer.last_checkpoint(file, size_of(file)):
            return found[0], found[1].cursor
        return line_at(file, 0), replayer.start


def _is_empty(path: str) -> bool:
    return os.path.isfile(path) and not os.path.getsize(path)
