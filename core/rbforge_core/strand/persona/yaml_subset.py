"""The YAML that a persona may use: only what probbit reads too, so that one file serves both."""

from typing import Any

import yaml

from rbforge_core.base.errors import InputError
from rbforge_core.base.yaml_data import parse_yaml


def parse_subset(text: str, name: str) -> Any:
    document = parse_yaml(text, name)
    flow_starts: list[int | None] = []
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        line = event.start_mark.line + 1 if event.start_mark else 1
        barred = _barred(event)
        if isinstance(event, yaml.CollectionStartEvent):
            flow_starts.append(line if event.flow_style else None)
        elif isinstance(event, yaml.CollectionEndEvent) and flow_starts.pop() not in (None, line):
            barred = "[...] or {...} over several lines"
        if barred:
            raise InputError(f"{name}, line {line}: a persona's YAML may not use {barred}")
    return document


def _barred(event: Any) -> str | None:
    if getattr(event, "anchor", None):
        return "anchors or aliases"
    if getattr(event, "tag", None):
        return "tags"
    return "block scalars (| or >)" if getattr(event, "style", None) in ("|", ">") else None
