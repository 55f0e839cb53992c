"""The payload of `hermes save`: several section updates that are saved together."""

from collections.abc import Mapping
from typing import NamedTuple

from rbforge_core.base.errors import InputError
from rbforge_core.rbmem.blocks import Source
from rbforge_core.rbmem.edit import OURS, Edit, section_type
from rbforge_core.rbmem.section import MEMORY
from rbforge_core.rbmem.section_health import json_warning

_MODES = ("auto", "append", "replace")
_HERMES = Source("hermes", actor="hermes")


class SectionUpdate(NamedTuple):
    path: str
    type: str
    content: str
    append: bool = False
    source: Source = OURS


def apply_updates(edit: Edit, updates: list[SectionUpdate]) -> str | None:
    """Make the updates, and return the warning if one of them leaves a json section invalid."""
    for path, kind, content, append, source in updates:
        edit.update(path, kind, content, append=append, source=source)
    sections = filter(None, [edit.get(update.path) for update in updates])
    return next(filter(None, map(json_warning, sections)), None)


def read_payload(payload: object) -> list[SectionUpdate]:
    items = payload.get("sections") if isinstance(payload, Mapping) else None
    if not isinstance(items, list):
        raise InputError('the payload must be an object with a list of "sections"')
    return [_update(item, f"sections[{number}]") for number, item in enumerate(items)]


def _update(item: object, place: str) -> SectionUpdate:
    if not isinstance(item, Mapping):
        raise InputError(f"{place} must be an object")
    path = _text(item, "path", None, place)
    kind = section_type(_text(item, "type", "text", place))
    mode = _text(item, "mode", "auto", place)
    if mode not in _MODES:
        raise InputError(f"{place}.mode must be one of {', '.join(_MODES)}")
    if mode == "replace" and kind == MEMORY:
        raise InputError(f"parse error: {MEMORY} section '{path}' is append-only; use mode auto or append")
    source = _source(item.get("source"), f"{place}.source")
    return SectionUpdate(path, kind, _text(item, "content", "", place), mode == "append", source)


def _source(given: object, place: str) -> Source:
    if given is None:
        return _HERMES
    if not isinstance(given, Mapping):
        raise InputError(f"{place} must be an object")
    optional = [_text(given, key, "", place) or None for key in Source._fields[1:]]
    return Source(_text(given, "kind", None, place), *optional)


def _text(item: Mapping[object, object], key: str, default: str | None, place: str) -> str:
    value = default if item.get(key) is None else item[key]
    if not isinstance(value, str):
        raise InputError(f"{place}.{key} must be a string")
    return value
