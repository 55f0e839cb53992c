"""A command can write the memory file. After an alert, that must not be a way around Review."""

from collections.abc import Iterator
from contextlib import contextmanager

from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.records import Origin, Status
from rbforge_core.tools.versions.registry import Registry

_REASON = "it appeared in the memory file during a command, after the security sense fired"


@contextmanager
def queueing_new_tools(registry: Registry, origin: Origin) -> Iterator[None]:
    """Queue for Review each tool that appears in the file during the block and would need no approval."""
    if origin.alert is None:
        yield
        return
    stamp = registry.memory.stamp()
    registry.refresh()
    ledger = registry.ledger
    known = {row.name for row in ledger.tools.all_shown()}
    try:
        yield
    finally:
        if registry.memory.stamp() != stamp:
            registry.refresh()
            if registry.ledger is not ledger:
                # The file now passes for another project's, so every tool in it is new.
                ledger, known = registry.ledger, set()
            with ledger.db.transaction(durable=True):
                for row in ledger.tools.all_shown():
                    if row.name not in known:
                        _queue(registry, row.name, row.version_id, origin)


def _queue(registry: Registry, name: str, version_id: int, origin: Origin) -> None:
    ledger = registry.ledger
    version = admissions.load_version(ledger, version_id)
    admitted_meanwhile = version.decision is not None and version.decision.route == "memory file"
    if version.status is Status.UNCHECKED or admitted_meanwhile:
        ledger.versions.set_origin(version_id, **origin.columns())
        admissions.enqueue(ledger, name, version_id, _REASON)
        admissions.touch(ledger, name)
