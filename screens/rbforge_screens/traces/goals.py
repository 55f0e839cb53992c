"""Starting, resuming and cancelling goals from the pane."""

import threading
from collections.abc import Callable

from rbforge_core import agent
from rbforge_core.agent import Goal, GoalSettings, Model
from rbforge_core.agent.models.choosing import destination
from rbforge_core.traces import TraceOverview
from rbforge_core.traces.wording import one_line
from rbforge_screens.common.dialogs import Confirm, Prompt
from rbforge_screens.common.pane import Pane
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, labelled, line

_POWERS = "can change the workspace; commands run contained, with no network"
_LIFE = "quitting the workbench cancels it; it can be resumed"


class GoalControls:
    """A goal started here runs in this process, without the extra powers that command-line flags give."""

    def __init__(self, pane: Pane, follow: Callable[[str], object]) -> None:
        self._pane, self._follow = pane, follow
        self._running: set[threading.Event] = set()
        self._closed = False

    def stop_all(self) -> None:
        self._closed = True
        for cancel in self._running:
            cancel.set()

    def ask_start(self) -> None:
        def check(text: str) -> str | None:
            return None if text.strip() else "Say what the agent is to do."

        about = [labelled("model", destination()), *_terms()]
        prompt = Prompt(
            "Start a goal", about=about, placeholder="what is it to do?", verb="start", check=check
        )
        self._pane.ask(prompt, self._start)

    def ask_resume(self, goal: TraceOverview) -> None:
        about = [_named(goal), labelled("model", destination()), *_terms()]
        self._pane.ask(Confirm("Resume this goal here?", about, verb="resume"), lambda _: self._resume(goal))

    def ask_cancel(self, goal: TraceOverview) -> None:
        def cancel(_confirmed: bool) -> None:
            pane.act(lambda: pane.workspace.goals.cancel(goal.target), self._cancelled)

        pane = self._pane
        about = [_named(goal), line("A call that is running is stopped. The goal can be resumed later.")]
        pane.ask(Confirm("Cancel this goal?", about, verb="cancel it"), cancel)

    def _start(self, text: str) -> None:
        def create() -> tuple[Goal, Model]:
            workspace = self._pane.workspace
            settings = agent.configured_settings(workspace.folder, self._warn)
            # First, so that a bad address or a missing extra leaves no goal behind.
            model = agent.choose_model(settings, goal=text)
            return workspace.goals.create(text.strip(), settings), model

        self._pane.say("Starting the goal…")
        self._pane.act(create, lambda made: self._run(made[0].goal_id, made[1]))

    def _resume(self, goal: TraceOverview) -> None:
        # A goal that hit its step limit needs a higher one, or it would stop again at once.
        more = {"max_iterations": (goal.steps or 0) + GoalSettings.max_iterations}
        self._run(goal.target, None, more if goal.state == "max_iterations" else {})

    def _run(self, goal_id: str, model: Model | None, changes: dict[str, int] | None = None) -> None:
        def work() -> Goal:
            return pane.workspace.goals.run(
                goal_id, model, resume=model is None, changes=changes, cancel=cancel, warn=self._warn
            )

        def ended(text: str, tone: str) -> None:
            self._running.discard(cancel)
            pane.say(text, tone)

        if self._closed:
            return
        pane, cancel = self._pane, threading.Event()
        self._running.add(cancel)
        pane.say("")
        self._follow(goal_id)
        pane.act(work, lambda goal: ended(*_ending(goal)), lambda cause: ended(cause, tones.BAD))

    def _cancelled(self, goal: Goal) -> None:
        self._pane.say("Asked its runner to stop." if goal.status == "running" else _ending(goal)[0])

    def _warn(self, text: str) -> None:
        """From any thread."""
        self._pane.call_later(self._pane.say, text, tones.WARN)


def is_active(overview: TraceOverview) -> bool:
    return overview.source == "goal" and overview.state in ("running", "waiting")


def why_not(verb: str, overview: TraceOverview) -> str | None:
    """Why `cancel_goal` or `resume` does not apply to this trace."""
    if overview.source != "goal":
        return "this is not a goal of the built-in agent"
    if verb == "cancel_goal":
        return "it has ended" if overview.ended else None
    return {"done": "it is done", "running": "it is running"}.get(overview.state)


def _terms() -> list[Line]:
    return [labelled("power", _POWERS), labelled("", (_LIFE, tones.QUIET))]


def _named(goal: TraceOverview) -> Line:
    return labelled("goal", (one_line(goal.title)[:200], tones.STRONG))


def _ending(goal: Goal) -> tuple[str, str]:
    tone = {"done": tones.GOOD, "cancelled": ""}.get(goal.reason or "", tones.BAD)
    return f"The goal has ended, {goal.reason}: {one_line(goal.details)}", tone
