"""One conversation in another framework's loop: its stance, its tools and its alert."""

import asyncio
import os
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event, Lock
from typing import Any, NamedTuple, TypeVar

from rbforge_core.base.errors import RefusedError, error_text
from rbforge_core.conversations.recording import ConversationLog, ConversationName, GateAnswer, id_for_strand
from rbforge_core.hosts import alerts
from rbforge_core.hosts.adapters.selection import ToolSelection
from rbforge_core.hosts.adapters.settings import AdapterSettings
from rbforge_core.hosts.alerts import Alert
from rbforge_core.hosts.answer_text import answer_text
from rbforge_core.hosts.call_tracker import CallTracker, ReportedCall
from rbforge_core.strand.security import Passage
from rbforge_core.tools.offering.offers import BUILT_INS, FORGE, SEARCH, Offer
from rbforge_core.tools.offering.portable import portable
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.versions.records import Origin

_LONGEST_REQUEST = 1000
_BUILT_IN_NAMES = frozenset(offer.name for offer in BUILT_INS)

T = TypeVar("T")


class ToolReply(NamedTuple):
    text: str
    ok: bool


class AdapterConversation:
    """Blocking and thread-safe. Once it is made, no method raises."""

    def __init__(self, settings: AdapterSettings, key: object = None) -> None:
        self._settings = settings
        self.strand = settings.strand(key)
        self.host = settings.host(self.strand)
        self._can_resume = key is not None or settings.chosen_strand is not None
        self._toolbox = settings.workspace.toolbox(settings.key)
        name = ConversationName(id_for_strand(settings.key, self.strand), settings.title)
        self._log = ConversationLog(
            lambda: settings.workspace.registry.ledger.db, name, settings.failures.warn
        )
        self._tracker = CallTracker(self._log)
        self.host.mask = self._log.mask
        self._selection = ToolSelection(settings.most_tools)
        self._lock = Lock()
        self._alert: Alert | None = None
        #: The forged tools that the model has called by name.
        self.called: set[str] = set()

    def block(self, results: Sequence[ReportedCall]) -> str:
        """Log the event for one model call, and give its stance block, or nothing if there is none."""
        contents = [one.result for one in results]
        with self._lock:
            note_turn = self._tracker.before_model_call(results)
            if self._settings.stance:
                with self._settings.failures.suppress("model calls go on without a stance"):
                    block = self._turn(results)
                    self._record_alert(self.host.passages, self.strand, self.host.events)
                    note_turn(self.host)
                    return block
            # Review must not depend on the strand: it lies in the workspace, where the agent can break it.
            self._record_alert(self.host.scan(contents) if self._settings.tools else ())
        return ""

    def offers(self, request: str = "", taken: Collection[str] = ()) -> list[Offer]:
        """The tools for one model call. `taken` names the host's own, which keep their names."""
        if not self._settings.tools:
            return []
        self._toolbox = toolbox = replace(self._toolbox, reserved=frozenset(taken))
        forged: list[Offer] = []
        with self._settings.failures.suppress("model calls go on without forged tools"):
            selected = self._selection.offers(toolbox, request[:_LONGEST_REQUEST])
            forged = [portable(offer, references=False) for offer in selected]
        return [offer for offer in BUILT_INS if offer.name not in taken] + forged

    def knows(self, name: str) -> bool:
        """Whether a call to `name` is ours to answer, if only with a refusal."""
        if self._settings.tools:
            with self._settings.failures.suppress("model calls go on without forged tools"):
                return name in _BUILT_IN_NAMES or self._toolbox.registry.find(name) is not None
        return False

    def gate(self, name: str, arguments: object, key: str | None, cancel: Event | None = None) -> GateAnswer:
        """Ask before any tool's call, and `finish` it afterwards, even if it was refused."""
        return self._log.gate(name, arguments, key=key, is_wanted=lambda: not (cancel and cancel.is_set()))

    async def agate(self, name: str, arguments: object, key: str | None) -> GateAnswer:
        """Cancelling it takes the call out of the queue."""
        return await _in_own_thread(lambda cancel: self.gate(name, arguments, key, cancel))

    def finish(self, call: ReportedCall, number: int | None = None) -> None:
        self._tracker.finish(call, number)

    def call(
        self,
        name: str,
        arguments: object,
        history: Sequence[object] = (),
        passed: GateAnswer | None = None,
        cancel: Event | None = None,
    ) -> ToolReply:
        """Call one of our tools. Unless it has `passed` the gate already, it is gated and recorded here.

        `history` is every tool result in the model's context; some may be older than this process.
        """
        number, refusal = passed or self.gate(name, arguments, None, cancel)
        try:
            if refusal:
                raise RefusedError(refusal)
            origin = replace(self._origin(name, history), conversation=self._log.conversation_id, call=number)
            answer = self._toolbox.call(name, arguments, Control(origin=origin, cancel=cancel))
        except Exception as error:
            answer = {"ok": False, "error": error_text(error)}
        self._remember(name, answer)
        if not passed:
            self.finish(ReportedCall(answer, not answer["ok"], tool=name, arguments=arguments), number)
        return ToolReply(answer_text(answer)[0], answer["ok"])

    async def acall(
        self, name: str, arguments: object, history: Sequence[object] = (), passed: GateAnswer | None = None
    ) -> ToolReply:
        """Cancelling it stops the sandbox."""
        return await _in_own_thread(lambda cancel: self.call(name, arguments, history, passed, cancel))

    def _turn(self, results: Sequence[ReportedCall]) -> str:
        # It is written from outside the sandbox, so a link in the workspace must not lead the write away.
        if os.path.realpath(self.strand) != self.strand:
            raise RefusedError(f"the strand {self.strand} is reached through a link, so it is not written")
        failures = [result.failed for result in results if result.failed is not None]
        return self.host.turn(
            [one.result for one in results],
            self._settings.footer,
            tool_fail=any(failures) if failures else None,
            tool_latency=max((one.seconds for one in results if one.seconds is not None), default=None),
        )

    def _record_alert(
        self, passages: Sequence[Passage], strand: str | None = None, event: int | None = None
    ) -> None:
        if not passages or self._alert:
            return
        self._alert = Alert(passages[0].text, strand, event)
        if self._can_resume:
            with self._settings.failures.suppress("the alert will not outlast this process"):
                alerts.record(self.strand, self._alert)

    def _origin(self, name: str, history: Sequence[object]) -> Origin:
        with self._lock:
            origin = Origin(strand=self.strand, event=self.host.events) if self.host.last else Origin()
            if name != FORGE.name:
                return origin
            self._alert = self._alert or alerts.ever(self.strand)
            for content in history:
                if not self._alert:
                    self._record_alert(self.host.scan(content))
            return replace(origin, alert=self._alert.passage) if self._alert else origin

    def _remember(self, name: str, answer: dict[str, Any]) -> None:
        if name not in _BUILT_IN_NAMES:
            self.called.add(name)
            self._selection.prefer([name])
        elif answer["ok"] and name == FORGE.name:
            self._selection.prefer([answer["name"]])
        elif answer["ok"] and name == SEARCH.name:
            self._selection.prefer(tool["name"] for tool in answer["tools"])


async def _in_own_thread(work: Callable[[Event], T]) -> T:
    """Not in the loop's shared pool, which a few held calls would fill. The event is set on cancellation."""
    cancel, pool = Event(), ThreadPoolExecutor(1)
    try:
        return await asyncio.get_running_loop().run_in_executor(pool, work, cancel)
    except asyncio.CancelledError:
        cancel.set()
        raise
    finally:
        pool.shutdown(wait=False)
