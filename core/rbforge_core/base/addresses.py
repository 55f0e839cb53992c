"""Addresses such as `tool:git_summary@3` and `trace:GOAL/4`, for links, the palette and the command line."""

import re
from typing import NamedTuple

# What stands between a kind's target and its number.
_SEPARATORS = {
    "tool": "@",
    "review": "@",
    "sandbox": "@",
    "run": "",
    "trace": "/",
    "strand": "/",
    "conversation": "/",
}


class Address(NamedTuple):
    """A place in the workbench.

    `target` is a tool's name, a run's id, a goal's or conversation's id, or a file's path. `number` is a
    version, step, event or call.
    """

    kind: str
    target: str
    number: int | None = None

    def __str__(self) -> str:
        tail = "" if self.number is None else f"{_SEPARATORS[self.kind]}{self.number}"
        return f"{self.kind}:{self.target}{tail}"


class Link(NamedTuple):
    """Something that a selection is tied to. Without an address, the tie was not recorded."""

    label: str
    address: Address | None


def parse_address(text: str) -> Address | None:
    """The address that `text` spells, or None if it is not one."""
    kind, _, target = text.strip().partition(":")
    if kind not in _SEPARATORS or not target:
        return None
    separator = _SEPARATORS[kind]
    if separator and (numbered := re.fullmatch(rf"(.+){separator}([0-9]{{1,12}})", target)):
        return Address(kind, numbered[1], int(numbered[2]))
    return Address(kind, target)
