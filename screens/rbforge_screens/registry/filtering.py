"""The filter's language: words, `cat:` and `state:`."""

from collections.abc import Sequence

from rbforge_core.tools.versions.records import State, Tool

_WAITING = "waiting"
STATES = (*(state.lower() for state in State), _WAITING)


def matching(tools: Sequence[Tool], text: str) -> Sequence[Tool]:
    """The tools that meet every term. A comma is "or", `-` is "not", and a value may be cut short."""
    for term in text.casefold().split():
        wanted = not (term.startswith("-") and len(term) > 1)
        kind, colon, listed = (term if wanted else term[1:]).partition(":")
        starts = tuple(filter(None, listed.split(",")))
        if colon and kind in ("cat", "state") and not starts:
            continue
        if kind == "cat" and colon:
            tools = [tool for tool in tools if tool.category.casefold().startswith(starts) == wanted]
        elif kind == "state" and colon:
            states = {state for state in State if state.lower().startswith(starts)}
            waiting = _WAITING.startswith(starts)
            tools = [t for t in tools if (t.state in states or (waiting and bool(t.waiting))) == wanted]
        else:
            word = kind + colon + listed
            tools = [
                t for t in tools if (word in t.name.casefold() or word in t.summary.casefold()) == wanted
            ]
    return tools
