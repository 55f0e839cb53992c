"""Verifying a strand: checking its chain and replaying its events."""

import io
import re
from collections import Counter, deque
from collections.abc import Callable
from typing import BinaryIO

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath
from rbforge_core.base.limits import Limit
from rbforge_core.strand.canonical import r6, sha256
from rbforge_core.strand.errors import DivergenceError, LogError
from rbforge_core.strand.log import chain
from rbforge_core.strand.log.header import ENGINE_NAME, Header, check_next_line, read_header
from rbforge_core.strand.log.lines import RawLine, line_at, line_number, lines_from, open_file, size_of
from rbforge_core.strand.log.replay import Cursor, MismatchError, ReplayedLine, Replayer

# Called with each replayed line, and whether it matches the log.
Listener = Callable[[ReplayedLine, bool], None]
DRIFT_WINDOW = 50


def verify(path: StrPath, *, head: str | None = None, from_checkpoint: bool = False) -> Json:
    """Check and replay a strand. A divergence is a verdict; only a file that cannot be read raises.

    `head` is the hash of the last line, kept elsewhere: without it, a cut tail goes unnoticed.
    """
    with open_file(path) as file:
        return with_probbit_fallback(Verifier(file, head, from_checkpoint).verdict(), path, from_checkpoint)


def has_line(path: StrPath, head: str) -> bool:
    """Whether the line with that hash is still in the strand. Others may have been added after it."""
    with open_file(path) as file:
        return any(sha256(line.text) == head for line in lines_from(file, give_up=True))


def held_to_ledger(verdict: Json, path: StrPath, known_head: str | None) -> Json:
    """`verdict`, unless the strand has lost the last line that the ledger saw written."""
    if known_head is None or "diverges" in verdict:
        return verdict
    if known_head == verdict.get("last_line") or has_line(path, known_head):
        return verdict
    with open_file(path) as file:
        last = sum(1 for _ in lines_from(file, give_up=True))
    cause = f"it lacks the head that the ledger knows, {known_head}: lines were cut, edited or replaced"
    return {"ok": False, "line": last, "diverges": cause}


def verify_text(text: str, *, head: str | None = None, from_checkpoint: bool = False) -> Json:
    """`verify` for a strand's text."""
    data = text.encode(errors="surrogatepass")
    return with_probbit_fallback(
        Verifier(io.BytesIO(data), head, from_checkpoint).verdict(), data, from_checkpoint
    )


def exit_code(verdict: Json) -> int:
    return 0 if verdict["ok"] else 5 if "unsupported" in verdict else 1


def describe(verdict: Json) -> str:
    """A verdict in words."""
    if verdict["ok"]:
        start = f" from checkpoint {verdict['from_checkpoint']}" if verdict.get("from_checkpoint") else ""
        return f"verified{start} by {verdict['verified_by']}"
    if "unsupported" in verdict:
        return f"chain intact, not replayed (line {verdict['line']} uses {verdict['unsupported']})"
    return f"broken at line {verdict['line']}: {verdict['diverges']}"


def with_probbit_fallback(verdict: Json, strand: StrPath | bytes, from_checkpoint: bool = False) -> Json:
    if "unsupported" not in verdict:
        return verdict
    from rbforge_core.strand.log.probbit import ask_probbit

    return ask_probbit(strand, from_checkpoint) or verdict


