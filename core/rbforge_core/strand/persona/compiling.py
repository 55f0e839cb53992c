"""From a persona's document to its compiled form."""

import math
import re
from collections.abc import Iterable, Sequence

from rbforge_core.strand.canonical import LARGEST_WHOLE, digest
from rbforge_core.strand.errors import UnsupportedError
from rbforge_core.strand.persona.evidence import read_history, read_input, read_learning, read_sense
from rbforge_core.strand.persona.fields import PersonaField
from rbforge_core.strand.persona.habits import Facts, read_habit
from rbforge_core.strand.persona.model import Coupling, Habit, History, Input, Persona, Sense, Wording
from rbforge_core.strand.persona.variables import Variables

# Summed over a persona's groups. At this size one event takes a good part of a second.
MOST_ASSIGNMENTS = 1_000_000
_NAME = re.compile(r"[A-Za-z0-9 _.-]{1,64}")
_BLOCKS = """
probbit_persona identity traits moods couplings inputs history senses habits agenda learning reward_from
engine line
"""


def compile_persona(document: object) -> Persona:
    """Check a plain document and compile it. PersonaError names the field at fault."""
    root = PersonaField(document)
    if root["probbit_persona"].whole() != 1:
        root["probbit_persona"].expect("1")
    root.only(*_BLOCKS.split())
    identity = _identity(root["identity"])
    engine = _engine(root["engine"])
    variables = Variables(root)
    couplings = tuple(variables.coupling(item) for item in root["couplings"].items(0, 1000))

    taken = {"elapsed_hours", *(("senses", "src") if root["senses"] or root["reward_from"] else ())}
    inputs = tuple(read_input(item, variables, taken) for item in root["inputs"].items())
    flags = [item.id for item in inputs if item.kind == "flag"]
    history = tuple(read_history(item, variables, flags, taken) for item in root["history"].items())
    taken = set()
    listed = root["senses"].items(1, 24) if root["senses"] else []
    senses = tuple(read_sense(item, variables, taken) for item in listed)
    facts, taken = _facts(inputs, history, senses), set()
    habits = tuple(read_habit(item, variables, facts, taken) for item in root["habits"].items(0, 1000))

    return Persona(
        document=root.value,
        digest=digest(root.value),
        name=identity["name"].text(),
        version=identity["version"].text(),
        seed=identity["seed"].whole(0, 0, LARGEST_WHOLE),
        variables=variables.all,
        steps=variables.steps,
        couplings=couplings,
        inputs=inputs,
        history=history,
        senses=senses,
        habits=habits,
        learning=read_learning(root["learning"], variables, flags) if root["learning"] else None,
        reward_from=root["reward_from"].choices(("human", "env")) if root["reward_from"] else (),
        yields=engine["on_conflict"].choice(("fallback", "yield"), "fallback") == "yield",
        exact_limit=engine["exact_limit"].number(2_000_000, 0, math.inf),
        wording=_wording(root, variables),
        groups=_groups(variables, couplings, habits),
    )


def linked(count: int, links: Iterable[Sequence[int]]) -> tuple[tuple[int, ...], ...]:
    """The numbers below `count` in connected groups, each in ascending order."""
    group_of = [{member} for member in range(count)]
    for link in links:
        joined = set().union(*(group_of[member] for member in link))
        for member in joined:
            group_of[member] = joined
    return tuple(sorted({tuple(sorted(group)) for group in group_of}))


def _identity(field: PersonaField) -> PersonaField:
    field.only("name", "version", "seed", "summary")
    if not _NAME.fullmatch(field["name"].text()):
        field["name"].expect("1 to 64 letters, digits, spaces or _.-")
    field["summary"].text("")
    return field


def _engine(field: PersonaField) -> PersonaField:
    field.only("on_conflict", "exact_limit", "sweeps", "polish_sweeps", "chains", "op", "twin", "values")
    for key in ("sweeps", "polish_sweeps", "chains"):
        field[key].whole(0, 0)
    beyond = {
        "op": field["op"].text("") == "sample",
        "twin": not field["twin"].flag(True),
        "values": field["values"].text("") == "semantic",
    }
    for key, is_set in beyond.items():
        if is_set:
            raise UnsupportedError("this engine does not run that setting", field[key].path)
    return field


def _facts(inputs: Sequence[Input], history: Sequence[History], senses: Sequence[Sense]) -> Facts:
    return {
        **{item.id: item.levels or item.kind for item in inputs},
        **{item.id: "number" for item in history},
        **{f"sense.{sense.id}.raw": "number" if sense.range else "flag" for sense in senses},
        **{f"sense.{sense.id}.z": "number" for sense in senses},
    }


def _wording(root: PersonaField, variables: Variables) -> Wording:
    line = root["line"].only("max_tokens", "order", "prefix", "why_past")
    return Wording(
        max_tokens=line["max_tokens"].whole(40, 1),
        order=variables.find_traits(line["order"], 0)
        if line["order"]
        else tuple(range(len(variables.traits))),
        prefix=line["prefix"].text("Stance: "),
        why_past=line["why_past"].flag(bool(root["senses"])),
        say_order=root["agenda"]["say_order"].flag(True),
    )


def _groups(
    variables: Variables, couplings: Sequence[Coupling], habits: Sequence[Habit]
) -> tuple[tuple[int, ...], ...]:
    """Group as if every habit were active, so that a persona that is too large fails now, not at an event."""
    count = len(variables.all)
    first_step = count - len(variables.steps)
    links: list[Sequence[int]] = [range(first_step, count)]
    links += [(coupling.first, coupling.second) for coupling in couplings]
    links += [rule.scope for habit in habits for rule in habit.rules]
    groups = linked(count, links)
    sizes = [
        math.prod(len(variables.all[at].levels) for at in group if at < first_step)
        * (math.factorial(len(variables.steps)) if group[-1] >= first_step else 1)
        for group in groups
    ]
    if sum(sizes) > MOST_ASSIGNMENTS:
        names = [variables.all[at].id for at in groups[sizes.index(max(sizes))]]
        raise UnsupportedError(
            f"too large to enumerate: over {MOST_ASSIGNMENTS:,} assignments. Remove couplings or rules "
            f"to split these {len(names)} variables: {', '.join(names[:8])}{', ...' if names[8:] else ''}",
            "couplings" if couplings else "habits",
        )
    return groups
