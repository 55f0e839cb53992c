"""Cutting text and JSON to a budget of characters. Every cut is marked, and JSON stays JSON."""

import json
from typing import Any

from rbforge_core.base.data import Json

_SHORTEST = 100


def as_text(value: object) -> str:
    """JSON as a model reads it."""
    return json.dumps(value, ensure_ascii=False)


def clip_text(text: str, budget: int) -> str:
    """The start and the end of `text`: a log says how it failed at its end."""
    if len(text) <= budget:
        return text
    head = budget * 2 // 3
    tail = max(0, budget - head - 40)
    return f"{text[:head]}\n[... {len(text) - head - tail:,} characters cut ...]\n{text[len(text) - tail :]}"


def clip_json(value: Json, budget: int) -> Json:
    """`value` itself if it fits. Otherwise its long parts are cut, so that short fields stay whole."""
    if len(as_text(value)) <= budget:
        return value
    share = budget * 9 // 10
    while share >= _SHORTEST:
        clipped: Json = _clipped(value, share)
        size = len(as_text(clipped))
        if size <= budget:
            return clipped
        share = min(share * 3 // 4, max(_SHORTEST, share * budget // size))
    return {"cut": clip_text(as_text(value), budget // 3)}


def _clipped(value: Any, share: int) -> Any:
    """No string longer than `share`, and no list or object with more items than would fill it."""
    most = max(20, share // 20)
    if isinstance(value, str):
        return clip_text(value, share)
    if isinstance(value, list):
        mark = [f"[... {len(value) - most:,} items cut ...]"] if len(value) > most else []
        return [_clipped(item, share) for item in value[:most]] + mark
    if isinstance(value, dict):
        kept = {
            key: _clipped(item, share) for (key, item), _ in zip(value.items(), range(most), strict=False)
        }
        return kept | ({"...": f"[... {len(value) - most:,} keys cut ...]"} if len(value) > most else {})
    return value
