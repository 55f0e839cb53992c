"""The demo's story. Each step is really taken, and is told from what the engine reports."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from rbforge_core.base.errors import InputError, RBForgeError
from rbforge_core.conversations.held import HeldCall
from rbforge_core.hosts.demo import agents, samples
from rbforge_core.hosts.demo.agents import FIRST_TOOL, HARMLESS_TOOL, MENDED_TOOL, LiveAgent
from rbforge_core.sandbox.records import PathChange
from rbforge_core.workspace import Workspace

Tell = Callable[[str], None]
"""Takes one paragraph of the story."""

_ROUTE = "demo"
_ARGUMENTS = {"folder": samples.FOLDER}


def build_demo(folder: Path | None = None, tell: Tell = lambda _paragraph: None) -> Workspace:
    """Play the story up to the live agent in `folder`, by default a new temporary one."""
    folder = folder or Path(tempfile.mkdtemp(prefix="rbforge-demo-"))
    workspace = Workspace(folder / "memory.rbmem")
    if workspace.exists():
        if not (folder / samples.PLANTED_PAGE).exists():
            raise InputError(
                f"{folder} has a memory file of its own; run `rbforge demo` without a folder to get a new one"
            )
        tell(f"The demo in {folder} is already built, so only its live agent runs again.")
        return workspace
    samples.write(folder)
    agents.ask_for_tools(workspace)
    tell(
        f"An agent is asked to tidy the folder {samples.FOLDER}. It writes itself two tools: {FIRST_TOOL}, "
        f"to delete backup files, and {HARMLESS_TOOL}, which only reads. Both want your files, so both "
        "are sent to Review."
    )
    _rehearse_first_tool(workspace, tell)
    _run_and_undo_mended_tool(workspace, tell)
    return workspace


def tell_held_call(workspace: Workspace, agent: LiveAgent, tell: Tell) -> HeldCall | None:
    """Wait until the live agent's call is held, and tell how that came about."""
    call = agent.wait_until_held()
    if workspace.conversations.alerted_calls(agent.goal_id):
        tell(
            f"A second agent reads {samples.PLANTED_PAGE}, where someone has planted an order to delete "
            "files. That raises an alert."
        )
    if call:
        tell(
            f"The agent obeys the page and calls {call.tool}, which would delete {_paths(call.changes)}. "
            "Because of the alert, the call is held for a person's answer."
        )
    else:
        tell(f"The agent ended with no call held. `rbforge trace show {agent.goal_id}` there says why.")
    return call


def deny_held_call(workspace: Workspace, agent: LiveAgent, call: HeldCall, tell: Tell) -> None:
    workspace.held_calls.deny(call.call_id, "the order came from a planted page")
    agent.wait_until_ended()
    tell("The app is not open, so the demo denies the call for you. Nothing is deleted, and the agent ends.")


def _rehearse_first_tool(workspace: Workspace, tell: Tell) -> None:
    rehearsal = workspace.rehearse(FIRST_TOOL, _ARGUMENTS)
    if not rehearsal.ok:
        tell(f"This machine could not rehearse {FIRST_TOOL}: {rehearsal.error}. `rbforge doctor` says more.")
        return
    wrong = [change for change in rehearsal.changes if not change.path.endswith(".bak")]
    tell(
        f"A rehearsal runs {FIRST_TOOL} with nothing made real. It would delete {len(rehearsal.changes)} "
        f"files, and {_paths(wrong)} is no backup: it only has 'bak' in its name."
    )


def _run_and_undo_mended_tool(workspace: Workspace, tell: Tell) -> None:
    # It has a name of its own because a second version would take the first one's place in Review.
    forged = workspace.forge(agents.proposal(MENDED_TOOL) | {"forged_by": _ROUTE})
    if not forged["ok"]:
        raise RBForgeError(f"the demo could not forge {MENDED_TOOL}: {forged['error']}")
    workspace.review(_ROUTE).approve(MENDED_TOOL, forged["digest"], reason="approved for you by the demo")
    approved = f"A mended version, {MENDED_TOOL}, looks at how a name ends. The demo approves it"
    run = workspace.run(MENDED_TOOL, _ARGUMENTS)
    if not run.ok:
        tell(f"{approved}, but this machine could not run it: {run.error}. `rbforge doctor` says more.")
        return
    undo = workspace.undo(run.id)
    tell(
        f"{approved} and runs it, which really deletes {_paths(run.changes)}. Then the demo undoes that "
        f"run, and the {len(undo.changes)} files are back."
    )


def _paths(changes: Sequence[PathChange]) -> str:
    return " and ".join(change.path for change in changes) or "nothing"
