"""How content combines: appending to a section, and folding its ancestors into it."""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import accumulate
from typing import Any

from rbforge_core.rbmem import json_text
from rbforge_core.rbmem.scalars import trim
from rbforge_core.rbmem.section import MEMORY, Section

# A child of one of these types is merged with a parent of the same type.
MERGING_TYPES = frozenset({"list", "json", MEMORY})
# A path made of dots must not cost the square of its length.
_MOST_LEVELS = 100


def appended(content: str, addition: str) -> str:
    """Nothing is added if it is there already, even as part of a line."""
    addition = trim(addition)
    if addition in content:
        return content
    return f"{content}\n{addition}" if trim(content) else addition


def ancestors(path: str) -> Iterator[str]:
    """`a` and `a.b` for `a.b.c`."""
    return accumulate(path.split(".", _MOST_LEVELS)[:-1], "{}.{}".format)


def resolve(section: Section, find: Callable[[str], Section | None]) -> Section:
    """`section` with the ancestors that `find` knows folded into it, from the root down."""
    return reduce(_fold, [*filter(None, map(find, ancestors(section.path))), section])


def _fold(parent: Section, child: Section) -> Section:
    return child._replace(
        content=_folded_content(parent, child),
        source_lines=child.source_lines if child.source else parent.source_lines,
        graph_lines=parent.graph_lines + child.graph_lines,
    )


def _folded_content(parent: Section, child: Section) -> str:
    if not trim(child.content):
        return parent.content
    if parent.type != child.type or child.type not in MERGING_TYPES:
        return child.content
    if child.type == "list":
        return "\n".join(filter(trim, f"{parent.content}\n{child.content}".split("\n")))
    if child.type == MEMORY:
        return appended(parent.content, child.content)
    return json_text.dumps(_merge(_value(parent.content), _value(child.content)))


def _value(content: str) -> Any:
    return {} if json_text.problem(content) else json_text.loads(content)


def _merge(parent: Any, child: Any) -> Any:
    if isinstance(parent, dict) and isinstance(child, dict):
        return parent | {key: _merge(parent.get(key), value) for key, value in child.items()}
    if isinstance(parent, list) and isinstance(child, list):
        return parent + child
    return child
