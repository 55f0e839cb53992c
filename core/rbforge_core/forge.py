"""The `forge_tool` of RBForge's second API, which returns a record and raises for a bad proposal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError
from rbforge_core.base.files import StrPath
from rbforge_core.base.git_ignore import DEFAULT_TRACE
from rbforge_core.hosts import python_api
from rbforge_core.tools.forge import forging
from rbforge_core.validation import ToolSpecError


@dataclass(frozen=True)
class SandboxResult:
    """How the test went. `stdout` and `stderr` are the ends of what it printed."""

    ok: bool
    backend: str
    stdout: str
    stderr: str
    returncode: int
    generated_test: str
    static_warnings: list[str]


@dataclass(frozen=True)
class ForgeResult:
    """A proposal that was tested. It is `ok` if it is registered or waits for review."""

    ok: bool
    name: str
    section_path: str
    registered: bool
    sandbox: SandboxResult
    rbmem_path: str
    registry_size: int
    review_required: bool
    message: str
    rbmem_diagnostics: Json
    rbmem_context_preview: str


def forge_tool(
    *,
    name: str,
    description: str,
    schema: dict[str, Any],
    implementation: str,
    category: str,
    dependencies: Sequence[str] | None = None,
    language: str = "python",
    expected_args: dict[str, Any] | None = None,
    expected_output_keys: Sequence[str] | None = None,
    high_impact: bool = False,
    grants: Mapping[str, Sequence[str]] | None = None,
    packages: Sequence[str] | None = None,
    limits: Mapping[str, float] | None = None,
    memory_path: StrPath = "memory.rbmem",
    rbmem_cli: StrPath | None = None,
    trace_path: StrPath | None = DEFAULT_TRACE,
) -> ForgeResult:
    """Check a tool, test it in the sandbox and store it. With `high_impact` it waits for review.

    Raises `ToolSpecError` for a bad proposal, and `RBForgeError` if it could not be tested or stored.
    """
    result = python_api.forge_tool(
        name=name,
        description=description,
        schema=schema,
        implementation=implementation,
        category=category,
        dependencies=dependencies,
        language=language,
        expected_args=expected_args,
        expected_output_keys=expected_output_keys,
        review_required=high_impact,
        grants=grants,
        packages=packages,
        limits=limits,
        memory_path=memory_path,
        rbmem_cli=rbmem_cli,
        trace_path=trace_path,
    )
    if result["status"] == forging.INVALID:
        raise ToolSpecError(result["error"])
    if "sandbox" not in result:
        raise RBForgeError(result["error"])
    return ForgeResult(
        ok=result["ok"],
        name=result["name"],
        section_path=result["section_path"],
        registered=result["status"] == forging.REGISTERED,
        sandbox=SandboxResult(**{key.removesuffix("_tail"): part for key, part in result["sandbox"].items()}),
        rbmem_path=result["rbmem_path"],
        registry_size=result["registry_size"],
        review_required=result["review_required"],
        message=result["message" if result["ok"] else "error"],
        rbmem_diagnostics=result["rbmem_diagnostics"],
        rbmem_context_preview=result["rbmem_context_preview"],
    )
