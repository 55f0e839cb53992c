import itertools
import math
import random

import pytest

from rbforge_core.strand import EventError, StanceHost, StateError, init_state, persona_turn
from rbforge_core.strand.canonical import canon, digest, plain
from rbforge_core.strand.engine.state import with_digest
from tests.strand.lives import guide, tiny, tour

LEVELS = ["low", "mid", "high"]


def levels(stance):
    return {name: chosen["level"] for name, chosen in stance["stance"].items()}


def test_canonical_numbers_and_text():
    value = plain({"b": [1.0, -0.0, 0.00001, 2**60, 1.5], "a": "é\u2028\n"}, "it")
    assert canon(value) == '{"a":"é\u2028\\n","b":[1,0,1e-05,1.152921504606847e+18,1.5]}'


def test_the_bytes_of_a_life_do_not_drift(tmp_path):
    """Recorded from this engine while it reproduced probbit's own strands; stored strands depend on it."""
    _, stances = tour(tmp_path / "a.strand", 60)
    assert digest(stances) == "sha256:13e1914b2f05aacd82bab75886492da311b993d0094a4d67ae87ba488290fb63"
    assert init_state()["digest"] == "sha256:9defe73d9192c8a0d0774dc9c8fdee8320b4835e75c5aa1fa0d781658830b01a"


@pytest.mark.parametrize("seed", range(25))
def test_solving_agrees_with_brute_force(seed):
    draw = random.Random(seed)
    names = ["a", "b", "c", "d"]
    logw = {name: [round(draw.uniform(-2, 2), 5) for _ in LEVELS] for name in names}
    aligned = [(draw.sample(names, 2), round(draw.uniform(-1, 1), 3)) for _ in range(draw.randint(0, 3))]
    w, x, y, z = draw.sample(names, 4)
    rules = {
        "caps": ({"members": [[w, "high"], [x, "high"]], "limit": 1}, lambda at: at[w] + at[x] < 4),
        "implies": (
            {"if": {"var": x, "value": "low"}, "then": {"var": y, "in": ["mid"]}},
            lambda at: at[x] != 0 or at[y] == 1,
        ),
        "tables": ({"vars": [z, w], "forbid": [["low", "mid"]]}, lambda at: (at[z], at[w]) != (0, 1)),
        "linear": (
            {"terms": [[y, "high", 2], [z, "mid", 1]], "limit": 2},
            lambda at: (at[y], at[z]) != (2, 1),
        ),
        "all_different": ({"vars": [w, y]}, lambda at: at[w] != at[y]),
    }
    kinds = draw.sample(sorted(rules), 3)
    persona = tiny(
        traits=[{"id": name, "levels": LEVELS, "logw": logw[name]} for name in names],
        couplings=[{"vars": pair, "align": align} for pair, align in aligned],
        habits=[{"id": kind, "rules": {kind: [rules[kind][0]]}} for kind in kinds],
    )

    def score(at):
        return sum(logw[name][at[name]] for name in names) + sum(
            align * (at[first] - 1) * (at[second] - 1) for (first, second), align in aligned
        )

    every = [dict(zip(names, picks, strict=True)) for picks in itertools.product(range(3), repeat=4)]
    lawful = [at for at in every if all(rules[kind][1](at) for kind in kinds)]
    total = sum(math.exp(score(at)) for at in lawful)
    stance = StanceHost(persona).event()
    assert levels(stance) == {name: LEVELS[level] for name, level in max(lawful, key=score).items()}
    assert stance["habits"]["bound"] == [kind for kind in kinds if not rules[kind][1](max(every, key=score))]
    for name, level in itertools.product(names, range(3)):
        share = sum(math.exp(score(at)) for at in lawful if at[name] == level) / total
        assert stance["stance"][name]["odds"][LEVELS[level]] == pytest.approx(share, abs=1e-6)


def test_an_exact_tie_goes_to_the_lowest_levels():
    flat = [{"id": name, "levels": LEVELS} for name in "ab"]
    stance = StanceHost(tiny(traits=flat, couplings=[{"vars": ["a", "b"], "align": -1}])).event()
    assert levels(stance) == {"a": "low", "b": "high"}


def test_an_agenda_tied_to_a_trait():
    rule = {"implies": [{"if": {"var": "a", "value": "mid"}, "then": {"var": "step.x", "in": ["s2"]}}]}
    persona = tiny(
        agenda={"steps": ["x", "w", "z"], "prefer": {"x": 0.1, "z": 0.05}},
        habits=[{"id": "h", "rules": rule}],
    )
    stance = StanceHost(persona).event()
    assert (levels(stance)["a"], stance["agenda"], stance["habits"]["bound"]) == (
        "mid",
        ["z", "w", "x"],
        ["h"],
    )
    assert stance["line"] == "Stance: b low; order: z > w > x."


