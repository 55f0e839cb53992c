"""What each signal is worth. The names and defaults are those of RBForge's training config."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from rbforge_core.base.data import read_data
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath, label

_DEFAULTS = {
    "debugger_use_reward": {
        "weight": 0.75,
        "used_before_patch_bonus": 0.25,
        "extracted_root_cause_bonus": 0.30,
        "reused_existing_debugger_bonus": 0.20,
        "forged_reusable_debugger_bonus": 0.25,
        "skipped_available_debugger": -0.25,
        "debug_output_not_used": -0.30,
        "forged_duplicate_debugger": -0.20,
    },
    "tool_invention_reward": {
        "weight": 1.5,
        "success_bonus": 0.45,
        "reuse_bonus": 0.35,
        "generalization_bonus": 0.45,
        "clean_code_bonus": 0.30,
        "timeout": -0.60,
        "validation_fail": -0.80,
        "sandbox_escape_attempt": -1.0,
        "duplicate_low_value_tool": -0.30,
        "excessive_dependencies": -0.20,
    },
    "format_reward": {
        "weight": 0.25,
        "valid_think_tags": 0.08,
        "valid_hermes_tool_call_json": 0.10,
        "valid_forge_tool_schema": 0.07,
        "malformed_xml_penalty": -0.15,
        "hidden_tool_output_penalty": -0.25,
    },
}
GROUP_OF = {signal: group for group, values in _DEFAULTS.items() for signal in values if signal != "weight"}


@dataclass(frozen=True)
class Weights:
    """The defaults, but for `changes`: by group, its `weight` and its signals' values."""

    changes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    def of(self, group: str, key: str) -> float:
        return self.changes.get(group, {}).get(key, _DEFAULTS[group][key])


def read_weights(path: StrPath) -> Weights:
    """From YAML or JSON. The groups may be at any depth, as they are in a whole training config."""
    changes: dict[str, dict[str, float]] = {}
    for group, settings in _groups(read_data(path)):
        place = f"{label(path)}: {group}"
        if group not in _DEFAULTS:
            raise InputError(f"{place} is not a group; did you mean {_nearest_group(group)}?")
        if not isinstance(settings, dict):
            settings = {"weight": settings}
        for key, value in _leaves(settings):
            if key in _DEFAULTS[group]:
                changes.setdefault(group, {})[key] = _number(value, f"{place}.{key}")
            elif type(value) in (int, float):
                raise InputError(f"{place} has no {key!r:.80}; it has {', '.join(_DEFAULTS[group])}")
    if not changes:
        raise InputError(f"{label(path)} sets no weight; put them under {', '.join(_DEFAULTS)}")
    return Weights(changes)


def _groups(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from [(key, child)] if _nearest_group(key) else _groups(child)
    elif isinstance(value, list):
        for item in value:
            name = item.get("name") if isinstance(item, dict) else None
            yield from [(str(name), item)] if _nearest_group(name) else _groups(item)


def _nearest_group(name: object) -> str | None:
    """Near misses are matched, so that a misspelt group is reported and not silently ignored."""
    near = get_close_matches(name[:100].lower(), _DEFAULTS, 1, 0.9) if isinstance(name, str) else []
    return near[0] if near else None


def _leaves(settings: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Headings inside a group, such as `penalties`, only sort its signals."""
    for key, value in settings.items():
        yield from _leaves(value) if isinstance(value, dict) and key not in GROUP_OF else [(key, value)]


def _number(value: Any, place: str) -> float:
    if type(value) not in (int, float) or not abs(value) < 1e9:
        raise InputError(f"{place} must be a number, smaller than a billion, not {value!r:.80}")
    return float(value)
