"""A goal's tool calls as the reward sees them."""

import re
from dataclasses import dataclass

from rbforge_core.agent.payloads import ActionPayload, OutputPayload, list_of, object_of, text_of
from rbforge_core.base.data import Json

FORGE = "forge_tool"
_RUN = "run_forged_tool"
_LONGEST_COMMAND = 20_000
_EDITOR = re.compile(
    r"\b(?:sed|perl)\b[^|;&\n]{0,200}? (?:-[a-zA-Z]{0,3}i|--in-place)"
    r"|(?:^|[|;&] ?|-c [\"']?)(?:patch|git apply)\b"
)
_REDIRECT = re.compile(r"(?:(?<![-=])>|\btee (?:-a )?) ?[\"']?([\w./-]{1,200}\.[A-Za-z]\w{0,9})(?![\w(.])")
_PATH = re.compile(r"[\w./\\-]+")
_NOT_CODE = (".log", ".out")


@dataclass(frozen=True)
class AnsweredCall:
    """A call with its answer. A `run_forged_tool` call counts as a call of the tool that it names."""

    step: int
    name: str
    arguments: Json
    output: Json
    ok: bool

    @classmethod
    def of(cls, step: int, action: ActionPayload, answer: OutputPayload) -> "AnsweredCall":
        name, arguments = action.name or "", object_of(action.arguments)
        if name == _RUN:
            name, arguments = text_of(arguments.get("name")), object_of(arguments.get("arguments"))
        return cls(step, name, arguments, answer.output, answer.ok)

    def patched(self) -> list[str]:
        """The paths that it changed. For an editing command, every word that could be one."""
        if self.ok and self.name == "write_file":
            path = text_of(self.arguments.get("path"))
            return [] if path.endswith(_NOT_CODE) else [path]
        if not self.ok or self.name != "exec" or self.output.get("code") != 0:
            return []
        words = [self.arguments.get("command"), *list_of(self.arguments.get("args"))]
        command = " ".join(map(text_of, words))[:_LONGEST_COMMAND]
        if _EDITOR.search(command):
            return _PATH.findall(f"{command} {text_of(self.output.get('stdout'))[:_LONGEST_COMMAND]}")
        return [path for path in _REDIRECT.findall(command) if not path.endswith((*_NOT_CODE, ".txt"))]
