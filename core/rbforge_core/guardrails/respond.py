"""The `respond` tool, which lets a model talk while every reply is still a call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

RESPOND_TOOL_NAME = "respond"


@dataclass(frozen=True)
class ToolSpec:
    """A tool as a model is told of it. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]

    def get_json_schema(self) -> dict[str, Any]:
        return self.parameters


@dataclass(frozen=True)
class ToolDef:
    """A tool and the function that carries it out."""

    spec: ToolSpec
    callable: Callable[..., Any]

    @property
    def name(self) -> str:
        return self.spec.name


def respond_spec() -> ToolSpec:
    return ToolSpec(
        RESPOND_TOOL_NAME,
        "Send the user a message. Use it for conversation, to ask a clarifying question, "
        "or to report a finished result.",
        {
            "type": "object",
            "properties": {"message": {"type": "string", "description": "What the user will read."}},
            "required": ["message"],
        },
    )


def respond_tool() -> ToolDef:
    return ToolDef(respond_spec(), _respond)


def _respond(message: str) -> str:
    return message
