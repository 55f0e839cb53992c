"""What each tool may do, in MCP's hints. A host asks, or with nobody there refuses, unless they are given."""

from mcp.types import ToolAnnotations

from rbforge_core.hosts.mcp import stances
from rbforge_core.sandbox import Grant
from rbforge_core.tools.offering.offers import FORGE, RUN, Offer


def annotations_of(offer: Offer, grant: Grant) -> ToolAnnotations:
    if offer is RUN:  # it runs any tool, with that tool's grant
        return _hints(writes=True, destroys=True, open_world=True)
    if offer is FORGE or offer is stances.EVENT:  # they only add a version, or a line to a strand
        return _hints(writes=True, destroys=False, open_world=False)
    may_change = bool(grant.write or grant.sections or grant.exec or grant.hosts)
    return _hints(writes=may_change, destroys=may_change, open_world=bool(grant.hosts))


def _hints(*, writes: bool, destroys: bool, open_world: bool) -> ToolAnnotations:
    return ToolAnnotations(read_only_hint=not writes, destructive_hint=destroys, open_world_hint=open_world)
