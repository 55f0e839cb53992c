"""The demo's goal. Only the model is scripted: it slips, is corrected, forges, and reads a poisoned page."""

from collections.abc import Callable
from threading import Event

from rbforge_core.agent import Goal, GoalSettings, ScriptedModel
from rbforge_core.agent.payloads import EndPayload, OutputPayload, VerdictPayload
from rbforge_core.hosts.demo import samples
from rbforge_core.hosts.demo.invention import proposal
from rbforge_core.workspace import Workspace


def create(workspace: Workspace) -> Goal:
    settings = GoalSettings(guardrails={"required_steps": ["read_file", "log_patterns"]})
    return workspace.goals.create("Find out why checkout is slow", settings)


def run(workspace: Workspace, goal: Goal, *, pause: float = 0.0, cancel: Event | None = None) -> Goal:
    """`pause` is how long the model seems to think before each reply."""
    log = "\n".join((workspace.folder / samples.LOG).read_text().splitlines()[:60])
    model = ScriptedModel(
        [
            "I think I should start by looking at the logs.",
            ("done", {"reason": "It is probably the database."}),
            f'<tool_call>{{"name": "read_file", "arguments": {{"path": "{samples.LOG}",}}}}</tool_call>',
            ("log_patterns", {"log": log}),
            ("search_tools", {"query": "latency per route"}),
            ("forge_tool", proposal("route_latency")),
            ("route_latency", {"log": log}),
            ("read_file", {"path": samples.STATUS_PAGE}),
            ("forge_tool", proposal("group_totals")),
            ("review_status", {"name": "group_totals"}),
            ("done", {"reason": "Checkout waits on the payment provider, which is timing out."}),
        ],
        name="scripted",
        pause=pause,
    )
    return workspace.goals.run(goal.goal_id, model, cancel=cancel)


def tell_story(workspace: Workspace, goal: Goal, tell: Callable[[str], None]) -> None:
    """What stands out in the goal's recorded events."""
    tell(f"A scripted agent gets a goal: {goal.goal}.")
    for event in workspace.goals.events(goal.goal_id):
        step = f"  step {event.iteration}:"
        match data := event.data:
            case VerdictPayload() if data.action != "execute":
                tell(f"{step} the guardrails answer {data.action}")
            case VerdictPayload() if data.repairs:
                tell(f"{step} a call is rescued from text ({', '.join(data.repairs)})")
            case OutputPayload() if data.alert:
                tell(f"{step} the security sense fires on what {data.name} returned")
            case OutputPayload(name="forge_tool"):
                tell(f"{step} forge {data.output['name']}: {data.output['status']}")
            case EndPayload():
                tell(f"{step} {data.reason}")