class Verifier:
    """One pass over a strand. After an unsupported line it checks only the chain."""

    def __init__(self, file: BinaryIO, head: str | None = None, from_checkpoint: bool = False) -> None:
        self.header: Header | None = None
        self._file = file
        self._head = _canonical_head(head)
        self._from_checkpoint = from_checkpoint
        self._number = 1
        self._counts: Counter[str] = Counter()
        self._extras: Json = {}
        self._drift = _SenseDrift()

    def verdict(self, listener: Listener | None = None) -> Json:
        try:
            first = line_at(self._file, 0, give_up=True)
            self.header = read_header(first.text)
            return self._check_lines(self.header, first, listener)
        except DivergenceError as error:
            if listener and isinstance(error, MismatchError):
                listener(error.step, False)
            return {"ok": False, "line": self._number, "diverges": str(error)}
        except OSError as error:
            raise LogError(f"cannot read the strand: {error.strerror}") from None

    def _check_lines(self, header: Header, last: RawLine, listener: Listener | None) -> Json:
        replayer, position, state = Replayer.of(header), header.position, header.state
        unsupported = (1, header.unsupported)
        if replayer:
            last, (position, state) = self._start(replayer, last)
            self._drift.note(state)
        for line in lines_from(self._file, last.end, give_up=True) if last.finished else ():
            self._number += 1
            if position.head == self._head:
                raise DivergenceError("the strand goes on past the head given")
            if not line.finished and not self._head and _is_cut_short(line.text):
                self._extras["unfinished_line"] = self._number
                break
            entry = self._checked(header, position, line)
            position = entry.position
            self._counts[entry.kind] += 1
            if replayer and entry.unknown:
                replayer, unsupported = None, (self._number, entry.unknown)
            if replayer:
                step = replayer.replay(state, entry)
                state = step.state
                if entry.kind == "event":
                    self._drift.note(state)
                if listener:
                    listener(step, True)
        if self._head not in (None, position.head):
            raise DivergenceError(
                "the last line is not the head given: it was edited, or lines after it were cut"
            )
        if replayer:
            return self._passed(header, position, state)
        number, field = unsupported
        return {
            "ok": False,
            "line": number,
            "unsupported": field,
            "engine": ENGINE_NAME,
            "strand_engine": header.engine,
        }

    def _checked(self, header: Header, position: chain.Position, line: RawLine) -> chain.CheckedLine:
        try:
            return check_next_line(header, position, line.text)
        except DivergenceError:
            if not self._blames_line_before(position, line):
                raise
        self._number -= 1
        raise DivergenceError("the line differs: it was edited, or lines after it were removed")

    def _blames_line_before(self, position: chain.Position, line: RawLine) -> bool:
        """Whether the given head proves `line` intact, so that the line before it must have changed."""
        if not self._head:
            return False
        try:
            head = str(chain.read_record(line.text).get("prev"))
            chain.check_line(position._replace(head=head), line.text)
            for later in lines_from(self._file, line.start, give_up=True):
                chain.check_prev(chain.read_record(later.text), head)
                head = sha256(later.text)
        except DivergenceError:
            return False
        return head == self._head

    def _start(self, replayer: Replayer, first: RawLine) -> tuple[RawLine, Cursor]:
        if self._from_checkpoint and (found := replayer.last_checkpoint(self._file, size_of(self._file))):
            line, step = found
            self._number = line_number(self._file, line.start)
            self._counts["checkpoint"], self._extras["from_checkpoint"] = 1, step.entry.position.events
            return line, step.cursor
        return first, replayer.start

    def _passed(self, header: Header, position: chain.Position, state: Json) -> Json:
        relevant = {
            "checkpoints": self._counts["checkpoint"],
            "controls": self._counts["control"],
            "status": self._counts["control"] and position.status,
            "normals": self._drift.report(state),
        }
        return {
            "ok": True,
            "events": position.events,
            "persona": header.name,
            "seed": header.seed,
            "engine": header.engine,
            "verified_by": ENGINE_NAME,
            "final_state": state["digest"],
            "last_line": position.head,
            **{key: value for key, value in relevant.items() if value},
            **self._extras,
        }


class _SenseDrift:
    """The furthest that each sense's mean has moved within a window of events."""

    def __init__(self) -> None:
        self._means: dict[str, deque[float]] = {}
        self._moves: dict[str, float] = {}

    def note(self, state: Json) -> None:
        for name, normal in _normals(state).items():
            means, mean = self._means.setdefault(name, deque(maxlen=DRIFT_WINDOW + 1)), normal["mean"]
            moved = not means or mean != means[-1]
            means.append(mean)
            if moved:
                self._moves[name] = max(self._moves.get(name, 0), mean - min(means), max(means) - mean)

    def report(self, state: Json) -> Json:
        return {
            name: {"mean": normal["mean"], "n": normal["n"], "max_move_50": r6(self._moves[name])}
            for name, normal in _normals(state).items()
        }


def _normals(state: Json) -> Json:
    normals: Json = state["senses"]["norm"] if "senses" in state else {}
    return normals


def _is_cut_short(text: bytes) -> bool:
    """A last line without its newline is taken as still being written, unless it is already whole."""
    if len(text) > Limit.LOG_LINE.get():
        return False
    try:
        chain.read_json(text)
    except DivergenceError as error:
        # A damaged line end leaves a whole line with something after it.
        return text.startswith(b"{") and not str(error).startswith("not JSON: Extra data")
    return False


def _canonical_head(head: str | None) -> str | None:
    if head is None:
        return None
    if not (match := re.fullmatch(r"(?:sha256:)?([0-9a-f]{64})", str(head).strip().lower())):
        raise InputError(
            "the head must be a SHA-256 hash: 64 hex digits, with or without sha256: before them"
        )
    return f"sha256:{match[1]}"
