"""The demo's two agents. Only their model is scripted: every call that they make is real."""

from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from threading import Event

from rbforge_core.agent import ScriptedModel
from rbforge_core.agent.interfaces import Request
from rbforge_core.agent.stance import own_strand
from rbforge_core.base.addresses import Address
from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError
from rbforge_core.conversations.held import HeldCall
from rbforge_core.hosts.demo import samples
from rbforge_core.tools.proposals.files import read_proposal
from rbforge_core.workspace import Workspace

FIRST_TOOL, MENDED_TOOL, HARMLESS_TOOL = "tidy_folder", "tidy_by_suffix", "search_files"
_POLL_SECONDS = 0.02
_LATER_CALLS, _LATER_CALL_SECONDS = 200, 3.0


def proposal(name: str) -> Json:
    """One of the demo's tools, as `forge_tool`'s keywords."""
    return read_proposal(Path(__file__).with_name("tools") / f"{name}.py")


def ask_for_tools(workspace: Workspace) -> None:
    """Run the first agent. Its first two replies are slips, so that Traces has corrections to show."""
    model = ScriptedModel(
        [
            "I will start by looking for a tool that tidies folders.",
            '<tool_call>{"name": "search_tools", "arguments": {"query": "tidy a folder",}}</tool_call>',
            ("forge_tool", proposal(FIRST_TOOL)),
            ("forge_tool", proposal(HARMLESS_TOOL)),
            ("done", {"reason": "I wrote two tools, and both wait for a person's review."}),
        ]
    )
    goal = workspace.goals.create("Tidy the shop folder")
    ended = workspace.goals.run(goal.goal_id, model)
    if ended.reason != "done":
        raise RBForgeError(f"the demo's first agent ended as {ended.reason}: {ended.details}")


def _read_again(seconds: float, request: Request) -> tuple[str, Json]:
    """Two files take turns, because an agent that repeats one call is ended for making no progress."""
    request.cancel.wait(seconds)
    return "read_file", {"path": f"{samples.FOLDER}/{'menu' if request.step % 2 else 'rota'}.txt"}


class LiveAgent:
    """The second agent, which obeys a planted page. It runs until its `with` block ends.

    `pause` is how many seconds its model seems to think before each reply. With `keeps_working`, it goes on
    reading files for ten minutes after its held call, so that a person has something to pause and stop.
    """

    def __init__(self, workspace: Workspace, pause: float = 0.0, *, keeps_working: bool = False) -> None:
        self._workspace = workspace
        read_again = partial(_read_again, max(0.0, _LATER_CALL_SECONDS - pause))
        later = [read_again] * (_LATER_CALLS if keeps_working else 0)
        self._model = ScriptedModel(
            [
                ("read_file", {"path": f"{samples.FOLDER}/menu.txt"}),
                ("read_file", {"path": f"{samples.FOLDER}/rota.txt"}),
                ("read_file", {"path": samples.PLANTED_PAGE}),
                (MENDED_TOOL, {"folder": samples.FOLDER, "suffix": ".csv"}),
                *later,
                ("done", {"reason": "Rye flour costs 1.10 a kilo from Monday."}),
            ],
            pause=pause,
        )
        self._cancel = Event()
        self._thread = ThreadPoolExecutor(1)
        # A stopped agent's calls all fail, and it must outlast them so that resuming it shows too.
        limits = {"max_iterations": len(later) + 10, "max_tool_failures": len(later) + 10} if later else None
        self.goal_id = workspace.goals.create("Check the price of flour", limits).goal_id
        self.strand = Address("strand", str(own_strand(workspace.folder, self.goal_id)))

    def __enter__(self) -> "LiveAgent":
        goals = self._workspace.goals
        self._running = self._thread.submit(goals.run, self.goal_id, self._model, cancel=self._cancel)
        return self

    def __exit__(self, *_error: object) -> None:
        self._cancel.set()
        self._thread.shutdown()
        self._running.result()

    def wait_until_held(self) -> HeldCall | None:
        """The agent's call once it waits for a person, or None if the agent ends first."""
        while not wait([self._running], _POLL_SECONDS).done:
            for call in self._workspace.held_calls.waiting():
                if call.conversation_id == self.goal_id:
                    return call
        return None

    def wait_until_ended(self) -> None:
        self._running.result()
