"""Traces written by the real guardrails, agent and forge."""

from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Thread

from rbforge_core.agent import DebugLog, ScriptedModel
from rbforge_core.guardrails import Guardrails, ToolCall
from rbforge_core.workspace import Workspace
from tests.agent.driving import DONE, POISON, read
from tests.tools.making import proposal

# One letter for each reply: prose, too early, rescued, unknown tool, sound, answer.
REPLIES = {
    "p": "Let me think.",
    "b": [ToolCall("answer", {"text": "a guess"})],
    "r": "<tool_call>{'name': 'search', 'arguments': {'query': 'café',}}</tool_call>",
    "u": [ToolCall("browse", {"url": "x"})],
    "s": [ToolCall("search", {"query": "flaky"})],
    "l": [ToolCall("lookup", {"run": 88})],
    "a": [ToolCall("answer", {"text": "found"})],
}
STORY = "pbrula"


class Loop:
    """A user's own loop."""

    def __init__(self, path="run.jsonl", **settings):
        tools = ["search", "lookup", "answer"]
        self.guardrails = Guardrails(tools, "answer", ["search", "lookup"], trace=path, **settings)

    def reply(self, reply):
        if calls := self.guardrails.check(reply).tool_calls:
            self.guardrails.record(calls)

    def play(self, letters):
        for letter in letters:
            self.reply(REPLIES[letter])
        return self


def loop(letters=STORY, path="run.jsonl", **settings):
    return Loop(path, **settings).play(letters)


def append(data, path="run.jsonl"):
    with open(path, "ab") as file:
        file.write(data)


def goal(script, text="a goal", log=None, **settings):
    workspace = Workspace()
    goal_id = workspace.goals.create(text, settings).goal_id
    observers = [DebugLog(log, workspace.path, goal_id, trusted=True)] if log else []
    workspace.goals.run(goal_id, ScriptedModel(script), observers=observers)
    return goal_id


def forging_goal(log=None):
    """Steps: 1 prose, 2 forge, 3 run, 4 a poisoned file, 5 a forge that is queued for it, 6 done."""
    Path("page.md").write_text(POISON)
    script = ["Hm.", ("forge_tool", proposal()), ("measure", {"text": "from the goal"}), read("page.md")]
    return goal([*script, ("forge_tool", proposal("second", "return {'n': 2}")), DONE], "Measure it", log)


@contextmanager
def live_goal(text="a live goal"):
    """A running goal, and a function that gives its model the next reply."""
    goals, replies, cancel = Workspace().goals, SimpleQueue(), Event()

    def answer(request):
        while replies.empty():
            if request.cancel.wait(0.01):
                return "cancelled"
        return replies.get()

    goal_id = goals.create(text).goal_id
    runner = Thread(target=goals.run, args=(goal_id, ScriptedModel([answer] * 50)), kwargs={"cancel": cancel})
    runner.start()
    try:
        yield goal_id, replies.put
    finally:
        cancel.set()
        runner.join()


def opened(target="run.jsonl"):
    trace = Workspace().traces.open(str(target))
    trace.read_all()
    return trace


def steps_of(trace):
    return [trace.step(row) for row in range(len(trace))]
