"""The model for when none is configured. It shows the loop at work on the manual's sample goal."""

from rbforge_core.agent.interfaces import DONE, Reply, Request
from rbforge_core.base.errors import RefusedError
from rbforge_core.guardrails import ToolCall

MOCK = "mock"
HOW_TO_SET_A_MODEL = "set OPENAI_API_KEY, or give --base-url or OPENAI_BASE_URL"

_SAMPLE_GOAL = "create a file hello.txt with content hi"
_WRITE = ToolCall("write_file", {"path": "hello.txt", "contents": "hi", "mode": "create"})
_LIST = ToolCall("list_dir", {"path": "."})
_FINISH = ToolCall(DONE, {"reason": "The offline mock has run its fixed steps."})


class MockModel:
    """It cannot tell what a goal means, so it refuses every goal but the sample."""

    name = MOCK

    def __init__(self, goal: str) -> None:
        self._is_sample = goal.lower().rstrip(". \r\n").split() == _SAMPLE_GOAL.split()
        self._has_tried = False

    def reply(self, request: Request) -> Reply:
        if not self._is_sample:
            raise RefusedError(
                f'no model is set, and the offline mock knows only the goal "{_SAMPLE_GOAL}". '
                f"To use a real model, {HOW_TO_SET_A_MODEL}"
            )
        results = [message["content"] for message in request.messages if message["role"] == "tool"]
        written = ['"bytes":' in result for result in results]
        if any(written):
            lists = written[-1] and any(tool.name == _LIST.tool for tool in request.tools)
            return Reply(calls=(_LIST if lists else _FINISH,))
        if self._has_tried:
            raise RefusedError(f"the offline mock did not write hello.txt: {''.join(results[-1:])}")
        self._has_tried = True
        return Reply(calls=(_WRITE,))
