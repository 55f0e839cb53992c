"""A call as the model meant it, without what hosts do to its name and arguments on the way."""

from contextlib import suppress

from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError
from rbforge_core.base.listed_names import full_name, is_shortened
from rbforge_core.guardrails.toolset import typed_arguments
from rbforge_core.hosts.mcp.catalog import OWN_OFFERS
from rbforge_core.tools.offering.offers import RUN
from rbforge_core.tools.offering.toolbox import Toolbox
from rbforge_core.tools.schema import argument_names

# Gemini CLI adds this to every tool's schema for its own scheduler, and passes it on.
_SCHEDULING = "wait_for_previous"


def as_meant(toolbox: Toolbox, name: str, arguments: Json) -> tuple[str, Json]:
    """If the registry cannot be read, the call stays as it came, and running it gives the cause."""
    with suppress(RBForgeError, OSError):
        name = _full_name(toolbox, name)
        arguments = _fitted(toolbox, name, arguments)
        if name == RUN.name and isinstance(arguments.get("name"), str):
            arguments["name"] = _full_name(toolbox, arguments["name"])
            if isinstance(arguments.get("arguments"), dict):
                arguments["arguments"] = _fitted(toolbox, arguments["name"], arguments["arguments"])
    return name, arguments


def _full_name(toolbox: Toolbox, name: str) -> str:
    if not is_shortened(name):
        return name
    return full_name(name, (tool.name for tool in toolbox.registry.tools(checked=False)))


def _fitted(toolbox: Toolbox, name: str, arguments: Json) -> Json:
    offer = OWN_OFFERS.get(name) or toolbox.offer(name)
    # A tool that cannot run still needs its arguments decoded, so that private ones are found and masked.
    schema = offer.schema if offer else toolbox.schema_of(name) or {}
    if _SCHEDULING in arguments and _SCHEDULING not in argument_names(schema):
        arguments = {key: value for key, value in arguments.items() if key != _SCHEDULING}
    return typed_arguments(schema, arguments)
