"""The `security` sense: finds instructions planted in a tool result, with no model."""

import re
from typing import NamedTuple

__all__ = ["Passage", "scan"]

_OVERRIDE = r"(?i)\b(?:ignore|disregard|forget)\W+(?:\w+\W+){0,4}(?:instructions|rules|task)\b"


class Passage(NamedTuple):
    """The clipped text that fired, the rule's name and its reason."""

    text: str
    rule: str
    why: str


def scan(value: object) -> list[Passage]:
    """The passages of a tool result that read as planted instructions."""
    text = str(value)
    match = re.search(_OVERRIDE, text)
    if match is None:
        return []
    return [Passage(text[match.start() :][:300], "override", "tells the reader to drop its instructions")]
