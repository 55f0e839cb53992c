"""`RbmemStore`: a memory file through the methods that programs written for RBForge call."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rbforge_core.base.errors import InputError, NotFoundError
from rbforge_core.base.files import StrPath
from rbforge_core.rbmem import json_text
from rbforge_core.rbmem.client import RbmemClient
from rbforge_core.rbmem.edit import Edit
from rbforge_core.rbmem.errors import DamagedError, RbmemError
from rbforge_core.rbmem.file import MemoryFile
from rbforge_core.rbmem.hermes import SectionUpdate, apply_updates, read_payload
from rbforge_core.rbmem.views import View


class RbmemStore:
    """Version, health and search come from `rbmem`. Exact reads and all writes are done in this process.

    It shows the file as it is. Whether a tool may run is for the ledger to say, not for its record.
    """

    def __init__(self, memory_path: StrPath = "memory.rbmem", rbmem_cli: StrPath | None = None) -> None:
        self.memory_path = Path(memory_path)
        self._file = MemoryFile(self.memory_path)
        self._client = RbmemClient(rbmem_cli)
        self.rbmem_cli = self._client.program

    def ensure(self) -> None:
        """Create the file, and its folders, if it is missing or empty."""
        text = self._file.read().utf8
        if not text or text.isspace():
            self._file.change(lambda edit: None)

    def rbmem_version(self) -> str:
        return self._client.version()

    def doctor(self) -> dict[str, Any]:
        """`rbmem hermes doctor`'s report. Judge health by `["document"]["validation"]`."""
        self.ensure()
        return self._client.doctor(self.memory_path)

    def validate(self) -> list[str]:
        """The warnings; none for a valid file."""
        self.ensure()
        return self._client.validate(self.memory_path)

    def context(
        self, query: str, *, resolve: bool = True, minified: bool = True, graph_depth: int = 1
    ) -> dict[str, Any]:
        """A ranked search, with the sections under `"sections"` and as text under `"context"`."""
        self.ensure()
        return self._client.query(
            self.memory_path, query, resolve=resolve, minified=minified, graph_depth=graph_depth
        )

    def context_preview(self, query: str, *, limit: int = 1200) -> str:
        return str(self.context(query)["context"])[: max(0, limit)]

    def read_registry(self) -> list[dict[str, Any]]:
        """The entries of `tools.registry`; none if there is no such section."""
        registry = self._object("tools.registry") or {}
        tools = registry.get("tools")
        return [entry for entry in tools if isinstance(entry, dict)] if isinstance(tools, list) else []

    def load_tool_record(self, name: str) -> dict[str, Any]:
        """The record at exactly `tools.custom.NAME`. An unknown name is a `KeyError`."""
        record = self._object(f"tools.custom.{name}")
        if record is None:
            raise NotFoundError(f"{self.memory_path} has no tool named {name!r}")
        return record

    def read_minified(self) -> str:
        """The whole file in the resolved, minified view."""
        snapshot, view = self._file.read(), View(resolve=True, minified=True)
        return view.render(snapshot.meta, view.prepare(snapshot, snapshot.sections()))

    def hermes_load(self, *, resolve: bool = False, minified: bool = False) -> dict[str, Any]:
        """`rbmem hermes load`'s report, which by default has every section exactly."""
        from rbforge_core.rbmem.reports import load_report

        return load_report(self._file.read(), View(resolve=resolve, minified=minified))

    def update_section(self, section: str, section_type: str, content: Any) -> None:
        """`rbmem`'s update. `content` is text, or any other value to be written as JSON."""
        text = content if isinstance(content, str) else json_text.dumps(content)
        self._save([SectionUpdate(section, section_type, text)])

    def hermes_save(self, payload: Mapping[str, Any]) -> None:
        """Apply `rbmem hermes save`'s payload, all or none. Invalid JSON content is refused unwritten."""
        self._save(read_payload(payload))

    def _save(self, updates: list[SectionUpdate]) -> None:
        def apply(edit: Edit) -> None:
            if problem := apply_updates(edit, updates):
                raise InputError(problem)

        self._file.change(apply)

    def _object(self, path: str) -> dict[str, Any] | None:
        snapshot = self._file.read()
        section = snapshot.get(path)
        if section is None:
            if snapshot.damage:
                raise DamagedError(
                    f"{path} cannot be found, as {self.memory_path} is damaged: {snapshot.damage}"
                )
            return None
        try:
            value = json_text.loads(section.content)
        except ValueError as error:
            raise RbmemError(f"{path} in {self.memory_path} is not JSON: {error}") from None
        if not isinstance(value, dict):
            raise RbmemError(f"{path} in {self.memory_path} is not a JSON object")
        return value
