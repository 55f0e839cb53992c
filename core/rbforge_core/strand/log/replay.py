"""Replaying a strand's lines through the engine, from its header or from a checkpoint."""

from typing import BinaryIO, NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.strand.canonical import digest
from rbforge_core.strand.engine.program import TIERS
from rbforge_core.strand.engine.state import after_control, check_state
from rbforge_core.strand.engine.turn import Engine
from rbforge_core.strand.errors import DivergenceError, EventError, StateError
from rbforge_core.strand.log import chain
from rbforge_core.strand.log.chain import CheckedLine, Position
from rbforge_core.strand.log.header import Header
from rbforge_core.strand.log.lines import RawLine, lines_back

_CAVEAT = "; this engine's rule for {} has not been checked against the writer's, so the fault may be ours"


class Cursor(NamedTuple):
    """What a replay needs to continue after a line."""

    position: Position
    state: Json


class ReplayedLine(NamedTuple):
    """A replayed line: the state after it and, for an event, its stance."""

    entry: CheckedLine
    state: Json
    stance: Json | None = None

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.entry.position, self.state)


class MismatchError(DivergenceError):
    """An event's replay differs from its line. `step` is the replay's result."""

    def __init__(self, message: str, step: ReplayedLine) -> None:
        super().__init__(message)
        self.step = step


class UnknownLineError(DivergenceError):
    """A line may be valid, but a newer engine wrote it."""


class Replayer:
    def __init__(self, header: Header, engine: Engine) -> None:
        self.engine = engine
        self.start = Cursor(header.position, header.state)
        self._foreign = not header.engine.startswith("rbforge ")

    @classmethod
    def of(cls, header: Header) -> "Replayer | None":
        """None if the header's persona cannot be run here."""
        return cls(header, Engine(header.persona, header.seed)) if header.persona else None

    def replay(self, state: Json, entry: CheckedLine) -> ReplayedLine:
        """`entry` must have passed `check_line`, which ties a checkpoint to the event before it."""
        record = entry.record
        if entry.kind == "control":
            return ReplayedLine(entry, after_control(state, record["control"]))
        if entry.kind != "event":
            return ReplayedLine(entry, state)
        try:
            inputs, stance, after = self.engine.turn(state, record["inputs"])
        except EventError as error:
            raise DivergenceError(f"the event is refused: {error}") from None
        step = ReplayedLine(entry, after, stance)
        if digest(stance) != record["stance"] and not self._matches_another_tier(stance, record["stance"]):
            raise MismatchError(f"the stance differs{self._caveat(stance)}", step)
        if after["digest"] != record["state"]:
            raise MismatchError(f"the state differs{self._caveat(stance)}", step)
        if inputs != record["inputs"]:
            raise MismatchError("the line differs", step)
        return step

    def advance(self, cursor: Cursor, text: bytes) -> ReplayedLine:
        """Check and replay the line after `cursor`, for callers that cannot go on past an unsupported one."""
        entry = chain.check_line(cursor.position, text)
        if entry.unknown:
            raise UnknownLineError(f"this engine does not know {entry.unknown!r}")
        return self.replay(cursor.state, entry)

    def last_checkpoint(
        self, file: BinaryIO, end: int, since: int = 0
    ) -> tuple[RawLine, ReplayedLine] | None:
        """The last valid checkpoint between two offsets, as if it had just been replayed."""
        for line in lines_back(file, end, chain.CHECKPOINT_OPENING, since):
            if not line.finished or not line.start:
                continue
            if step := self.resume(next(lines_back(file, line.start)), line):
                return line, step
        return None

    def resume(self, event: RawLine, checkpoint: RawLine) -> ReplayedLine | None:
        """Trust a checkpoint if it agrees with the event before it and with the persona."""
        try:
            record = chain.read_record(event.text)
            if chain.kind_of(record) != "event":
                return None
            entry = chain.check_line(chain.after_event(event.text, record), checkpoint.text)
            if entry.kind != "checkpoint" or entry.unknown:
                return None
            state = check_state(self.engine.persona, entry.record["state"])
        except (DivergenceError, StateError):
            return None
        return ReplayedLine(entry, state) if state["seed"] == self.engine.seed else None

    def _matches_another_tier(self, stance: Json, logged: object) -> bool:
        """Another engine may have solved it by another method, which changes only that method's name."""
        for tier in TIERS if self._foreign else ():
            renamed = stance["engine"] | {"tier": tier}
            if digest(stance | {"engine": renamed}) == logged:
                stance["engine"] = renamed
                return True
        return False

    def _caveat(self, stance: Json) -> str:
        if not self._foreign:
            return ""
        if stance["escalate"]:
            return _CAVEAT.format("conflicting habits")
        chosen = (stance["stance"] | stance["mood"]).values()
        tied = any(list(of["odds"].values()).count(of["p"]) > 1 for of in chosen)
        return _CAVEAT.format("exact ties") if tied else ""
