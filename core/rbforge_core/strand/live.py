"""A run over a stream of events, with the strand locked from start to finish."""

from collections.abc import Iterator

from rbforge_core.base.data import Json, parse_json
from rbforge_core.base.errors import InputError, LimitError
from rbforge_core.base.files import StrPath, read_lines
from rbforge_core.strand.errors import EventError
from rbforge_core.strand.individual import Individual


def stances(individual: Individual, events: StrPath) -> Iterator[tuple[int, Json | EventError]]:
    """For each line of `events`, its number and its stance, or the reason that it was refused."""
    with individual.held():
        individual.refuse_if_halted(individual.refresh())
        for number, line in read_lines(events):
            try:
                yield number, individual.live(_parsed(line)).stance
            except EventError as error:
                yield number, error
            except LimitError as error:
                yield number, EventError(str(error))


def _parsed(line: str | InputError) -> object:
    try:
        if isinstance(line, InputError):
            raise line
        return parse_json(line, "the event")
    except InputError as error:
        raise EventError(str(error)) from None
