"""How a goal is to be run. Settings are stored with it; powers are given anew for each run."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NoReturn

from rbforge_core.base.errors import InputError

MAX_TOKENS_FIELDS = ("max_completion_tokens", "max_tokens")
_GUARDRAIL_KEYS = (
    "required_steps",
    "tool_prerequisites",
    "rescue_enabled",
    "max_retries",
    "max_tool_errors",
    "max_premature_attempts",
    "max_prereq_violations",
)
_LEAST = {
    "max_iterations": 1,
    "max_tool_failures": 0,
    "result_budget": 500,
    "history_budget": 2000,
    "exec_seconds": 1,
    "max_tokens": 1,
    "seed": 0,
}
_OWN_REQUEST_FIELDS = ("model", "messages", "tools", "stream", "stream_options")
_PATHS = ("persona", "strand")


@dataclass(frozen=True)
class Powers:
    """Permissions that only a person can give, with a command-line flag."""

    allow_net: bool = False
    uncontained: bool = False


@dataclass(frozen=True)
class GoalSettings:
    """Plain JSON values, checked when they are set."""

    max_iterations: int = 50
    model: str | None = None
    tools: tuple[str, ...] | None = None
    """The tools to offer, or None for all. `done` is always offered."""
    disabled_tools: tuple[str, ...] = ()
    guardrails: Mapping[str, Any] = field(default_factory=dict)
    """Keywords of `Guardrails`, such as `required_steps`."""
    max_tool_failures: int = 5
    """How many steps in a row may have only failed calls."""
    result_budget: int = 20_000
    """Characters of one tool result that the model reads."""
    history_budget: int = 160_000
    """Characters of earlier steps that the model reads."""
    exec_seconds: int = 120
    stream: bool = False
    max_tokens: int | None = None
    max_tokens_field: str | None = None
    """None chooses the one that the server is known to obey."""
    request_fields: Mapping[str, Any] = field(default_factory=dict)
    """More fields for the body of each request, such as `reasoning_effort`."""
    stance: bool = True
    persona: str | None = None
    seed: int | None = None
    strand: str | None = None

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is not None or setting.default is not None:
                object.__setattr__(self, setting.name, _checked(setting.name, value))

    @classmethod
    def from_dict(cls, values: object) -> "GoalSettings":
        if not isinstance(values, Mapping):
            raise InputError("a goal's settings must be an object")
        known = [setting.name for setting in fields(cls)]
        for name in values:
            if name not in known:
                raise InputError(f"there is no setting {name!r:.80}; there are {', '.join(known)}")
        return cls(**values)

    @classmethod
    def from_client(cls, values: object) -> "GoalSettings":
        """Settings from a caller that must not name files."""
        settings = cls.from_dict(values)
        for name in _PATHS:
            if getattr(settings, name) is not None:
                raise InputError(f"{name} names a file, so it cannot be set from here")
        return settings

    def changed(self, **changes: Any) -> "GoalSettings":
        return self.from_dict(self.to_dict() | changes)

    def to_dict(self) -> dict[str, Any]:
        return {
            name: list(value) if isinstance(value, tuple) else value for name, value in vars(self).items()
        }


def _is_json_object(value: object) -> bool:
    try:
        return isinstance(value, Mapping) and bool(json.dumps(dict(value), allow_nan=False))
    except (TypeError, ValueError):
        return False


def _checked(name: str, value: Any) -> Any:
    def refuse(wanted: str) -> NoReturn:
        raise InputError(f"{name} must be {wanted}, not {value!r:.80}")

    if name in _LEAST:
        if type(value) is not int or value < _LEAST[name]:
            refuse(f"a whole number, {_LEAST[name]} or more")
    elif name in ("stream", "stance"):
        if not isinstance(value, bool):
            refuse("true or false")
    elif name in ("tools", "disabled_tools"):
        if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
            refuse("a list of tool names")
        return tuple(dict.fromkeys(item.strip() for item in value))
    elif name == "guardrails":
        if not isinstance(value, Mapping) or not all(key in _GUARDRAIL_KEYS for key in value):
            refuse(f"an object with some of {', '.join(_GUARDRAIL_KEYS)}")
        return dict(value)
    elif name == "request_fields":
        if not _is_json_object(value) or any(key in _OWN_REQUEST_FIELDS for key in value):
            refuse(f"a JSON object with none of {', '.join(_OWN_REQUEST_FIELDS)}")
        return dict(value)
    elif name == "max_tokens_field" and value not in MAX_TOKENS_FIELDS:
        refuse(" or ".join(MAX_TOKENS_FIELDS))
    elif not isinstance(value, str) or not value.strip() or "\0" in value:
        refuse("text that is not blank")
    return value
