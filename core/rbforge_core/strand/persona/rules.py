"""Compiling a habit's `rules`: constraints over several variables."""

from collections.abc import Callable

from rbforge_core.base.data import Json
from rbforge_core.strand.canonical import compact, without
from rbforge_core.strand.persona.fields import PersonaField
from rbforge_core.strand.persona.model import Assignment, Constraint
from rbforge_core.strand.persona.variables import Variables

# A compiled rule: the values to replace in its text, the variables that it reads, and its test.
_Parts = tuple[Json, list[int], Callable[[Assignment], bool]]


def read_rules(field: PersonaField, variables: Variables) -> tuple[Constraint, ...]:
    rules = []
    for kind, listed in field.only(*_READERS).entries():
        for item in listed.items() if kind != "comment" else ():
            replaced, scope, holds = _READERS[kind](item, variables)
            # Keys keep their written order, and a default comes after them.
            text = compact(without(item.value, "comment") | replaced)
            rules.append(Constraint(kind, text, tuple(sorted(set(scope))), holds))
    return tuple(rules)


def _caps(field: PersonaField, variables: Variables) -> _Parts:
    field.only("members", "limit")
    pairs = [item.items(2, 2) for item in field["members"].items(1)]
    members = [_member(name, level, variables) for name, level in pairs]
    limit = field["limit"].whole(0, 0)
    return (
        {"members": [_spelled(at, level, variables) for at, level in members], "limit": limit},
        [at for at, _ in members],
        lambda chosen: sum(chosen[at] == level for at, level in members) <= limit,
    )


def _implies(field: PersonaField, variables: Variables) -> _Parts:
    field.only("if", "then")
    cause, result = field["if"].only("var", "value"), field["then"].only("var", "in")
    at, level = _member(cause["var"], cause["value"], variables)
    target = variables.find(result["var"])
    allowed = [item.position(variables.all[target].levels) for item in result["in"].items(1)]
    replaced = {
        "if": without(cause.value, "comment") | {"value": variables.all[at].token(level)},
        "then": without(result.value, "comment") | {"in": list(map(variables.all[target].token, allowed))},
    }
    return replaced, [at, target], lambda chosen: chosen[at] != level or chosen[target] in allowed


def _tables(field: PersonaField, variables: Variables) -> _Parts:
    field.only("vars", "allow", "forbid")
    if bool(field["allow"]) == bool(field["forbid"]):
        field.fail("needs either allow or forbid")
    key = "allow" if field["allow"] else "forbid"
    scope = _scope(field["vars"], variables, 1)
    columns = [variables.all[at] for at in scope]
    rows = [
        tuple(
            cell.position(of.levels)
            for cell, of in zip(row.items(len(scope), len(scope)), columns, strict=True)
        )
        for row in field[key].items()
    ]
    spelled = [[of.token(level) for level, of in zip(row, columns, strict=True)] for row in rows]
    listed = set(rows)
    return (
        {key: spelled},
        scope,
        lambda chosen: (tuple(chosen[at] for at in scope) in listed) == (key == "allow"),
    )


def _precedes(field: PersonaField, variables: Variables) -> _Parts:
    field.only("before", "after", "gap")
    before, after = variables.find(field["before"]), variables.find(field["after"])
    if before == after:
        field["after"].fail("must differ from before")
    gap = field["gap"].whole(1, 0)
    return {"gap": gap}, [before, after], lambda chosen: chosen[after] - chosen[before] >= gap


def _linear(field: PersonaField, variables: Variables) -> _Parts:
    field.only("terms", "limit")
    terms, spelled = [], []
    for term in field["terms"].items(1):
        name, value, weight = term.items(3, 3)
        at, level = _member(name, value, variables)
        terms.append((at, level, weight.number()))
        spelled.append([*_spelled(at, level, variables), weight.value])
    # The slack lets 0.1 + 0.2 meet a limit of 0.3.
    limit = field["limit"].number() + 1e-9
    return (
        {"terms": spelled},
        [at for at, _, _ in terms],
        lambda chosen: sum(weight for at, level, weight in terms if chosen[at] == level) <= limit,
    )


def _all_different(field: PersonaField, variables: Variables) -> _Parts:
    scope = _scope(field.only("vars")["vars"], variables, 2)
    return {}, scope, lambda chosen: len({variables.all[at].token(chosen[at]) for at in scope}) == len(scope)


def _scope(field: PersonaField, variables: Variables, least: int) -> list[int]:
    return [variables.positions[name] for name in field.choices(variables.positions, least)]


def _member(name: PersonaField, level: PersonaField, variables: Variables) -> tuple[int, int]:
    at = variables.find(name)
    return at, level.position(variables.all[at].levels)


def _spelled(at: int, level: int, variables: Variables) -> list[str]:
    return [variables.all[at].id, variables.all[at].token(level)]


_READERS = {
    "caps": _caps,
    "implies": _implies,
    "tables": _tables,
    "precedes": _precedes,
    "linear": _linear,
    "all_different": _all_different,
}
# In the order in which the program lists them.
RULE_KINDS = tuple(_READERS)
