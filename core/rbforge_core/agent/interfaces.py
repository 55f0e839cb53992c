"""What the kernel is given: a model, tools and a stance, and the values that pass between them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event as Signal
from typing import Protocol

from rbforge_core.agent.events import Event
from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError
from rbforge_core.conversations.recording import GateAnswer
from rbforge_core.guardrails import ToolCall
from rbforge_core.tools.offering.offers import Offer
from rbforge_core.tools.versions.records import Origin

DONE = "done"

Observer = Callable[[Event], None]
Warn = Callable[[str], None]
Gate = Callable[[ToolCall, int], GateAnswer]
"""Asked before each call, with its step. It waits while a person holds the call."""


@dataclass(frozen=True)
class Request:
    """`messages` are in chat-completions form, and are not to be changed."""

    messages: Sequence[Json]
    tools: Sequence[Offer]
    step: int
    cancel: Signal
    notify: Warn = lambda _message: None
    """Tells the person who watches the goal, and the trace, of a wait or a change of approach."""
    tools_in_prompt: bool = False
    """Set once the model has raised ToolsIgnoredError."""


@dataclass(frozen=True)
class Reply:
    """What a model said, unchecked. `cut_off` means that the server ended it early."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False
    usage: Mapping[str, int] = field(default_factory=dict)
    reasoning: Json = field(default_factory=dict)
    """Fields that the server needs back on this message. `call_reasoning` has those of each call."""
    call_reasoning: tuple[Json, ...] = ()
    fault: str = ""
    """Why the server kept the reply to itself, in words for the model."""


class ContextFullError(RBForgeError):
    """The request is too long for the model. The kernel shortens the history and asks again."""

    def __init__(self, message: str, share_that_fits: float | None = None) -> None:
        super().__init__(message)
        self.share_that_fits = share_that_fits


class ToolsIgnoredError(RBForgeError):
    """The model was not shown the tools. The kernel asks again with `tools_in_prompt`."""


class Model(Protocol):
    name: str

    def reply(self, request: Request) -> Reply:
        """An RBForgeError ends the goal as `fatal`, or as `cancelled` if `request.cancel` is set."""


class Tools(Protocol):
    def offers(self) -> Mapping[str, Offer]:
        """What is on offer at this moment, by name."""

    def schema_of(self, name: str) -> Json | None:
        """The schema of a forged tool, whether or not it is on offer."""

    def call(self, name: str, arguments: Json, origin: Origin) -> Json:
        """A failure is an exception, or an output whose `ok` is false."""

    def warnings(self) -> list[str]:
        """What a person should know of what the calls left behind."""


class Stance(Protocol):
    path: str

    @property
    def head(self) -> str | None:
        """The hash of the strand's last line, as last seen."""

    def paused(self) -> bool:
        """Raises if the strand has been retired."""

    def take(self, step: int, outputs: Sequence[Json]) -> Json | None:
        """A `stance` payload, from the last step's `tool_output` payloads. None if the strand is paused."""
