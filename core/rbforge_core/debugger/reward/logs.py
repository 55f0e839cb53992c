"""Scoring the goals in a `--debug-log` file."""

from collections.abc import Callable

from rbforge_core.agent import Event
from rbforge_core.base.data import parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath, label, read_lines
from rbforge_core.debugger.reward.scoring import Point, Scorer
from rbforge_core.debugger.reward.weights import Weights

_WANTED = (
    "The reward is computed from what really ran: give a goal's id, or a file written by "
    "`rbforge agent --debug-log`. A summary of a trajectory, or a guardrail or forge trace, lacks the "
    "calls' results"
)


def score_log(path: StrPath, weights: Weights, warn: Callable[[str], None]) -> dict[str, list[Point]]:
    """The points of each goal, by id. After the first good event, a bad line gives only a warning."""
    scorers: dict[str, Scorer] = {}
    last: dict[str, int] = {}
    for number, line in read_lines(path):
        try:
            event = _event(number, line)
        except InputError as error:
            if not scorers:
                raise InputError(f"{label(path)} is not a log of the agent ({error}). {_WANTED}") from None
            warn(f"{label(path)}: {error}; it is left out")
            continue
        goal, seen = event.goal_id, last.get(event.goal_id, 0)
        if goal not in scorers:
            scorers[goal] = Scorer(weights)
            if event.id > 1:
                warn(
                    f"{label(path)} lacks the start of {goal}, so its score may be wrong; give the goal's id"
                )
        if event.id > seen:
            last[goal] = event.id
            scorers[goal].add(event)
    if not scorers:
        raise InputError(f"{label(path)} is empty")
    return {goal: scorer.points() for goal, scorer in scorers.items()}


def _event(number: int, line: str | InputError) -> Event:
    if isinstance(line, InputError):
        raise line
    row = parse_json(line, f"line {number}")
    try:
        return Event.from_dict(row)
    except InputError as error:
        raise InputError(f"line {number} is {error}") from None
