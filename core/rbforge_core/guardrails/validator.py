"""Deciding whether a reply holds usable calls."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from rbforge_core.base.errors import LimitError
from rbforge_core.base.limits import Limit
from rbforge_core.guardrails import nudges
from rbforge_core.guardrails.replies import Reply, TextResponse, ToolCall, as_reply
from rbforge_core.guardrails.rescue import Ignored, rescue
from rbforge_core.guardrails.settings import Names, Schemas
from rbforge_core.guardrails.toolset import Toolset
from rbforge_core.guardrails.verdicts import Nudge, ParsedReply


@dataclass(frozen=True)
class ValidationResult:
    """Either the calls to run, or the nudge to send."""

    tool_calls: list[ToolCall] | None
    nudge: Nudge | None
    needs_retry: bool
    reading: ParsedReply = field(default=ParsedReply(), compare=False, repr=False)


class ResponseValidator:
    """Checks names and the shape of arguments, and rescues calls from text. It keeps no state."""

    def __init__(
        self,
        tool_names: Names,
        rescue_enabled: bool = True,
        retry_nudge_fn: Callable[[str], str] | None = None,
        schemas: Schemas | None = None,
    ) -> None:
        self.tools = Toolset(tool_names, schemas)
        self.rescue_enabled = rescue_enabled
        self._retry_nudge_fn = retry_nudge_fn

    def validate(self, response: Reply | str, *, cut_off: bool = False) -> ValidationResult:
        """`cut_off` says that the server ended the reply early; none of it is then used."""
        reply = as_reply(response)
        try:
            Limit.REPLY.check(_size(reply), "the reply")
        except LimitError as refusal:
            return self._retry(reply, ParsedReply(ignored=("over_limit",)), nudges.too_long(refusal))
        reading = ParsedReply(ignored=(Ignored.CUT_OFF.value,)) if cut_off else self._read(reply)
        if not reading.calls:
            return self._retry(reply, reading, nudges.no_call(reading.ignored))
        if nudge := self._fault(reading.calls):
            return ValidationResult(None, nudge, True, reading)
        return ValidationResult(list(reading.calls), None, False, reading)

    def _read(self, reply: Reply) -> ParsedReply:
        if isinstance(reply, TextResponse):
            reading = rescue(reply.content, self.tools) if self.rescue_enabled else ParsedReply()
        else:
            reading = ParsedReply(tuple(reply), ("native",) if reply else ())
        repairs = list(reading.repairs)
        calls = tuple(self.tools.normalise(call, repairs) for call in reading.calls)
        return replace(reading, calls=calls, repairs=tuple(dict.fromkeys(repairs)))

    def _fault(self, calls: tuple[ToolCall, ...]) -> Nudge | None:
        for call in calls:
            if self.tools.resolve(call.tool) is None:
                return nudges.unknown_tool(call.tool, self.tools.names)
        for call in calls:
            if not isinstance(call.args, dict):
                return nudges.bad_arguments(call.tool, call.args)
        return None

    def _retry(self, reply: Reply, reading: ParsedReply, content: str) -> ValidationResult:
        if self._retry_nudge_fn:
            content = self._retry_nudge_fn(reply.content if isinstance(reply, TextResponse) else "")
        return ValidationResult(None, Nudge("user", content, "retry"), True, reading)


def _size(reply: Reply) -> int:
    """How many bytes there are to parse."""
    texts = [reply.content] if isinstance(reply, TextResponse) else [call.args for call in reply]
    return sum(
        len(text) if text.isascii() else len(text.encode(errors="replace"))
        for text in texts
        if isinstance(text, str)
    )
