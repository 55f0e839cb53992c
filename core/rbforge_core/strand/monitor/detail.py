"""The full view of a replayed event."""

import math
from collections.abc import Sequence

from rbforge_core.base.data import Json
from rbforge_core.strand.monitor.playback import ReplayFrame
from rbforge_core.strand.monitor.records import Detail, Gauge, Learned, Odds, SenseView
from rbforge_core.strand.persona.model import Persona, Sense, StanceVariable, centred

HISTORY = 50


def detail_of(persona: Persona, frames: Sequence[ReplayFrame]) -> Detail:
    """`frames` are the recent events, ending with the one to show."""
    stances = [frame.stance for frame in frames if frame.stance]
    stance, before, after = stances[-1], frames[-1].before, frames[-1].point.cursor.state
    habits, learning = stance["habits"], persona.learning
    return Detail(
        traits=tuple(
            _odds(of, stance["stance"], before, ()) for of in persona.variables if of.kind == "trait"
        ),
        moods=tuple(
            _odds(of, stance["mood"], before, stances) for of in persona.variables if of.kind == "mood"
        ),
        inputs=(
            *(
                Gauge(of.id, stance["inputs"][of.id], of.most if of.kind == "number" else None)
                for of in persona.inputs
            ),
            *(Gauge(of.id, stance["inputs"][of.id], of.cap) for of in persona.history),
        ),
        senses=tuple(_sense(sense, frames, stances) for sense in persona.senses),
        active=tuple(habits["active"]),
        bound=tuple(habits["bound"]),
        yielded=tuple(habits["yielded"]),
        conflict=tuple(habits["conflict"]),
        violations=habits["violations"],
        learned=tuple(
            Learned(of.id, of.levels, tuple(after["learned"][of.id]), learning.total_cap)
            for of in map(persona.variables.__getitem__, learning.traits)
        )
        if learning
        else (),
        agenda=tuple(stance.get("agenda", ())),
        line=stance["line"],
        why=stance["why"],
        status=stance["status"],
        escalate=stance["escalate"],
    )


def _odds(variable: StanceVariable, chosen: Json, before: Json, recent: Sequence[Json]) -> Odds:
    name, levels = variable.id, variable.levels
    centres = dict(zip(levels, centred(len(levels)), strict=True))
    level = chosen[name]["level"]
    return Odds(
        id=name,
        levels=levels,
        odds=tuple(chosen[name]["odds"].values()),
        level=level,
        previous=before["prev"][name],
        phrase=variable.say[levels.index(level)],
        history=tuple(
            sum(centres[of] * p for of, p in past["mood"][name]["odds"].items()) for past in recent
        ),
    )


def _sense(sense: Sense, frames: Sequence[ReplayFrame], stances: Sequence[Json]) -> SenseView:
    reading = stances[-1]["senses"].get(sense.id, {})
    normal = frames[-1].before["senses"]["norm"][sense.id]
    mean_now = frames[-1].point.cursor.state["senses"]["norm"][sense.id]["mean"]
    moved = max(abs(mean_now - frame.before["senses"]["norm"][sense.id]["mean"]) for frame in frames)
    mean, deviation = normal["mean"], math.sqrt(normal["var"])
    if sense.log_scale:
        mean, deviation = _unlogged(mean), _unlogged(mean + deviation) - _unlogged(mean)
    return SenseView(
        id=sense.id,
        unit=sense.unit,
        raw=reading.get("raw"),
        z=reading.get("z"),
        mean=mean,
        deviation=deviation,
        n=normal["n"],
        drifted=moved > sense.drift_cap / 2,
        noticed=stances[-1]["noticed"] == sense.id,
        history=tuple(stance["senses"].get(sense.id, {}).get("z") for stance in stances),
    )


def _unlogged(value: float) -> float:
    return math.expm1(min(value, 700))
