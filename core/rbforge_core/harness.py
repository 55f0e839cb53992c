"""Calling forged tools through RBForge's second API."""

from typing import Any

from rbforge_core.base.errors import RBForgeError
from rbforge_core.base.files import StrPath
from rbforge_core.hosts import python_api


class ToolHarness:
    """The tools of one memory file."""

    def __init__(self, memory_path: StrPath = "memory.rbmem") -> None:
        self.memory_path = memory_path

    def call_forged(self, name: str, arguments: dict[str, Any]) -> Any:
        """What an active tool returns, from the sandbox and under its grant.

        Raises `KeyError` for an unknown name, and `RBForgeError` with the cause of any other failure.
        """
        run = python_api.run_forged_tool(
            name=name, arguments=arguments, memory_path=self.memory_path, trace_path=None
        )
        if not run["ok"]:
            raise RBForgeError(f"{name} failed ({run['outcome']}): {run['error']}")
        return run["result"]
