"""The loop. It decides; the model, the tools, the stance and the store that it is given do the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event as Signal
from time import perf_counter

from rbforge_core.agent.clipping import clip_json
from rbforge_core.agent.conversation import calls_of, system_prompt
from rbforge_core.agent.events import Event, Json, Reason
from rbforge_core.agent.parts import Model, Request, Stance, Tools
from rbforge_core.agent.state import State
from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import RBForgeError, os_cause
from rbforge_core.guardrails import Guardrails, TextResponse, ToolCall
from rbforge_core.strand.security import scan
from rbforge_core.tools.records import Origin

_REPEATS = 3
_PAUSE_SECONDS = 0.1
_UNKNOWN = "interrupted, outcome unknown: the call may or may not have taken effect"
_NOT_RUN = "interrupted before it started, so it did not run"
_CANCELLED = "stopped on request"

Ending = tuple[Reason, str]


@dataclass
class Kernel:
    """One run of one goal. `append` stores an event before it returns."""

    state: State
    model: Model
    tools: Tools
    stance: Stance | None
    append: Callable[[Event], None]
    cancel: Signal

    def __post_init__(self) -> None:
        self._guardrails = Guardrails.from_settings(self.state.guardrail_settings)
        if self.state.guardrail_state:
            self._guardrails.restore(self.state.guardrail_state)
        self._show_guardrails_the_tools()

    def run(self, start: Json) -> None:
        """Carry on from wherever the events stop, and finish with one `termination`."""
        self._log("start", start)
        self._close_step()
        try:
            while not (ending := self._ending() or self._step()):
                pass
        except KeyboardInterrupt:
            ending = "cancelled", _CANCELLED
        except Exception as error:
            ending = ("cancelled", _CANCELLED) if self.cancel.is_set() else ("fatal", describe(error))
        self._close_step()
        self._log("termination", termination(ending, self.state.iteration, self.tools.warnings()))

    def _ending(self) -> Ending | None:
        state, settings = self.state, self.state.settings
        if state.done is not None:
            return "done", str(state.done.get("reason", ""))
        if self.cancel.is_set():
            return "cancelled", _CANCELLED
        if state.repeats >= _REPEATS:
            return "no_progress", f"{_REPEATS} steps running made the same calls and got the same outputs"
        if state.failures > settings.max_tool_failures:
            return "fatal", f"too many tool failures: every call failed in {state.failures} steps running"
        if state.iteration >= settings.max_iterations:
            return "max_iterations", f"the goal was not done after {state.iteration} iterations"
        return None

    def _step(self) -> Ending | None:
        step = self.state.iteration + 1
        if not self._take_stance(step):
            return None
        verdict = self._ask(step)
        if not verdict["call_ids"]:
            self._log("action", {"message": verdict["reply"].get("text", "")})
        for call in list(self.state.unanswered.values()):
            if self.state.done is not None or not self._may_go_on(step):
                break
            self._call(call)
        self._close_step()
        return ("fatal", verdict["reason"]) if verdict["action"] == "fatal" else None

    def _take_stance(self, step: int) -> bool:
        while self.stance and self._may_go_on(step):
            if taken := self.stance.take(step, self.state.outputs):
                self._log("stance", taken, step)
                break
        return not self.cancel.is_set()

    def _may_go_on(self, step: int) -> bool:
        """Wait for as long as the strand is paused. False if the goal has been cancelled."""
        if self.stance and self.stance.paused():
            self._log("paused", {"strand": self.stance.path}, step)
            while not self.cancel.wait(_PAUSE_SECONDS) and self.stance.paused():
                pass
        return not self.cancel.is_set()

    def _ask(self, step: int) -> Json:
        """Get the model's reply, and log the verdict on it."""
        state, offers = self.state, self.tools.offers()
        now = {
            name: {"description": tool.description, "schema": tool.schema} for name, tool in offers.items()
        }
        if now != state.offered:
            added = {name: tool for name, tool in now.items() if state.offered.get(name) != tool}
            self._log("tools", {"added": added, "removed": sorted(state.offered.keys() - now.keys())}, step)
            self._show_guardrails_the_tools()
        messages = state.conversation.messages(system_prompt(now, state.stance.get("block", "")))
        began = perf_counter()
        reply = self.model.reply(Request(messages, tuple(offers.values()), step, self.cancel))
        facts: Json = {"duration_ms": _since(began), "usage": dict(reply.usage)}
        result = self._guardrails.check(list(reply.calls) or TextResponse(reply.text), cut_off=reply.cut_off)
        assert result.verdict
        verdict = result.verdict.to_dict() | facts
        verdict["content"] = reply.text if reply.calls else ""
        verdict["call_ids"] = state.conversation.ids_for(calls_of(verdict), step)
        verdict["state"] = self._guardrails.state()
        self._log("guardrail", verdict, step)
        return verdict

    def _call(self, call: ToolCall) -> None:
        state = self.state
        self._log("action", {"id": call.id, "name": call.tool, "arguments": call.args})
        strand, event = state.stance.get("strand"), state.stance.get("event")
        origin = Origin(state.goal_id, state.iteration, strand, event, state.alert)
        began = perf_counter()
        try:
            whole = self.tools.call(call.tool, call.args, origin)
            facts: Json = {"ok": whole.get("ok") is not False}
        except Exception as error:
            whole, facts = {"error": describe(error)}, {"ok": False}
        facts["duration_ms"] = _since(began)
        output = clip_json(whole, state.settings.result_budget)
        if output is not whole:
            facts["clipped"] = True
        # In the same event as the text, so that no kill can leave the one without the other.
        for passage in scan(output)[:1]:
            facts["alert"] = {"text": passage.text, "rule": passage.rule, "why": passage.why}
        self._answer(call, output, facts)

    def _close_step(self) -> None:
        """Answer the calls that a stop has left open, and tell the guardrails which calls succeeded."""
        for call in list(self.state.unanswered.values()):
            error = _UNKNOWN if call.id == self.state.started else _NOT_RUN
            self._answer(call, {"error": error}, {"ok": False, "duration_ms": 0.0, "interrupted": True})
        if self.state.outputs:
            self._guardrails.record(self.state.succeeded)

    def _answer(self, call: ToolCall, output: Json, facts: Json) -> None:
        self._log("tool_output", {"tool_call_id": call.id, "name": call.tool, "output": output, **facts})

    def _show_guardrails_the_tools(self) -> None:
        offered = self.state.offered
        self._guardrails.set_tools(list(offered), {name: tool["schema"] for name, tool in offered.items()})

    def _log(self, kind: str, payload: Json, step: int | None = None) -> None:
        state = self.state
        event = Event(state.goal_id, state.last_id + 1, step or state.iteration, timestamp(), kind, payload)
        self.append(event)
        state.apply(event)


def termination(ending: Ending, iteration: int, warnings: list[str]) -> Json:
    return {"reason": ending[0], "iteration": iteration, "details": ending[1], "warnings": warnings}


def describe(error: Exception) -> str:
    """An error in words for a person or a model."""
    if isinstance(error, OSError):
        return os_cause(error)
    return str(error) if isinstance(error, RBForgeError) else f"{type(error).__name__}: {error}"


def _since(began: float) -> float:
    return round((perf_counter() - began) * 1000, 2)