def clashing(on_conflict, priority=0):
    habits = [
        {"id": "up", "then": {"a": ["high"]}, "say": "go up"},
        {"id": "other", "then": {"b": {"not": ["low"]}}, "say": "not b"},
        {"id": "down", "then": {"a": {"at_most": "low"}}, "say": "go down", "priority": priority},
    ]
    return StanceHost(tiny(habits=habits, engine={"on_conflict": on_conflict}))


def test_a_conflict_falls_back():
    host = clashing("fallback")
    stance = host.event()
    assert (stance["status"], stance["habits"]["conflict"]) == ("fallback", ["up", "down"])
    assert stance["stance"]["a"] == {
        "level": "mid",
        "odds": {"low": 0, "mid": 1, "high": 0},
        "p": 1,
        "released": False,
    }
    assert (stance["line"], stance["why"]) == ("Stance: not b.", "engine: fallback")
    assert host.block().startswith("## tiny stance (probbit, event 1, status fallback)\n")


@pytest.mark.parametrize(("priority", "yielded", "level"), [(0, "down", "high"), (5, "up", "low")])
def test_the_weaker_habit_yields(priority, yielded, level):
    stance = clashing("yield", priority).event()
    assert (stance["status"], stance["habits"]["yielded"], levels(stance)["a"]) == ("ok", [yielded], level)
    assert stance["escalate"] == f"habit conflict resolved by priority: {yielded} yielded"


def test_limits_follow_the_previous_level():
    host = StanceHost(tiny(habits=[{"id": "climb", "then": {"b": ["prev+1"]}}]))
    assert [levels(host.event())["b"] for _ in range(3)] == ["mid", "high", "high"]


@pytest.mark.parametrize(
    ("blocks", "tier"),
    [
        ({}, "enumerate"),
        ({"engine": {"exact_limit": 80}}, "forest"),
        ({"engine": {"exact_limit": 80}, "habits": [{"id": "h", "then": {"a": ["mid"]}}]}, "components"),
    ],
)
def test_tiers(blocks, tier):
    assert StanceHost(tiny(**blocks)).event()["engine"]["tier"] == tier


def test_history_and_the_why():
    host = StanceHost(guide())
    stances = [host.event({"yawn": yawn}) for yawn in (True, True, True, True, False)]
    assert [stance["inputs"]["yawns"] for stance in stances] == [1, 2, 3, 3, 0]
    assert ["wake" in stance["habits"]["active"] for stance in stances] == [False, True, True, True, False]
    assert "yawns 3 -> valence down" in stances[2]["why"]
    assert "crowd 1.5 -> pace up" in host.event({"crowd": 1.5})["why"]


def test_a_reading_stands_out_and_then_becomes_usual():
    host = StanceHost(guide())
    stances = [host.event(senses={"noise": 64}) for _ in range(60)]
    assert stances[0]["noticed"] == "noise"
    assert "noise far above its normal (z +2.2 over 0 readings)" in stances[0]["why"]
    assert stances[-1]["noticed"] is None
    assert "noise usual for it now" in stances[-1]["why"]


def test_a_long_line_loses_its_last_phrases():
    stance = StanceHost(guide(line={"max_tokens": 6})).event({"age": "child"})
    assert (stance["line"], stance["line_tokens"]) == ("Stance: keep it simple.", 6)


def test_undeclared_keys_are_listed_and_move_nothing():
    marked, bare = StanceHost(tiny()).event({"z": 1, "src": 5, "senses": 0}), StanceHost(tiny()).event()
    assert marked == bare | {"ignored": ["senses", "src", "z"]}


def test_rewards_need_a_trusted_source():
    host = StanceHost(guide(reward_from=["human"]))
    with pytest.raises(EventError, match="thanks must come from human"):
        host.event({"thanks": True}, src="self")
    assert host.event({"thanks": True}, src="human:ada")["turn"] == 0


@pytest.mark.parametrize(
    "change",
    [
        {"mood": {"valence": [0, 0]}},
        {"prev": {}},
        {"turn": -1},
        {"seed": 8},
        {"history": {"yawn": [3]}},
        {"learned": {"pace": [0, "x", 0]}},
        {"persona": {}},
    ],
)
def test_a_resealed_state_must_still_fit(change):
    with pytest.raises(StateError):
        persona_turn(guide(), with_digest(init_state(guide()) | change))
