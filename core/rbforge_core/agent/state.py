"""All that the kernel knows of a goal. Only events change it, so a resumed goal knows the same."""

from collections.abc import Iterable
from typing import Any

from rbforge_core.agent import payloads
from rbforge_core.agent.events import Event
from rbforge_core.agent.history import MessageHistory
from rbforge_core.agent.interfaces import DONE
from rbforge_core.agent.payloads import read_as
from rbforge_core.agent.settings import GoalSettings
from rbforge_core.base.data import Json
from rbforge_core.guardrails import ToolCall
from rbforge_core.tools.offering.offers import Offer

# These differ from call to call even when nothing else does.
_VOLATILE = frozenset({"run_id", "duration_ms", "metrics", "mtime"})
_NO_STANCE = read_as(payloads.StancePayload, {})


class GoalState:
    """Its size, and the time that an event takes to apply, do not grow with the goal's length."""

    def __init__(self, events: Iterable[Event]) -> None:
        events = iter(events)
        first = next(events)
        first.require("goal", "settings", "guardrails")
        goal = read_as(payloads.GoalPayload, first.payload)
        self.goal_id = first.goal_id
        self.last_id = first.id
        self.settings = GoalSettings.from_dict(goal.settings)
        self.guardrail_settings = goal.guardrails
        self.history = MessageHistory(goal.goal, self.settings.history_budget)
        self.iteration = 0
        self.offered: dict[str, Offer] = {}
        self.stance = _NO_STANCE
        self.tools_in_prompt = False
        self._model = ""
        #: The first passage that set the security sense off. Nothing clears it.
        self.alert: str | None = None
        #: Of the last step: the guardrails after its check, and what has become of its calls.
        self.guardrail_state: Json | None = None
        self.unanswered: dict[str, ToolCall] = {}
        self.started: str | None = None
        self.outputs: list[Json] = []
        self.succeeded: list[ToolCall] = []
        #: The output of `done`, once it has succeeded.
        self.done: Json | None = None
        #: How many steps in a row were the same, and how many in a row had only failures.
        self.repeats = 0
        self.failures = 0
        self._effects: list[Any] = []
        self._earlier_effects: list[Any] = []
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        self.last_id = event.id
        match data := event.data:
            case payloads.StartPayload():
                event.require("settings")
                self.settings = GoalSettings.from_dict(data.settings)
                self.history.budget = self.settings.history_budget
                self.stance = _NO_STANCE
                # The server may have been given a larger context since, and will say so again if not.
                self.history.limit = None
                self.tools_in_prompt = self.tools_in_prompt and data.model == self._model
                self._model = data.model
            case payloads.NoticePayload():
                self.tools_in_prompt = self.tools_in_prompt or data.tools_in_prompt
                if data.history_limit:
                    self.history.hold_to(data.history_limit)
            case payloads.ToolsPayload(added, removed):
                event.require("added", "removed")
                self.offered = {name: tool for name, tool in self.offered.items() if name not in removed}
                for name, tool in added.items():
                    self.offered[name] = Offer(name, tool.description, tool.schema, tool.category or "")
            case payloads.StancePayload():
                self.stance = data
            case payloads.VerdictPayload():
                event.require("action", "calls", "call_ids", "state")
                self.iteration = event.iteration
                self._begin_step(data)
            case payloads.ActionPayload():
                self.started = data.id
            case payloads.OutputPayload():
                event.require("tool_call_id", "output", "ok")
                self.outputs.append(event.payload)
                self._answer(data)
            case payloads.EndPayload():
                # Whoever resumes a goal that has stalled wants it to try again.
                self.repeats = self.failures = 0

    def _begin_step(self, verdict: payloads.VerdictPayload) -> None:
        self.history.add_reply(verdict)
        self.guardrail_state = verdict.state
        self.started, self.outputs, self.succeeded = None, [], []
        self._earlier_effects, self._effects = self._effects, []
        if verdict.action == "execute":
            pairs = zip(verdict.call_ids, verdict.calls, strict=True)
            self.unanswered = {key: ToolCall(call.tool, call.args, id=key) for key, call in pairs}
        else:
            self.repeats = 0

    def _answer(self, answer: payloads.OutputPayload) -> None:
        call, output = self.unanswered.pop(answer.tool_call_id), answer.output
        self.history.add_result(answer.tool_call_id, output)
        self._effects.append((call.tool, call.args, {k: v for k, v in output.items() if k not in _VOLATILE}))
        if self.alert is None and answer.alert:
            self.alert = answer.alert.text
        if answer.ok:
            self.succeeded.append(call)
            if call.tool == DONE:
                self.done = output
        if not self.unanswered and not answer.interrupted:
            self.repeats = self.repeats + 1 if self._effects == self._earlier_effects else 1
            self.failures = 0 if self.succeeded else self.failures + 1
