"""Trying a tool on many valid arguments, and shrinking the first that fails."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from threading import Event
from typing import Any, NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.tools.schema.linking import Node
from rbforge_core.tools.schema.samples import first_value
from rbforge_core.tools.schema.validation import linked, problems

_DRAWS_PER_RUN = 5
_MOST_FAILED_DRAWS = 5
_MOST_SHRINKS = 300
# Each try of a tool that times out costs the whole run limit.
_SHRINK_SECONDS = 30


class FuzzReport(NamedTuple):
    """`tried` counts distinct arguments, shrinking included. `error` is the failure of `smallest`."""

    tried: int
    smallest: Json | None = None
    error: str = ""


def fuzz(
    schema: Node,
    attempt: Callable[[Json], str | None],
    *,
    runs: int = 100,
    seed: int = 0,
    cancel: Event | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> FuzzReport:
    """Give `attempt` up to `runs` valid arguments. It answers with the failure, or None.

    `on_progress` gets the count tried so far. `InputError` if no valid arguments can be made.
    """
    fuzzer = _Fuzzer(schema, attempt, cancel or Event(), on_progress)
    for arguments in _draws(schema, seed, runs * _DRAWS_PER_RUN):
        if len(fuzzer.tried) >= runs or fuzzer.cancel.is_set():
            break
        if (error := fuzzer.failure(arguments)) is not None:
            return fuzzer.shrink(arguments, error)
    return FuzzReport(len(fuzzer.tried))


def _draws(schema: Node, seed: int, most: int) -> Iterator[Json]:
    nodes = [linked(schema), {"type": "object"}]
    failures: list[InputError] = []
    for draw in range(most):
        try:
            # The ordinary sample goes first: if that fails, awkward values add nothing.
            yield first_value(nodes, f"{seed}/{draw}" if draw else None)
        except InputError as error:
            failures.append(error)
            if len(failures) == draw + 1 == min(most, _MOST_FAILED_DRAWS):
                raise InputError(f"cannot make arguments to fuzz with: {failures[0]}") from None
            if len(failures) > _MOST_FAILED_DRAWS + draw // 2:
                return


@dataclass
class _Fuzzer:
    schema: Node
    attempt: Callable[[Json], str | None]
    cancel: Event
    on_progress: Callable[[int], None] | None
    tried: set[str] = field(default_factory=set)

    def failure(self, arguments: Json) -> str | None:
        """The error that `arguments` cause. None if they pass, are invalid or repeated, or on a cancel."""
        text = json.dumps(arguments)
        if text in self.tried or problems(self.schema, arguments):
            return None
        self.tried.add(text)
        error = self.attempt(json.loads(text))
        if self.on_progress:
            self.on_progress(len(self.tried))
        return None if self.cancel.is_set() else error

    def shrink(self, arguments: Json, error: str) -> FuzzReport:
        most, deadline = len(self.tried) + _MOST_SHRINKS, time.monotonic() + _SHRINK_SECONDS
        candidates = _smaller(arguments)
        while (candidate := next(candidates, None)) is not None:
            if len(self.tried) >= most or time.monotonic() > deadline or self.cancel.is_set():
                break
            if (failure := self.failure(candidate)) is not None:
                arguments, error, candidates = candidate, failure, _smaller(candidate)
        return FuzzReport(len(self.tried), arguments, error)


def _smaller(value: Any) -> Iterator[Any]:
    """Values of the same type that are simpler than `value`, the biggest simplification first."""
    if isinstance(value, dict):
        yield from ({key: item for key, item in value.items() if key != gone} for gone in value)
        for key, item in value.items():
            yield from (value | {key: simpler} for simpler in _smaller(item))
    elif isinstance(value, list):
        yield from _shorter(value)
        for index, item in enumerate(value):
            yield from ([*value[:index], simpler, *value[index + 1 :]] for simpler in _smaller(item))
    elif isinstance(value, str):
        yield from _shorter(value)
    elif value is True:
        yield False
    elif value:
        yield from _nearer_zero(value)


def _shorter(sequence: Any) -> Iterator[Any]:
    cut = len(sequence)
    while cut:
        for start in range(0, len(sequence), cut)[:16]:
            yield sequence[:start] + sequence[start + cut :]
        cut //= 2


def _nearer_zero(number: float) -> Iterator[float]:
    kind, sign, size = type(number), (1 if number > 0 else -1), int(abs(number))
    # Small sizes first, so that a huge number falls in a few tries; then a fuzzer by halves.
    sizes = [0, *(2**2**power for power in range(7)), *(size - (size >> shift) for shift in range(1, 65))]
    if sign < 0:
        yield -number
    for smaller in dict.fromkeys([*sizes, size]):
        if smaller < abs(number):
            yield kind(sign * smaller)
