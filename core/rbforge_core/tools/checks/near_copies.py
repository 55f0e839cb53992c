"""Spotting a tool that is nearly a copy of another.

A fingerprint is a SimHash of the source's structure: similar code differs in few bits, so comparing
two takes one XOR. Layout, comments, docstrings, hints and the tool's own names do not count.
"""

import ast
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import blake2b

from rbforge_core.base.errors import InputError
from rbforge_core.tools.checks.names import NameResolver, names_of
from rbforge_core.tools.checks.parsing import parse
from rbforge_core.tools.proposals.proposal import Proposal

_VERSION = "1:"
_BITS = 256
# Unrelated code differs in about 120 bits; code that shares six features in seven, in about 44.
_NEAR_BITS = 44
_MOST_FEATURES = 2001


def fingerprint(proposal: Proposal) -> str:
    return _fingerprint(proposal.source)


def near_copy(proposal: Proposal, others: Iterable[tuple[str, str]]) -> str | None:
    """The name of the most similar other tool, if any is close. `others` are (name, fingerprint)."""
    own = int(fingerprint(proposal)[len(_VERSION) :], 16)
    nearest, least = None, _NEAR_BITS + 1
    for name, other in others:
        if other.startswith(_VERSION):
            distance = (own ^ int(other[len(_VERSION) :], 16)).bit_count()
            if distance < least and name != proposal.name:
                nearest, least = name, distance
    return nearest


@lru_cache(maxsize=4)
def _fingerprint(source: str) -> str:
    try:
        labels = list(_labels(names_of(parse(source))))
    except InputError:
        labels = source.split()
    features = {ascii(labels[start : start + 3]).encode() for start in range(len(labels) + 1)}
    # Keeping the smallest hashes samples similar sources alike. An odd count avoids tied votes on a bit.
    digests = (blake2b(feature, digest_size=_BITS // 8).digest() for feature in features)
    hashes = sorted(digests)[:_MOST_FEATURES]
    hashes += hashes[: 1 - len(hashes) % 2]
    rows = "".join(f"{int.from_bytes(each):0{_BITS}b}" for each in hashes)
    bits = "".join("01"[rows[column::_BITS].count("1") * 2 > len(hashes)] for column in range(_BITS))
    return f"{_VERSION}{int(bits, 2):0{_BITS // 4}x}"


def _labels(names: NameResolver) -> Iterator[str]:
    skipped: set[ast.AST | None] = set()
    for node in names.nodes:
        skipped.update((getattr(node, "annotation", None), getattr(node, "returns", None)))
        is_prose = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if node in skipped or is_prose or isinstance(node, ast.Import | ast.ImportFrom):
            skipped.update(ast.iter_child_nodes(node))
        elif isinstance(node, ast.Name):
            yield names.dotted(node) or "variable"
        elif isinstance(node, ast.Attribute):
            yield f".{node.attr}"
        elif isinstance(node, ast.Constant):
            # Python refuses to write out an integer of thousands of digits in decimal.
            yield hex(node.value) if type(node.value) is int else repr(node.value)
        elif not isinstance(node, ast.Module | ast.arguments):
            yield "Assign" if isinstance(node, ast.AnnAssign) else type(node).__name__
