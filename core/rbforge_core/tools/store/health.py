"""The doctor's report: upstream's figures, and whether the file, the ledger and the sandbox are sound."""

import shlex
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from rbforge_core import __version__, sandbox
from rbforge_core.base.data import Json
from rbforge_core.ledger import LedgerError
from rbforge_core.ledger.tools import RECORD_UNWRITTEN
from rbforge_core.rbmem import RbmemClient, RbmemError
from rbforge_core.sandbox import replacement
from rbforge_core.sandbox.staging.rehearsal import staging_kind
from rbforge_core.tools.store import repair
from rbforge_core.tools.store.project import is_on_another_branch
from rbforge_core.tools.versions.records import State, Tool
from rbforge_core.tools.versions.registry import Registry

_NAMES_SHOWN = 10


@dataclass
class _Examination:
    """What the ledger and the memory file show together."""

    tools: list[Tool] = field(default_factory=list)
    registered: int = 0
    waiting: int = 0
    vanished: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def report(registry: Registry, rbmem: RbmemClient) -> Json:
    """`problems` is empty when all is well. A missing file is created, unless it is known to have tools."""
    existed = bool(registry.memory.stamp())
    try:
        found = _examine(registry)
        is_damaged = bool(found.problems)
    except LedgerError as error:
        found = _Examination(problems=[str(error)])
        is_damaged = bool(registry.memory.read().damage)
    snapshot, tools, problems = registry.memory.read(), found.tools, found.problems
    health = "missing" if not snapshot.exists else "damaged" if is_damaged else "ok"
    version = diagnosis = None
    try:
        version = rbmem.version()
        diagnosis = rbmem.doctor(registry.path) if snapshot.exists else None
    except RbmemError as error:
        problems.append(str(error))
    replacement.recover()
    containment = sandbox.probe()
    debuggers = _figures([tool for tool in tools if _is_debugger(registry, tool)])
    overall = _figures(tools)
    by_category = defaultdict(list)
    for tool in tools:
        by_category[tool.category].append(tool)
    return {
        "schema": "rbforge.doctor.v1",
        "rbforge_version": __version__,
        "rbmem_cli_version": version,
        "memory_path": str(registry.path),
        "memory_file": {
            "exists_before_check": existed,
            "exists": snapshot.exists,
            "size_bytes": len(snapshot.data),
            "health": health,
        },
        "rbmem_doctor": diagnosis,
        "registry_size": found.registered,
        "forged_tools": overall.pop("tools"),
        **overall,
        **{f"debugger_{key}": value for key, value in debuggers.items() if key != "validated_tools"},
        "category_metrics": {category: _figures(group) for category, group in sorted(by_category.items())},
        "ledger_path": _ledger_path(registry),
        "containment": {
            key: getattr(containment, key) for key in ("backend", "summary", "contained", "gaps")
        },
        "staging": staging_kind(),
        "waiting": found.waiting,
        "vanished": found.vanished,
        "problems": problems,
        "notes": found.notes,
    }


def _examine(registry: Registry) -> _Examination:
    registry.refresh()
    ledger = registry.ledger
    ledger.db.check()
    if is_on_another_branch(registry.path):
        return _Examination(notes=["the branch that is checked out has no memory file"])
    tools = registry.tools(checked=True)
    created = not tools and registry.ensure()
    return _Examination(
        tools=tools,
        registered=ledger.tools.count_registered(),
        waiting=len(registry.queue()),
        vanished=ledger.tools.lost(),
        problems=_problems(registry),
        notes=_notes(registry, tools, created),
    )


def _ledger_path(registry: Registry) -> str:
    with suppress(LedgerError):
        return str(registry.ledger.path)
    return "none"


def _problems(registry: Registry) -> list[str]:
    problems = [f"{registry.path} is damaged at {damage}"] if (damage := registry.damage()) else []
    if vanished := registry.ledger.tools.lost():
        problems.append(f"tools have vanished from the memory file: {_first_names(vanished)}")
    problems += [
        f"the record of {name} cannot be read: {fault}" for name, fault in repair.unreadable(registry).items()
    ]
    if lagging := registry.ledger.tools.unwritten(RECORD_UNWRITTEN):
        problems.append(
            f"the memory file could not take the changes to {_first_names([row.name for row in lagging])}"
        )
    return problems


def _notes(registry: Registry, tools: list[Tool], created: bool) -> list[str]:
    notes = ["the memory file did not exist, and was created"] if created else []
    if changed := [tool.name for tool in tools if tool.state is State.CHANGED]:
        notes.append(f"CHANGED from outside, and waiting in Review: {_first_names(changed)}")
    if hint := registry.moved_hint():
        notes.append(hint)
    for path in registry.project.folder.retired():
        command = f"rbforge doctor --adopt {shlex.quote(str(path))}"
        notes.append(f"an earlier file at this path had tools; if it was this project's, run `{command}`")
    return notes


def _figures(tools: list[Tool]) -> Json:
    validated = sum(tool.state is State.ACTIVE for tool in tools)
    success_rates = sum(tool.metrics.success_rate for tool in tools)
    return {
        "tools": len(tools),
        "validated_tools": validated,
        "validation_rate": round(validated / len(tools), 4) if tools else None,
        "average_success_rate": round(success_rates / len(tools), 4) if tools else None,
    }


def _is_debugger(registry: Registry, tool: Tool) -> bool:
    row = registry.ledger.versions.find(tool.name, tool.digest)
    return tool.category == "debugger" or bool(row and "debugger" in row.dependencies)


def _first_names(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
