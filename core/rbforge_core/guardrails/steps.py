"""Holding a model to the required steps, and to each tool's prerequisites."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

from rbforge_core.guardrails import nudges, settings
from rbforge_core.guardrails.replies import ToolCall, plain
from rbforge_core.guardrails.settings import Names, Prerequisite, Prerequisites
from rbforge_core.guardrails.verdicts import Nudge


@dataclass(frozen=True)
class StepCheck:
    """Whether a batch is blocked, and what to tell the model if so."""

    nudge: Nudge | None
    needs_nudge: bool


_PASSED = StepCheck(None, False)


class StepEnforcer:
    """Judges a batch by what was recorded before it. It never resets its own counters."""

    def __init__(
        self,
        required_steps: Names | None,
        terminal_tools: Names | None = None,
        tool_prerequisites: Prerequisites | None = None,
        max_premature_attempts: int = 3,
        max_prereq_violations: int = 2,
        *,
        terminal_tool: Names | None = None,
    ) -> None:
        self.required_steps = settings.names(required_steps, "required_steps")
        self.terminal_tools = frozenset(
            settings.names(terminal_tools, "terminal_tools") + settings.names(terminal_tool, "terminal_tool")
        )
        self.tool_prerequisites = settings.prerequisites(tool_prerequisites)
        self.max_premature_attempts = settings.count(max_premature_attempts, "max_premature_attempts")
        self.max_prereq_violations = settings.count(max_prereq_violations, "max_prereq_violations")
        self.premature_attempts = 0
        self.prereq_violations = 0
        self._completed: dict[str, None] = {}
        # Only a digest of each argument that some prerequisite matches on is kept, not the calls.
        self._matches: set[str] = set()
        self._watched = {
            n for needs in self.tool_prerequisites.values() for n in needs if n.match_arg is not None
        }

    def check(self, calls: Iterable[ToolCall]) -> StepCheck:
        """Block a terminal tool while required steps are pending."""
        terminal, pending = self._first_terminal(calls), self.pending()
        if terminal is None or not pending:
            return _PASSED
        self.premature_attempts += 1
        return StepCheck(nudges.premature(terminal, pending, self.premature_attempts), True)

    def check_prerequisites(self, calls: Iterable[ToolCall]) -> StepCheck:
        """Block the batch at the first call whose prerequisites have not run."""
        for call in calls:
            needs = self.tool_prerequisites.get(call.tool, ())
            if missing := [str(need) for need in needs if not self._holds(need, call.args)]:
                self.prereq_violations += 1
                return StepCheck(nudges.prerequisite(call.tool, missing), True)
        return _PASSED

    def record(self, name: str, args: object = None) -> None:
        """Note a call that succeeded."""
        self._completed[name] = None
        args = {} if args is None else args
        if isinstance(args, dict):
            self._matches.update(_match_digest(need, args) for need in self._watched if need.tool == name)

    def pending(self) -> list[str]:
        return [step for step in self.required_steps if step not in self._completed]

    def is_satisfied(self) -> bool:
        return not self.pending()

    def terminal_reached(self, calls: Iterable[ToolCall]) -> bool:
        return self._first_terminal(calls) is not None and self.is_satisfied()

    @property
    def completed_steps(self) -> dict[str, None]:
        """Every tool that has succeeded, in order of first success. As in forge, the names are the keys."""
        return dict(self._completed)

    def summary_hint(self) -> str:
        return f"Steps completed: {', '.join(self._completed) or 'none yet'}"

    @property
    def premature_exhausted(self) -> bool:
        return self.premature_attempts > self.max_premature_attempts

    @property
    def prereq_exhausted(self) -> bool:
        return self.prereq_violations > self.max_prereq_violations

    def reset_premature(self) -> None:
        self.premature_attempts = 0

    def reset_prereq_violations(self) -> None:
        self.prereq_violations = 0

    def progress(self) -> dict[str, list[str]]:
        """What has been recorded, as the keywords of `restore_progress`."""
        return {"completed": list(self._completed), "matches": sorted(self._matches)}

    def restore_progress(self, completed: Iterable[str], matches: Iterable[str]) -> None:
        self._completed, self._matches = dict.fromkeys(completed), set(matches)

    def _first_terminal(self, calls: Iterable[ToolCall]) -> str | None:
        return next((call.tool for call in calls if call.tool in self.terminal_tools), None)

    def _holds(self, need: Prerequisite, args: object) -> bool:
        if need.match_arg is None:
            return need.tool in self._completed
        return isinstance(args, dict) and _match_digest(need, args) in self._matches


def _match_digest(need: Prerequisite, args: dict[object, object]) -> str:
    # The round trip makes 1.0 and 1 the same value, as they are in JSON.
    value = json.loads(json.dumps(plain(args.get(need.match_arg))), parse_float=_number)
    return hashlib.sha256(json.dumps([need.tool, need.match_arg, value], sort_keys=True).encode()).hexdigest()


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number
