"""Giving a function the objects that its type hints name, such as a pydantic model, in place of JSON data."""

import sys
import types
import typing
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

_JSON_TYPES = (str, int, float, bool, list, dict)
_JSON_NAMES = tuple(kind.__name__ for kind in _JSON_TYPES)
_FROM_TEXT = (("pathlib", "PurePath"), ("uuid", "UUID"))


def as_hinted(
    function: Callable[..., object], arguments: dict[str, Any], names: dict[str, Any]
) -> dict[str, Any]:
    """The arguments, each converted to its hint if it has one. Quoted hints are looked up in `names`."""
    hints = getattr(function, "__annotations__", {})
    return _convert_each(arguments, hints, names)


def _convert_each(values: dict[str, Any], hints: dict[str, Any], names: dict[str, Any]) -> dict[str, Any]:
    return {name: _convert(value, hints.get(name), names) for name, value in values.items()}


def _convert(value: Any, hint: Any, names: dict[str, Any]) -> Any:
    hint = _resolved(hint, names)
    if value is None or _is_json(hint):
        return value
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is None:
        return _instance(value, hint, names) if isinstance(hint, type) else value
    if origin in (typing.Annotated, typing.Required, typing.NotRequired):
        return _convert(value, parts[0], names)
    if origin in (typing.Union, types.UnionType):
        members = [part for part in parts if part is not types.NoneType]
        return _convert(value, members[0], names) if len(members) == 1 else _as_one_of(value, members, names)
    if not parts or not isinstance(origin, type):
        return value
    if isinstance(value, dict) and issubclass(origin, Mapping) and not _is_json(parts[-1]):
        return {key: _convert(item, parts[-1], names) for key, item in value.items()}
    if isinstance(value, list) and origin is tuple and len(parts) == len(value) and ... not in parts:
        return [_convert(item, part, names) for item, part in zip(value, parts, strict=True)]
    if isinstance(value, list) and issubclass(origin, Collection):
        items = value if _is_json(parts[0]) else [_convert(item, parts[0], names) for item in value]
        return origin(items) if origin in (set, frozenset) else items
    return value


def _as_one_of(value: Any, members: list[Any], names: dict[str, Any]) -> Any:
    """As the member of a union that has the value's own type, or else as the first that accepts it."""
    members = [_resolved(member, names) for member in members]
    for member in members:
        if (typing.get_origin(member) or member) is type(value) or value in typing.get_args(member):
            return _convert(value, member, names)
    for member in members:
        fields = getattr(member, "__dataclass_fields__", None) or getattr(member, "model_fields", None)
        if fields and not (isinstance(value, dict) and value.keys() <= fields.keys()):
            continue
        with suppress(ValueError, TypeError, ArithmeticError):
            if (converted := _convert(value, member, names)) is not value:
                return converted
    return value


def _is_json(hint: object) -> bool:
    return hint is None or hint is Any or hint in _JSON_TYPES


def _resolved(hint: Any, names: dict[str, Any]) -> Any:
    text = hint.__forward_arg__ if isinstance(hint, typing.ForwardRef) else hint
    if not isinstance(text, str):
        return hint
    try:
        return None if text in _JSON_NAMES else eval(text, names)
    except Exception:
        # Python itself never evaluates a quoted hint, so it may hold anything.
        return None


def _instance(value: Any, kind: Any, names: dict[str, Any]) -> Any:
    if _derives(kind, "pydantic.main", "BaseModel"):
        return kind.model_validate(value) if hasattr(kind, "model_validate") else kind.parse_obj(value)
    if isinstance(value, dict) and (fields := getattr(kind, "__dataclass_fields__", None)):
        given = (name for name in value if name in fields)
        return kind(**{name: _convert(value[name], fields[name].type, names) for name in given})
    if isinstance(value, dict) and typing.is_typeddict(kind):
        return _convert_each(value, kind.__annotations__, names)
    if isinstance(value, list) and kind in (set, frozenset):
        return kind(value)
    if _derives(kind, "enum", "Enum"):
        return kind(value)
    if _derives(kind, "decimal", "Decimal") and isinstance(value, str | int | float):
        return kind(str(value))
    if not isinstance(value, str):
        return value
    if _derives(kind, "datetime", "date") or _derives(kind, "datetime", "time"):
        return kind.fromisoformat(value)
    return kind(value) if any(_derives(kind, *base) for base in _FROM_TEXT) else value


def _derives(kind: type, module: str, name: str) -> bool:
    base = getattr(sys.modules.get(module), name, None)
    return isinstance(base, type) and issubclass(kind, base)
