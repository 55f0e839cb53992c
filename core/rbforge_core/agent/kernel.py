"""The loop. It decides; the model, the tools, the stance and the store that it is given do the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Event as Signal
from time import perf_counter

from rbforge_core.agent.events import EndReason, Event
from rbforge_core.agent.interfaces import (
    ContextFullError,
    Gate,
    Model,
    Observer,
    Reply,
    Request,
    Stance,
    Tools,
    ToolsIgnoredError,
)
from rbforge_core.agent.payloads import VerdictPayload, read_as
from rbforge_core.agent.state import GoalState
from rbforge_core.base.clipping import as_text, clip_json
from rbforge_core.base.clock import timestamp
from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError, error_text
from rbforge_core.base.private_calls import PrivateCalls
from rbforge_core.guardrails import CheckResult, Guardrails, TextResponse, ToolCall
from rbforge_core.strand.security import scan
from rbforge_core.tools.versions.records import Origin

_REPEATS = 3
_PAUSE_SECONDS = 0.1
_UNKNOWN = "interrupted, outcome unknown: the call may or may not have taken effect"
_NOT_RUN = "interrupted before it started, so it did not run"

Ending = tuple[EndReason, str]
_CANCELLED: Ending = ("cancelled", "stopped on request")


@dataclass
class Kernel:
    """One run of one goal. Each event is stored by `append` before `observe` sees it."""

    state: GoalState
    model: Model
    tools: Tools
    gate: Gate
    stance: Stance | None
    append: Callable[[Event], None]
    observe: Observer
    cancel: Signal

    def __post_init__(self) -> None:
        self._guardrails = Guardrails.from_settings(self.state.guardrail_settings)
        if self.state.guardrail_state:
            self._guardrails.restore(self.state.guardrail_state)
        self._private = PrivateCalls(self._schema_of)
        self._show_guardrails_the_tools()

    def run(self, start: Json) -> None:
        """Carry on from wherever the events stop, and finish with one `termination`."""
        self._log("start", start)
        self._close_step()
        ending = self._loop()
        self._close_step()
        # A pause and a resume add lines to the strand after the last stance.
        head = {"head": self.stance.head} if self.stance and self.state.stance.strand else {}
        self._log("termination", termination(ending, self.state.iteration, self.tools.warnings()) | head)

    def _loop(self) -> Ending:
        try:
            while True:
                if ending := self._ending() or self._step():
                    return ending
        except KeyboardInterrupt:
            return _CANCELLED
        except Exception as error:
            return _CANCELLED if self.cancel.is_set() else ("fatal", error_text(error))

    def _ending(self) -> Ending | None:
        state, settings = self.state, self.state.settings
        if state.done is not None:
            return "done", str(state.done.get("reason", ""))
        if self.cancel.is_set():
            return _CANCELLED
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
        self._offer_tools(step)
        result = self._ask(step)
        for call, call_id in zip(result.tool_calls or (), list(self.state.unanswered), strict=True):
            if self.state.done is not None or not self._may_go_on(step):
                break
            self._call(replace(call, id=call_id))
        self._close_step()
        return ("fatal", str(result.reason)) if result.action == "fatal" else None

    def _take_stance(self, step: int) -> bool:
        while self.stance and self._may_go_on(step):
            if taken := self.stance.take(step, [self._private.masked(one) for one in self.state.outputs]):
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

    def _offer_tools(self, step: int) -> None:
        """Log how the offer has changed, so that no schema is stored twice."""
        before, now = self.state.offered, self.tools.offers()
        if now != before:
            changed = [tool for name, tool in now.items() if before.get(name) != tool]
            added = {tool.name: {k: v for k, v in vars(tool).items() if k != "name"} for tool in changed}
            self._log("tools", {"added": added, "removed": sorted(before.keys() - now.keys())}, step)
            self._show_guardrails_the_tools()

    def _ask(self, step: int) -> CheckResult:
        """Get the model's reply, and log the verdict on it."""
        state = self.state
        began = perf_counter()
        reply = self._reply(step)
        facts: Json = {"duration_ms": _since(began), "usage": dict(reply.usage)}
        if reply.reasoning or any(reply.call_reasoning):
            facts["reasoning"] = {"message": reply.reasoning, "calls": list(reply.call_reasoning)}
        if reply.fault:
            facts["fault"] = reply.fault
        result = self._guardrails.check(list(reply.calls) or TextResponse(reply.text), cut_off=reply.cut_off)
        assert result.verdict
        verdict = result.verdict.to_dict() | facts
        verdict["content"] = reply.text if reply.calls else ""
        read = read_as(VerdictPayload, verdict)
        verdict["call_ids"] = call_ids = state.history.ids_for(read.calls or read.reply_calls, step)
        verdict["state"] = self._guardrails.state()
        self._log("guardrail", verdict, step)
        if not call_ids:
            self._log("action", {"message": reply.text})
        return result

    def _reply(self, step: int) -> Reply:
        """Ask until the request is one that the model can read whole."""
        state, tools = self.state, tuple(self.state.offered.values())

        def notify(message: str, **changes: object) -> None:
            self._log("notice", {"message": message, **changes}, step)

        while True:
            messages = state.history.messages(state.offered, state.stance.block)
            try:
                return self.model.reply(
                    Request(messages, tools, step, self.cancel, notify, state.tools_in_prompt)
                )
            except ToolsIgnoredError as error:
                if state.tools_in_prompt:
                    raise
                notify(f"the tools are now described in the prompt, because {error}", tools_in_prompt=True)
            except ContextFullError as error:
                whole = len(as_text([messages, [vars(tool) for tool in tools]]))
                if (limit := state.history.limit_to_fit(whole, error.share_that_fits)) is None:
                    raise RBForgeError(
                        f"the model's context is too small even for the goal, the tools and the last step; "
                        f"give it a larger one, or offer fewer tools: {error}"
                    ) from None
                change = (
                    f"the context is full, so the history is now shortened to at most {limit:,} characters"
                )
                notify(f"{change}: {error}", history_limit=limit)

    def _call(self, call: ToolCall) -> None:
        state = self.state
        # Before the action is logged, so that a goal killed while it waits knows that the call never ran.
        number, refusal = self.gate(call, state.iteration)
        if self.cancel.is_set():
            return
        self._log("action", {"id": call.id, "name": call.tool, "arguments": call.args})
        if refusal:
            self._answer(call, {"error": refusal}, {"ok": False, "duration_ms": 0.0})
            return
        origin = Origin(
            goal_id=state.goal_id,
            step=state.iteration,
            strand=state.stance.strand,
            event=state.stance.event,
            alert=state.alert,
            conversation=state.goal_id if number else None,
            call=number,
        )
        began = perf_counter()
        try:
            whole = self.tools.call(call.tool, call.args, origin)
            facts: Json = {"ok": whole.get("ok") is not False}
        except Exception as error:
            whole, facts = {"error": error_text(error)}, {"ok": False}
        facts["duration_ms"] = _since(began)
        output = clip_json(whole, state.settings.result_budget)
        if output is not whole:
            facts["clipped"] = True
        # Masked before it is clipped, since a cut could leave part of a private value.
        private = self._private.values
        stored = (
            clip_json(private.mask(whole, keys=True), state.settings.result_budget) if private else output
        )
        # The alert shares the output's event, so that a kill cannot store the output without it.
        for passage in (scan(stored) or (scan(output) if private else ()))[:1]:
            facts["alert"] = {"text": private.mask(passage.text), "rule": passage.rule, "why": passage.why}
        self._answer(call, output, facts, stored)

    def _close_step(self) -> None:
        """Answer the calls that a stop has left open, and tell the guardrails which calls succeeded."""
        for call in list(self.state.unanswered.values()):
            error = _UNKNOWN if call.id == self.state.started else _NOT_RUN
            self._answer(call, {"error": error}, {"ok": False, "duration_ms": 0.0, "interrupted": True})
        if self.state.outputs:
            self._guardrails.record(self.state.succeeded)

    def _answer(self, call: ToolCall, output: Json, facts: Json, stored: Json | None = None) -> None:
        payload = {"tool_call_id": call.id, "name": call.tool, "output": output, **facts}
        self._log("tool_output", payload, stored=payload | {"output": stored or output})

    def _schema_of(self, name: str) -> Json | None:
        offer = self.state.offered.get(name)
        return offer.schema if offer else self.tools.schema_of(name)

    def _show_guardrails_the_tools(self) -> None:
        offered = self.state.offered
        self._guardrails.set_tools(list(offered), {name: tool.schema for name, tool in offered.items()})
        for tool in offered.values():
            self._private.offer(tool.schema)

    def _log(self, kind: str, payload: Json, step: int | None = None, stored: Json | None = None) -> None:
        """Only the state, from which the model's messages are made, gets the private arguments."""
        state = self.state
        event = Event(state.goal_id, state.last_id + 1, step or state.iteration, timestamp(), kind, payload)
        masked = self._private.masked(stored or payload)
        kept = event if masked == payload else replace(event, payload=masked)
        self.append(kept)
        state.apply(event)
        self.observe(kept)


def termination(ending: Ending, iteration: int, warnings: list[str]) -> Json:
    return {"reason": ending[0], "iteration": iteration, "details": ending[1], "warnings": warnings}


def _since(began: float) -> float:
    return round((perf_counter() - began) * 1000, 2)
