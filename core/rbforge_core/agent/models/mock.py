"""The model for when none is configured. It shows the loop at work: write a file, list the folder, stop."""

import re

from rbforge_core.agent.interfaces import DONE, Reply, Request
from rbforge_core.guardrails import ToolCall

MOCK = "mock"
_FILE = "hello.txt"
_CONTENT = re.compile(r"\bwith (?:the )?(?:contents?|text):? +(.+)", re.IGNORECASE | re.DOTALL)


class MockModel:
    """It writes `hello.txt` and no other file, since it cannot tell what a goal means."""

    name = MOCK

    def __init__(self, goal: str) -> None:
        asked = _CONTENT.search(goal)
        text = asked[1].strip() if asked else "hello"
        self._contents = text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"`" else text

    def reply(self, request: Request) -> Reply:
        offered = {tool.name for tool in request.tools}
        plan = [
            ToolCall("write_file", {"path": _FILE, "contents": self._contents}),
            ToolCall("list_dir", {"path": "."}),
        ]
        calls = [call for call in plan if call.tool in offered][request.step - 1 :]
        finish = ToolCall(DONE, {"reason": "The offline mock has run its fixed steps."})
        return Reply(calls=(calls[0] if calls else finish,))
