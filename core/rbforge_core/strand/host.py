"""StanceHost: what an agent loop calls once before each model call."""

import os
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError, os_cause
from rbforge_core.base.files import StrPath
from rbforge_core.strand.block import render_block
from rbforge_core.strand.canonical import clip, is_number
from rbforge_core.strand.engine.events import LINK_INPUT
from rbforge_core.strand.errors import EventError
from rbforge_core.strand.individual import Individual
from rbforge_core.strand.log.lock import WAIT_SECONDS
from rbforge_core.strand.log.passages import MOST_PASSAGES, keep_passages
from rbforge_core.strand.log.writer import CHECKPOINT_EVERY
from rbforge_core.strand.persona.loading import PersonaSource, load_persona
from rbforge_core.strand.security import Passage, scan

# Reads one sense from the tool results since the last call. None is no reading.
Sensor = Callable[[Sequence[Any]], bool | float | None]
_SOURCE = "env:host"


class StanceHost:
    """One individual for one conversation. Safe to share between threads.

    Files are first touched by the first event, and locked only during one, so a person can pause the
    strand between events. `clock` is `fixed` (0 hours unless told), `real` (since this host's last event)
    or `saved` (since `state` was last written, for hosts that live for one event).
    """

    def __init__(
        self,
        persona: PersonaSource = None,
        *,
        seed: int | None = None,
        state: StrPath | None = None,
        strand: StrPath | None = None,
        name: str | None = None,
        clock: str = "fixed",
        labels: Mapping[str, str] | None = None,
        sensors: Mapping[str, Sensor] | None = None,
        checkpoint_every: int = CHECKPOINT_EVERY,
        lock_wait: float = WAIT_SECONDS,
    ) -> None:
        self.persona = load_persona(persona)
        self.name = name or self.persona.name
        self._senses = {sense.id: sense for sense in self.persona.senses}
        self._sensors = dict(sensors or {})
        if unknown := self._sensors.keys() - self._senses.keys():
            raise InputError(f"there is a sensor for {min(unknown)}, but the persona declares no such sense")
        if isinstance(state, Mapping):
            raise InputError("state must be the path of the file to keep the state in")
        self._individual = Individual(
            self.persona,
            seed=seed,
            state=state,
            strand=strand,
            clock=clock,
            labels=labels,
            checkpoint_every=checkpoint_every,
            lock_wait=lock_wait,
        )
        self.strand = self._individual.strand
        #: Takes private values out of a passage before it is kept.
        self.mask: Callable[[str], str] = str
        self._mutex = threading.RLock()
        #: The stance document of this host's last event.
        self.last: Json | None = None
        #: What set the security sense off in this host's last event.
        self.passages: tuple[Passage, ...] = ()
        #: The hash of the line of this host's last event, under which its passages are kept.
        self.event_hash: str | None = None

    @property
    def events(self) -> int:
        """The number of the last event, when this host last read the strand."""
        with self._mutex:
            return self._individual.cursor.position.events

    @property
    def head(self) -> str | None:
        """The hash of the strand's last line, when last read. Keep it elsewhere for `verify`."""
        with self._mutex:
            return self._individual.cursor.position.head or None

    def status(self) -> str:
        """`active`, `paused` or `retired`, after reading what others have appended."""
        with self._mutex:
            return self._individual.refresh().position.status

    def turn(
        self,
        tool_texts: object = (),
        footer: bool = False,
        *,
        tool_fail: bool | None = None,
        tool_latency: float | None = None,
        senses: Mapping[str, Any] | None = None,
        link: object = None,
        **inputs: Any,
    ) -> str:
        """Take an event from the tool results since the last call, and return the block for the next.

        `tool_fail` and `tool_latency` (seconds) are dropped if the persona has no use for them.
        `link` is an address to log with the event. Other keywords are the persona's inputs.
        """
        results = _listed(tool_texts)
        passages = self.scan(results) if results else ()
        readings = self._read(results, passages) if results else {}
        for name, value in (("tool_fail", tool_fail), ("tool_latency", tool_latency)):
            if value is not None and name in self._senses:
                bounds = self._senses[name].range
                readings[name] = clip(round(value, 3), *bounds) if bounds and is_number(value) else value
            elif value is not None and any(declared.id == name for declared in self.persona.inputs):
                inputs[name] = value
        if "src" in inputs and self._senses:
            # The caller's source is for its inputs; these readings are still the host's.
            readings = {name: {"v": value, "src": _SOURCE} for name, value in readings.items()}
        with self._mutex:
            stance = self._live(_event(inputs, readings | dict(senses or {}), None, None, link), passages)
            return self.block(stance, footer=footer)

    def scan(self, tool_texts: object) -> tuple[Passage, ...]:
        """The passages that set the security sense off, as they may be kept."""
        found = scan(tool_texts)[:MOST_PASSAGES]
        return tuple(passage._replace(text=self.mask(passage.text)) for passage in found)

    def event(
        self,
        inputs: Mapping[str, Any] | None = None,
        *,
        senses: Mapping[str, Any] | None = None,
        src: str | None = None,
        elapsed_hours: float | None = None,
        link: object = None,
    ) -> Json:
        """Take an event as given, and return its stance document. `src` defaults to `env:host`."""
        with self._mutex:
            return self._live(_event(inputs, senses, src, elapsed_hours, link), ())

    def block(self, doc: Json | None = None, *, footer: bool = False) -> str:
        """The block for a stance document, by default the last. Empty before the first event."""
        with self._mutex:
            if not (stance := doc or self.last):
                return ""
            # A strand that began from a used state numbers its events from 1 all the same.
            position, state = self._individual.cursor
            n = stance["turn"] + 1 - (state["turn"] - position.events)
        return render_block(stance, self.name, n, self.persona.wording.prefix, footer)

    def verify(self, *, head: str | None = None) -> Json:
        """Replay the strand. A divergence is a verdict, not an exception."""
        from rbforge_core.strand.log.verify import verify

        return verify(self._written_strand(), head=head)

    def receipts(self) -> Json:
        from rbforge_core.strand.log.receipts import receipts

        return receipts(self._written_strand())

    def _read(self, results: list[Any], passages: Sequence[Passage]) -> Json:
        # A persona with no senses logs and ignores this reading. One with only other senses would refuse it.
        readings: Json = {}
        if "security" in self._senses or not self._senses:
            readings["security"] = bool(passages)
        for name, sensor in self._sensors.items():
            if (value := sensor(results)) is not None:
                readings[name] = value
        return readings

    def _live(self, event: Json, passages: tuple[Passage, ...]) -> Json:
        with self._individual.held():
            stance, self.event_hash = self._individual.live(event)
            self.last, self.passages = stance, passages
            if passages and self.strand and self.event_hash:
                try:
                    keep_passages(self.strand, self.event_hash, passages)
                except OSError as error:
                    # The event is logged, and the caller still needs the block that warns its model.
                    warnings.warn(f"the passages were not kept: {os_cause(error)}", stacklevel=3)
        return stance

    def _written_strand(self) -> str:
        if not self.strand:
            raise InputError("this host keeps no strand; give it strand=PATH")
        with self._mutex:
            if not self.last and not os.path.exists(self.strand):
                self._individual.begin()
        return self.strand


def _listed(tool_texts: object) -> list[Any]:
    if isinstance(tool_texts, str | bytes | Mapping) or not isinstance(tool_texts, Iterable):
        return [] if tool_texts is None else [tool_texts]
    return list(tool_texts)


def _event(inputs: object, senses: object, src: str | None, hours: float | None, link: object) -> Json:
    if not isinstance(inputs, Mapping | None):
        raise EventError("the inputs must be a mapping")
    event = dict(inputs or {})
    if senses:
        event = {"src": _SOURCE} | event | {"senses": senses}
    extras = {"src": src, "elapsed_hours": hours, LINK_INPUT: None if link is None else str(link)}
    return event | {key: value for key, value in extras.items() if value is not None}
