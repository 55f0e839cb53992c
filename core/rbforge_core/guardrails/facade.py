"""The two calls that a loop makes: `check` before it runs tools, and `record` after."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath
from rbforge_core.base.private_calls import PrivateCalls
from rbforge_core.guardrails import settings
from rbforge_core.guardrails.errors import ErrorTracker
from rbforge_core.guardrails.replies import Reply, ToolCall, as_reply, brief, plain
from rbforge_core.guardrails.settings import Names, Prerequisites, Schemas
from rbforge_core.guardrails.steps import StepEnforcer
from rbforge_core.guardrails.toolset import Toolset
from rbforge_core.guardrails.trace import TraceWriter
from rbforge_core.guardrails.validator import ResponseValidator, ValidationResult
from rbforge_core.guardrails.verdicts import Budget, CheckAction, CheckResult, Nudge, Verdict

_VERSION = 1
# For each kind of nudge: its action, and the counter that it adds to.
_FAULTS: dict[str, tuple[CheckAction, str]] = {
    "retry": ("retry", "retries"),
    "unknown_tool": ("tool_error", "retries"),
    "tool_arg_validation": ("tool_error", "tool_errors"),
    "step": ("step_blocked", "premature_attempts"),
    "prerequisite": ("step_blocked", "prereq_violations"),
}
_COUNTED = {
    "retries": "retries after unusable replies",
    "tool_errors": "tool errors from bad arguments",
    "premature_attempts": "premature attempts to finish before the required steps",
    "prereq_violations": "prerequisite violations",
}


class Guardrails:
    """The checks and budgets of one conversation."""

    def __init__(
        self,
        tool_names: Names,
        terminal_tool: Names,
        required_steps: Names | None = None,
        max_retries: int = 3,
        max_tool_errors: int = 2,
        rescue_enabled: bool = True,
        max_premature_attempts: int = 3,
        retry_nudge: Callable[[str], str] | None = None,
        *,
        tool_prerequisites: Prerequisites | None = None,
        max_prereq_violations: int = 2,
        schemas: Schemas | None = None,
        trace: StrPath | None = None,
    ) -> None:
        self._validator = ResponseValidator(tool_names, rescue_enabled, retry_nudge, schemas)
        self._errors = ErrorTracker(
            settings.count(max_retries, "max_retries"), settings.count(max_tool_errors, "max_tool_errors")
        )
        self._steps = StepEnforcer(
            required_steps,
            terminal_tool=terminal_tool,
            tool_prerequisites=tool_prerequisites,
            max_premature_attempts=max_premature_attempts,
            max_prereq_violations=max_prereq_violations,
        )
        self._trace = None if trace is None else TraceWriter(trace)
        self._private = PrivateCalls(lambda name: self._validator.tools.schemas.get(name))
        self._log("settings", lambda: {"settings": self.settings()})

    def check(self, response: Reply | str, *, cut_off: bool = False) -> CheckResult:
        """Judge a reply. Pass `cut_off` if the server ended it early. No reply makes this raise."""
        reply = as_reply(response)
        validation = self._validator.validate(reply, cut_off=cut_off)
        fault = self._count_fault(validation)
        counters = self.counters()
        action, nudge, reason = _decide(fault, counters)
        pending = tuple(self._steps.pending())
        done = tuple(step for step in self._steps.required_steps if step not in pending)
        verdict = Verdict(reply, cut_off, validation.reading, action, nudge, reason, done, pending, counters)
        self._log("check", verdict.to_dict)
        return CheckResult(action, None if fault else validation.tool_calls, nudge, reason, verdict)

    def record(self, executed: Iterable[str | tuple[str, Any] | ToolCall]) -> bool:
        """Note the calls that succeeded. True if they end the run: a terminal tool, with no step pending."""
        calls = [_as_call(entry) for entry in ([executed] if isinstance(executed, str) else executed)]
        for call in calls:
            self._steps.record(call.tool, call.args)
        self._errors.reset_errors()
        self._steps.reset_premature()
        self._steps.reset_prereq_violations()
        done = self._steps.terminal_reached(calls)
        self._log("record", lambda: {"calls": [call.to_dict() for call in calls], "done": done})
        return done

    def set_tools(self, tool_names: Names, schemas: Schemas | None = None) -> None:
        """Replace the tools and their schemas. Counters and completed steps stay."""
        old, new = self._validator.tools, Toolset(tool_names, schemas)
        self._validator.tools = new
        if self._trace and (list(old.names), old.schemas) != (list(new.names), new.schemas):
            self._log("tools", self._tool_settings)

    def counters(self) -> dict[str, Budget]:
        """The four counters with their limits."""
        errors, steps = self._errors, self._steps
        return {
            "retries": Budget(errors.consecutive_retries, errors.max_retries),
            "tool_errors": Budget(errors.consecutive_tool_errors, errors.max_tool_errors),
            "premature_attempts": Budget(steps.premature_attempts, steps.max_premature_attempts),
            "prereq_violations": Budget(steps.prereq_violations, steps.max_prereq_violations),
        }

    def settings(self) -> dict[str, Any]:
        """The settings as JSON values, for `from_settings`. `retry_nudge` and `trace` are not among them."""
        needs = self._steps.tool_prerequisites
        return {
            "version": _VERSION,
            **self._tool_settings(),
            "terminal_tool": sorted(self._steps.terminal_tools),
            "required_steps": list(self._steps.required_steps),
            "tool_prerequisites": {tool: [need.to_json() for need in needs[tool]] for tool in needs},
            "rescue_enabled": bool(self._validator.rescue_enabled),
            **{f"max_{name}": budget.limit for name, budget in self.counters().items()},
        }

    @classmethod
    def from_settings(cls, saved: Mapping[str, Any], **changes: Any) -> Self:
        """Guardrails with fresh counters. `changes` are keywords of the constructor, and win over `saved`."""
        keywords = _versioned(saved, "settings")
        # Saved settings may come from an untrusted trace, and must not choose a file to write.
        keywords |= {"trace": None, "retry_nudge": None, **changes}
        try:
            return cls(**keywords)
        except TypeError as error:
            raise InputError(f"the guardrail settings cannot be used: {error}") from None

    def state(self) -> dict[str, Any]:
        """The counters and progress as JSON values, for `restore`. Repeated calls do not make it grow."""
        used = {name: budget.used for name, budget in self.counters().items()}
        return {"version": _VERSION, **used, **self._steps.progress()}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Carry on from a saved `state`. If it is refused, nothing has changed."""
        saved = _versioned(state, "state")
        used = {name: settings.count(saved.get(name), f"the saved {name}") for name in _COUNTED}
        self._steps.restore_progress(
            settings.names(saved.get("completed"), "the saved steps"),
            settings.names(saved.get("matches"), "the saved matches"),
        )
        self._errors.consecutive_retries = used["retries"]
        self._errors.consecutive_tool_errors = used["tool_errors"]
        self._steps.premature_attempts = used["premature_attempts"]
        self._steps.prereq_violations = used["prereq_violations"]
        self._log("state", lambda: {"state": self.state()})

    def _count_fault(self, validation: ValidationResult) -> Nudge | None:
        """The first thing wrong with a reply, added to its counter."""
        if nudge := validation.nudge:
            if _FAULTS[nudge.kind][1] == "retries":
                self._errors.record_retry()
            else:
                self._errors.record_result(success=False)
            return nudge
        self._errors.reset_retries()
        calls = validation.reading.calls
        return self._steps.check(calls).nudge or self._steps.check_prerequisites(calls).nudge

    def _tool_settings(self) -> dict[str, Any]:
        tools = self._validator.tools
        return {"tool_names": list(tools.names), "schemas": {k: plain(v) for k, v in tools.schemas.items()}}

    def _log(self, kind: str, fields: Callable[[], dict[str, Any]]) -> None:
        if self._trace:
            if kind in ("settings", "tools"):
                for schema in self._validator.tools.schemas.values():
                    self._private.offer(schema)
            self._trace.write(kind, self._private.masked(fields()))


def _decide(fault: Nudge | None, counters: dict[str, Budget]) -> tuple[CheckAction, Nudge | None, str | None]:
    if fault is None:
        return "execute", None, None
    action, counter = _FAULTS[fault.kind]
    budget = counters[counter]
    if budget.spent:
        reason = f"too many {_COUNTED[counter]}: {budget.used}, and max_{counter} is {budget.limit}"
        return "fatal", None, reason
    return action, fault, None


def _as_call(entry: object) -> ToolCall:
    match entry:
        case str(name):
            return ToolCall(name, None)
        case ToolCall(tool=str(name), args=args) | [str(name), args]:
            return ToolCall(name, args)
    raise InputError(f"record takes tool names, (name, args) pairs or ToolCalls, not {brief(entry)}")


def _versioned(saved: object, what: str) -> dict[str, Any]:
    if not isinstance(saved, Mapping):
        raise InputError(f"the guardrail {what} must be an object, not {brief(saved)}")
    fields = dict(saved)
    if (version := fields.pop("version", _VERSION)) != _VERSION:
        raise InputError(f"cannot read guardrail {what} of version {brief(version)}; upgrade rbforge-tui")
    return fields
