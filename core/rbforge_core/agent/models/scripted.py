"""A model that follows a script, for demos, evals and tests."""

from collections.abc import Callable, Sequence
from typing import Any

from rbforge_core.agent.interfaces import Reply, Request
from rbforge_core.base.errors import RBForgeError
from rbforge_core.guardrails import ToolCall

ScriptedCall = tuple[str, Any]
ScriptedReply = str | ScriptedCall | list[ScriptedCall] | Reply


class ScriptedModel:
    """Item N of the script answers step N, so a resumed goal picks up where it was.

    An item is text, a `(tool, arguments)` pair, a list of pairs, a `Reply`, or a function from the request to
    one of those. `pause` is the seconds to wait before each reply.
    """

    def __init__(
        self,
        script: Sequence[ScriptedReply | Callable[[Request], ScriptedReply]],
        name: str = "scripted",
        pause: float = 0.0,
    ) -> None:
        self.name = name
        self._script = script
        self._pause = pause

    def reply(self, request: Request) -> Reply:
        if self._pause and request.cancel.wait(self._pause):
            raise RBForgeError("cancelled before the reply")
        if request.step > len(self._script):
            raise RBForgeError(f"the script has no reply for step {request.step}")
        item = self._script[request.step - 1]
        line = item(request) if callable(item) else item
        if isinstance(line, Reply):
            return line
        if isinstance(line, str):
            return Reply(line)
        return Reply(calls=tuple(ToolCall(*call) for call in (line if isinstance(line, list) else [line])))
