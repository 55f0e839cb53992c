"""What differs between two versions, in every part that the digest covers."""

import difflib
import json
from itertools import groupby
from typing import NamedTuple

from rbforge_core.base.visible import source_lines
from rbforge_core.tools.proposals.proposal import Proposal

PARTS = ("source", "description", "schema", "grant", "category", "dependencies", "packages", "limits")
_CONTEXT = 3


class DiffLine(NamedTuple):
    sign: str
    """`+`, `-`, a space, or `@` for unchanged lines that were left out."""
    number: int | None
    """Its line in the new version."""
    text: str


class Diff(NamedTuple):
    part: str
    lines: tuple[DiffLine, ...]

    def count(self, sign: object) -> int:
        return sum(line.sign == sign for line in self.lines)


def part_text(proposal: Proposal, part: str) -> str:
    """One of `PARTS` as a reviewer reads it. Findings count their lines in this text."""
    return {
        "source": lambda: proposal.source,
        "description": lambda: proposal.description,
        "schema": lambda: json.dumps(proposal.schema, indent=2, sort_keys=True, ensure_ascii=False),
        "grant": lambda: "\n".join(f"{key} {value}" for key, value in proposal.asks.items()),
        "category": lambda: proposal.category,
        "dependencies": lambda: "\n".join(proposal.dependencies),
        "packages": lambda: "\n".join(proposal.packages),
        "limits": lambda: "\n".join(f"{key} {value}" for key, value in proposal.limits.to_dict().items()),
    }[part]()


def diff(
    old: Proposal | None, new: Proposal, keep: frozenset[tuple[str, int | None]] = frozenset()
) -> tuple[Diff, ...]:
    """The parts that differ; with no `old`, all of `new`. Each (part, line) in `keep` is always shown."""
    diffs = []
    for part in PARTS:
        before, after = part_text(old, part) if old else "", part_text(new, part)
        kept = {line for where, line in keep if where == part and line}
        if before == after and not kept:
            continue
        lines = _fold(_compare(source_lines(before), source_lines(after)), kept)
        if before != after and source_lines(before) == source_lines(after):
            lines.append(DiffLine("@", None, "only the line ends differ"))
        diffs.append(Diff(part, tuple(lines)))
    return tuple(diffs)


def as_dict(diffs: tuple[Diff, ...]) -> dict[str, list[str]]:
    return {part: [line.sign + line.text for line in lines] for part, lines in diffs}


def _compare(before: list[str], after: list[str]) -> list[DiffLine]:
    lines = []
    for tag, old_start, old_end, start, end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if tag != "equal":
            lines += [DiffLine("-", None, text) for text in before[old_start:old_end]]
        lines += [DiffLine(" " if tag == "equal" else "+", at + 1, after[at]) for at in range(start, end)]
    return lines


def _fold(lines: list[DiffLine], kept: set[int]) -> list[DiffLine]:
    shown = {
        near
        for at, line in enumerate(lines)
        if line.sign != " " or line.number in kept
        for near in range(at - _CONTEXT, at + _CONTEXT + 1)
    }
    folded: list[DiffLine] = []
    for is_shown, group in groupby(range(len(lines)), key=shown.__contains__):
        run = [lines[at] for at in group]
        folded += run if is_shown or len(run) == 1 else [DiffLine("@", None, f"{len(run)} unchanged lines")]
    return folded
