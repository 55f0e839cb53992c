"""The `.rbmem` memory file: its format, safe reads and writes, and the `rbmem` program."""

from rbforge_core.rbmem.blocks import Graph, Relation
from rbforge_core.rbmem.client import Call, RbmemClient
from rbforge_core.rbmem.edit import Edit
from rbforge_core.rbmem.errors import Damage, DamagedError, RbmemError
from rbforge_core.rbmem.file import MemoryFile
from rbforge_core.rbmem.health import hermes_doctor
from rbforge_core.rbmem.section import Section
from rbforge_core.rbmem.snapshot import Snapshot
from rbforge_core.rbmem.store import RbmemStore
from rbforge_core.rbmem.views import preview

__all__ = [
    "Call",
    "Damage",
    "DamagedError",
    "Edit",
    "Graph",
    "MemoryFile",
    "RbmemClient",
    "RbmemError",
    "RbmemStore",
    "Relation",
    "Section",
    "Snapshot",
    "hermes_doctor",
    "preview",
]
