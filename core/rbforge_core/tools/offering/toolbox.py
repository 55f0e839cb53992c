"""What a model is offered, whichever host it runs in: the forge, the registry and each active tool.

Nothing here approves, and nothing takes a path.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from rbforge_core.base.errors import InputError, RBForgeError, error_text
from rbforge_core.rbmem import RbmemClient
from rbforge_core.rbmem.search import rank
from rbforge_core.sandbox import Grant
from rbforge_core.tools import schema
from rbforge_core.tools.forge import forging
from rbforge_core.tools.offering.offers import BUILT_INS, FORGE, REVIEW_STATUS, RUN, SEARCH, Offer
from rbforge_core.tools.runs import running
from rbforge_core.tools.runs.permits import run_permit
from rbforge_core.tools.runs.running import UNWATCHED, Control
from rbforge_core.tools.store.shapes import RECORDS
from rbforge_core.tools.versions.records import State, Tool
from rbforge_core.tools.versions.registry import Registry

_MATCHES = 10


@dataclass(frozen=True)
class Toolbox:
    registry: Registry
    rbmem: RbmemClient
    forged_by: str
    reserved: Collection[str] = ()
    """The host's own tools, whose names a forged tool may not take."""

    def forged(self, about: str = "", limit: int | None = None) -> list[Offer]:
        """The active tools. Past `limit`: the best matches for `about`, then the most used."""
        tools = [tool for tool in self.registry.tools(checked=limit is None) if self._may_offer(tool)]
        if limit is not None and len(tools) > limit:
            most_used = sorted(tools, key=lambda tool: -tool.metrics.usage_count)[:limit]
            tools = list(dict.fromkeys(self._matching(tools, about) + most_used))[:limit]
        return [offer for tool in tools if (offer := self.offer(tool.name))]

    def offer(self, name: str) -> Offer | None:
        """One tool as it is offered, if it is active."""
        found = self.offer_and_grant(name)
        return found[0] if found else None

    def offer_and_grant(self, name: str) -> tuple[Offer, Grant] | None:
        if self._is_taken(name) or not self.registry.find(name):
            return None
        permit = run_permit(self.registry, name)
        if permit.refusal:
            return None
        proposal = permit.proposal
        return Offer(name, proposal.description, proposal.schema, proposal.category), permit.grant

    def schema_of(self, name: str) -> dict[str, Any] | None:
        """A forged tool's schema, whether or not it is active. It is for masking, and is not offered."""
        return self.registry.version(name).proposal.schema if self.registry.find(name) else None

    def call(self, name: str, arguments: object, control: Control = UNWATCHED) -> dict[str, Any]:
        """Call a built-in or a forged tool. The answer has `ok`, and `error` if that is false."""
        try:
            return self._call(name, arguments, control)
        except (RBForgeError, OSError) as error:
            return {"ok": False, "error": error_text(error)}

    def _call(self, name: str, arguments: object, control: Control) -> dict[str, Any]:
        built_in = next((offer for offer in BUILT_INS if offer.name == name), None)
        if built_in is None:
            return self._run(name, arguments, control)
        if not isinstance(arguments, dict):
            raise InputError(f"the arguments of {name} must be a JSON object")
        # Models send null for what they mean to leave out.
        given = {key: value for key, value in arguments.items() if value is not None}
        if built_in is FORGE:
            return self._forge(given, control)
        if found := schema.problems(built_in.schema, given):
            raise InputError(f"bad arguments: {'; '.join(map(str, found))}")
        if built_in is RUN:
            return self._run(given["name"], given.get("arguments", {}), control)
        if built_in is SEARCH:
            return self._search(given.get("query", ""), int(given.get("limit", _MATCHES)))
        assert built_in is REVIEW_STATUS
        return self._status(given.get("name"))

    def _forge(self, fields: dict[str, Any], control: Control) -> dict[str, Any]:
        name = fields.get("name")
        if isinstance(name, str) and self._is_taken(name):
            return forging.refused(
                forging.INVALID, name, f"{name} is the name of a built-in tool; choose another"
            )
        result = forging.forge(self.registry, self.rbmem, fields | {"forged_by": self.forged_by}, control)
        # The rest is for programs made for upstream; it would only fill a model's context.
        told = ("ok", "status", "name", "message", "error", "notice", "version", "digest", "containment")
        brief = {key: result[key] for key in told if key in result}
        return brief | {key: result[key] for key in ("warnings", "cases") if result.get(key)}

    def _run(self, name: str, arguments: object, control: Control) -> dict[str, Any]:
        answer = running.call_active(self.registry, name, arguments, control).to_dict()
        # The record is for people. Its diffs and bodies would fill a model's context.
        return {key: value for key, value in answer.items() if key not in ("changes", "requests", "programs")}

    def _search(self, query: str, limit: int) -> dict[str, Any]:
        tools = [tool for tool in self.registry.tools() if self._may_offer(tool)]
        matches = self._matching(tools, query) if query.strip() else tools
        found = [
            {**vars(offer), "runs": tool.metrics.usage_count}
            for tool in matches[:limit]
            if (offer := self.offer(tool.name))
        ]
        return {"ok": True, "tools": found, "active_tools": len(tools)}

    def _status(self, name: str | None) -> dict[str, Any]:
        # Only names and reasons: the text of a version that nobody has approved is not put before a model.
        queue = [item for item in self.registry.queue() if name in (None, item.name)]
        waiting = [{"name": item.name, "version": item.number, "reason": item.reason} for item in queue]
        if name is None:
            return {"ok": True, "waiting": waiting}
        version, decisions = self.registry.version(name), self.registry.decisions(name)
        return {
            "ok": True,
            "name": name,
            "state": self.registry.tool(name).state.lower(),
            "version": version.number,
            "grant": version.grant.to_dict(),
            "last_decision": next((str(one) for one in decisions if one.kind != "retried"), None),
            "waiting": waiting,
        }

    def _matching(self, tools: list[Tool], text: str) -> list[Tool]:
        by_path = {RECORDS + tool.name: tool for tool in tools}
        return [by_path[path] for path in rank(self.registry.memory.read(), text) if path in by_path]

    def _may_offer(self, tool: Tool) -> bool:
        return tool.state in (State.ACTIVE, State.UNCHECKED) and not self._is_taken(tool.name)

    def _is_taken(self, name: str) -> bool:
        return name in self.reserved or any(offer.name == name for offer in BUILT_INS)
