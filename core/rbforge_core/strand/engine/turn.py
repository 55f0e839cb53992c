"""One turn of one individual: a persona with a seed."""

from collections.abc import Sequence
from typing import NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.strand.canonical import r6
from rbforge_core.strand.engine import wording
from rbforge_core.strand.engine.adaptation import SenseReading, learn, score_reading, update_history
from rbforge_core.strand.engine.deciding import StanceDecision, decide
from rbforge_core.strand.engine.events import CheckedEvent, read_event
from rbforge_core.strand.engine.genes import draw_genes
from rbforge_core.strand.engine.program import ProgramText
from rbforge_core.strand.engine.solving import Solver
from rbforge_core.strand.engine.state import blank_state, check_seed, with_digest
from rbforge_core.strand.engine.weights import WeightCalculator
from rbforge_core.strand.persona.model import Persona


class TurnResult(NamedTuple):
    """The event as it is logged, the stance document, and the next state."""

    inputs: Json
    stance: Json
    state: Json


class Engine:
    """Holds no state of its own, so it can replay from any point."""

    def __init__(self, persona: Persona, seed: int | None = None) -> None:
        self.persona = persona
        self.seed = persona.seed if seed is None else check_seed(seed)
        genes = draw_genes(persona, self.seed)
        self._gains = genes["react"]
        self._calculator = WeightCalculator(persona, genes["shift"])
        self._solver = Solver(persona)
        self._program = ProgramText(persona, self.seed)

    def initial_state(self) -> Json:
        blank = blank_state(self.persona, self.seed)
        chosen = self.turn(blank, {}).state["prev"]
        return with_digest(blank | {"rest": {name: chosen[name] for name in blank["rest"]}})

    def turn(self, state: Json, given: object) -> TurnResult:
        """`state` must have been checked and `given` made plain. EventError refuses the event."""
        persona = self.persona
        event = read_event(persona, given)
        readings = [score_reading(*reading, state["senses"]) for reading in event.readings]
        history, counts = update_history(persona, state["history"], event.inputs)
        after = state | learn(persona, state, event.inputs)

        inputs, features = self._causes(event, counts)
        pushes = [(cause.gain * cause.scale, cause.effect) for cause in inputs]
        pushes += [(reading.gain * reading.zd, reading.sense.effect) for reading in readings]
        pushes += [(cause.scale, cause.effect) for cause in features]
        weights, moods = self._calculator.weigh(pushes, after, event.hours)
        decision = decide(persona, self._solver, weights, _facts(event, counts, readings), state["prev"])

        after.update(self._outcome(decision), turn=state["turn"] + 1, mood=moods, history=history)
        if readings:
            normals = state["senses"]["norm"] | {reading.sense.id: reading.after for reading in readings}
            after["senses"] = state["senses"] | {"norm": normals}
        after = with_digest(after)

        program = self._program.digest(
            state["turn"], [habit.id for habit in decision.kept], weights, decision.rules
        )
        stance = self._stance(decision, after)
        stance["engine"] = {
            "verdict": "exact",
            "tier": self._program.tier(decision.rules),
            "program": program,
        }
        stance["inputs"], stance["ignored"] = event.inputs | counts, event.ignored
        stance["why"] = wording.why(persona, decision, readings, inputs + features, after)
        if persona.senses:
            stance.update(_sensed(readings))
        return TurnResult(event.logged, stance, after)

    def _causes(
        self, event: CheckedEvent, counts: dict[str, int]
    ) -> tuple[list[wording.StanceCause], list[wording.StanceCause]]:
        inputs = []
        for of in self.persona.inputs:
            if value := event.inputs[of.id]:
                level = value if of.levels else None
                say = f"{of.say[None]} {value:.1f}" if of.kind == "number" else of.say[level]
                scale = value if of.kind == "number" else 1
                inputs.append(
                    wording.StanceCause(say, of.effects.get(level, ()), scale, self._gains.get(of.id, 1))
                )
        features = [
            wording.StanceCause(f"{of.say} {count}", of.effect, count, 1)
            for of in self.persona.history
            if (count := counts[of.id])
        ]
        return inputs, features

    def _outcome(self, decision: StanceDecision) -> Json:
        """What the next turn must know of this one's choices."""
        persona, choices = self.persona, decision.choices
        first_step = len(choices) - len(persona.steps)
        prev: Json = {
            of.id: of.levels[choices[at].level] for at, of in enumerate(persona.variables[:first_step])
        }
        if persona.steps:
            prev["agenda"] = [
                step for _, step in sorted(zip(choices[first_step:], persona.steps, strict=True))
            ]
        if not persona.learning:
            return {"prev": prev}
        credit = {
            persona.variables[at].id: [
                r6((level == choices[at].level) - p) for level, p in enumerate(choices[at].odds)
            ]
            for at in persona.learning.traits
        }
        return {"prev": prev, "credit": credit}

    def _stance(self, decision: StanceDecision, after: Json) -> Json:
        persona = self.persona
        chosen: dict[str, Json] = {"trait": {}, "mood": {}}
        for of, (level, _, odds) in zip(persona.variables, decision.choices, strict=True):
            if of.kind in chosen:
                chosen[of.kind][of.id] = {
                    "level": of.levels[level],
                    "odds": dict(zip(of.levels, odds, strict=True)),
                    "p": odds[level],
                    "released": not decision.conflict,
                }
        agenda = list(after["prev"]["agenda"]) if persona.steps else []
        line, tokens = wording.stance_line(persona, decision, after["rest"], agenda)
        return {
            "probbit_persona_turn": 1,
            "persona": persona.reference(),
            "seed": self.seed,
            "turn": after["turn"] - 1,
            "status": decision.status,
            "stance": chosen["trait"],
            "mood": chosen["mood"],
            "habits": {
                "active": [habit.id for habit in decision.active],
                "bound": [habit.id for habit in decision.bound],
                "conflict": decision.conflict,
                "yielded": decision.yielded,
                "violations": 0,
            },
            "unsure": [],
            "held": [],
            "escalate": decision.escalate,
            "line": line,
            "line_tokens": tokens,
            "state_digest": after["digest"],
            **({"agenda": agenda} if agenda else {}),
        }


def _facts(event: CheckedEvent, counts: dict[str, int], readings: Sequence[SenseReading]) -> Json:
    facts = event.inputs | counts
    for reading in readings:
        facts[f"sense.{reading.sense.id}.raw"] = reading.raw
        facts[f"sense.{reading.sense.id}.z"] = reading.z
    return facts


def _sensed(readings: Sequence[SenseReading]) -> Json:
    strongest = wording.noticed(readings)
    senses = {
        of.sense.id: {"raw": of.raw, "src": of.source, "z": of.z, "zd": of.zd}
        | {key: of.before[key] for key in ("mean", "n")}
        for of in readings
    }
    return {"noticed": strongest.sense.id if strongest else None, "senses": senses}
