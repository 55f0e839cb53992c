"""Sample arguments for a forge test, and sample values for a form."""

import json
from typing import Any

from rbforge_core.base.data import Json, to_json
from rbforge_core.base.errors import InputError
from rbforge_core.base.limits import Limit
from rbforge_core.base.private_arguments import MASK, PrivateArguments
from rbforge_core.tools.schema.budget import budget
from rbforge_core.tools.schema.linking import ANYTHING, Node, SchemaDocument
from rbforge_core.tools.schema.validation import linked
from rbforge_core.tools.schema.values import field_name


def sample_arguments(schema: Node) -> Json:
    """Valid arguments that give every property that can be given."""
    nodes = [linked(schema), {"type": "object"}]
    try:
        arguments: Json = first_value(nodes)
    except InputError as error:
        raise InputError(
            f"cannot make sample arguments: {error}. Pass expected_args, or add a valid default or examples"
        ) from None
    return arguments


def with_stand_ins(schema: Node, arguments: Any) -> Any:
    """Stored arguments, with a made-up value for each private one that was masked."""

    def stand_in(value: Any, node: Node) -> Any:
        if value != MASK:
            return value
        document = SchemaDocument(schema)
        return first_value([document.linked(node) if document.has(node) else ANYTHING])

    return PrivateArguments(schema).replace(arguments, stand_in)


def first_value(nodes: list[Node], seed: str | None = None) -> Any:
    """A value for linked schemas: an ordinary one or, with `seed`, a varied one.

    It shares nothing with the schemas.
    """
    from rbforge_core.tools.schema.generator import ValueGenerator

    generator = ValueGenerator(seed)
    try:
        with budget():
            for value in generator.values(nodes):
                return json.loads(to_json(value, "the value", Limit.ARGUMENTS))
    except RecursionError:
        raise InputError("the schema is nested too deeply") from None
    raise InputError(f"no value was found that fits {field_name(generator.stuck_at[:8]) or 'the schema'}")
