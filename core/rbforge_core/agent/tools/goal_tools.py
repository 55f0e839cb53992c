"""All of one goal's tools: its own, the forge's, and the forged ones that suit it best."""

from collections.abc import Iterable, Mapping
from threading import Event

from rbforge_core.agent.events import Goal
from rbforge_core.agent.interfaces import DONE
from rbforge_core.agent.settings import GoalSettings, Powers
from rbforge_core.agent.tools import commands, files, sensitive_files
from rbforge_core.agent.tools.new_tools import queueing_new_tools
from rbforge_core.agent.tools.offers import OWN_TOOLS
from rbforge_core.agent.tools.paths import WorkspacePaths
from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.rbmem import RbmemClient
from rbforge_core.tools import schema
from rbforge_core.tools.offering.offers import BUILT_INS, FORGE, RUN, SEARCH, Offer
from rbforge_core.tools.offering.toolbox import Toolbox
from rbforge_core.tools.runs.running import Control, Executor, execute_here
from rbforge_core.tools.versions.records import Origin
from rbforge_core.tools.versions.registry import Registry

MOST_FORGED = 20
_FIXED = OWN_TOOLS | {offer.name: offer for offer in BUILT_INS}


class GoalTools:
    def __init__(
        self,
        registry: Registry,
        rbmem: RbmemClient,
        paths: WorkspacePaths,
        goal: Goal,
        settings: GoalSettings,
        powers: Powers,
        cancel: Event,
    ) -> None:
        self._registry = registry
        self._toolbox = Toolbox(registry, rbmem, "rbforge-agent", tuple(OWN_TOOLS))
        self._paths = paths
        self._goal = goal
        self._settings = settings
        self._powers = powers
        self._cancel = cancel
        self._offers: dict[str, Offer] = {}
        self._stamp: str | None = None
        #: What this goal has named, forged or found, newest last. These are offered before any other.
        self._preferred: list[str] = []
        self._prefer(settings.tools or ())
        self._prefer(row.name for row in registry.ledger.versions.forged_in(goal.goal_id))
        sensitive_files.wait_for_file_clock(goal.created_at)

    def problems(self) -> list[str]:
        """What is wrong with the lists of tools to offer."""
        enabled, disabled = self._settings.tools, self._settings.disabled_tools
        named = dict.fromkeys((*(enabled or ()), *disabled))
        unknown = [name for name in named if name not in _FIXED and not self._registry.find(name)]
        problems = [f"unknown tool {name!r} in the tool lists; it is ignored" for name in unknown]
        if DONE in disabled or (enabled is not None and DONE not in enabled):
            problems.append("done cannot be left out of the tools, so it was put back")
        if "fetch" in (enabled or ()) and not self._powers.allow_net:
            problems.append("fetch is offered only with --allow-net")
        return problems

    def offers(self) -> Mapping[str, Offer]:
        self._paths.require_memory_in_place()
        # Every forge and decision rewrites the memory file, so one stat says whether to look again.
        if (stamp := self._registry.memory.stamp()) != self._stamp:
            self._stamp = stamp
            fixed = {name: offer for name, offer in _FIXED.items() if self._allows(name)}
            self._offers = fixed | self._forged()
        return self._offers

    def schema_of(self, name: str) -> Json | None:
        return self._toolbox.schema_of(name)

    def call(self, name: str, arguments: Json, origin: Origin, executor: Executor = execute_here) -> Json:
        self._paths.require_memory_in_place()
        if name in OWN_TOOLS:
            return self._call_own(name, _checked(OWN_TOOLS[name], arguments), origin)
        if name == RUN.name and (asked := arguments.get("name")) in self._settings.disabled_tools:
            raise RefusedError(f"{asked} is disabled for this goal")
        control = Control(origin=origin, cancel=self._cancel, executor=executor)
        output = self._toolbox.call(name, arguments, control)
        if name == FORGE.name and output["ok"]:
            self._prefer([output["name"]])
        elif name == SEARCH.name and output["ok"]:
            self._prefer(tool["name"] for tool in reversed(output["tools"]))
        return output

    def is_wanted(self) -> bool:
        """Whether anyone still waits for the goal's calls."""
        return not self._cancel.is_set()

    def warnings(self) -> list[str]:
        return sensitive_files.changed_since(self._paths.folder, self._goal.created_at)

    def _call_own(self, name: str, given: Json, origin: Origin) -> Json:
        paths, settings = self._paths, self._settings
        match name:
            case "exec":
                with queueing_new_tools(self._registry, origin):
                    return commands.run(paths, given, settings.exec_seconds, self._powers, self._cancel)
            case "read_file":
                offset = int(given.get("offset", 0))
                return files.read_file(paths, given["path"], offset, settings.result_budget)
            case "write_file":
                mode = given.get("mode", "overwrite")
                return files.write_file(paths, given["path"], given["contents"], mode)
            case "list_dir":
                return files.list_dir(paths, given.get("path", "."))
            case "fetch":
                from rbforge_core.agent.tools.fetch import fetch

                return fetch(given["url"], self._cancel)
            case "done":
                return {"status": "done"} | {key: given[key] for key in ("reason", "details") if key in given}
        return {"status": "shown"}

    def _allows(self, name: str) -> bool:
        enabled = self._settings.tools
        if name == DONE:
            return True
        if name in self._settings.disabled_tools or (name == "fetch" and not self._powers.allow_net):
            return False
        return enabled is None or name in enabled or (name not in _FIXED and RUN.name in enabled)

    def _forged(self) -> dict[str, Offer]:
        # What is on offer stays ahead of newer matches, since a changed list misses the prompt cache.
        names = [*reversed(self._preferred), *(name for name in self._offers if name not in _FIXED)]
        kept = [offer for name in dict.fromkeys(names) if (offer := self._toolbox.offer(name))]
        found = {offer.name: offer for offer in kept + self._toolbox.forged(self._goal.goal, MOST_FORGED)}
        chosen = [name for name in found if self._allows(name)][:MOST_FORGED]
        return {name: found[name] for name in sorted(chosen)}

    def _prefer(self, names: Iterable[str]) -> None:
        new = [name for name in dict.fromkeys(names) if name not in _FIXED]
        self._preferred = ([name for name in self._preferred if name not in new] + new)[-MOST_FORGED:]
        self._stamp = None


def _checked(offer: Offer, arguments: Json) -> Json:
    # Models send null for what they mean to leave out.
    given = {key: value for key, value in arguments.items() if value is not None}
    if offer.name == "write_file" and "content" in given:
        given.setdefault("contents", given["content"])
    if found := schema.problems(offer.schema, given):
        raise InputError(f"bad arguments: {'; '.join(map(str, found))}")
    return given
