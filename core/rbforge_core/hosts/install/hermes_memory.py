"""The two `tools.RBForge` sections of Hermes' memory file."""

from pathlib import Path

from rbforge_core.hosts.install.plan import PlannedChange, read_bytes
from rbforge_core.hosts.install.receipts import InstallReceipt
from rbforge_core.rbmem import Edit, MemoryFile, Snapshot
from rbforge_core.tools.offering.offers import FORGE, RUN

_AUTONOMY, _BRIDGE = "tools.RBForge.autonomy", "tools.RBForge.bridge"
_ADVICE = (
    "- When a task needs a capability that you will want again, look for it first with search_tools.",
    "- If it is missing, call forge_tool with the whole Python source, a strict schema, a category and the "
    "keys of its result.",
    "- A tool that comes back registered is ready: call it by its name, or through run_forged_tool.",
    "- A tool that uses files, programs, the network or memory comes back review_queued. Only a person can "
    "approve it, so carry on without it and ask review_status later.",
    "- If a forge fails, mend what its error names and forge again under the same name.",
    "- Do not forge for a one-off job, for anything that handles secrets, or to get a general shell.",
)
AUTONOMY = "\n".join(_ADVICE)


def install(path: Path, rbmem: str | None) -> PlannedChange | None:
    before = read_bytes(path)
    edit = _edit(path, before)
    lines = _autonomy(edit)
    if missing := [line for line in _ADVICE if line not in lines]:
        # This type of section is appended to, so notes that are already there stay.
        edit.update(_AUTONOMY, "hermes:memory", "\n".join(missing), append=True)
    bridge = {"toolset": "RBForge", "tools": [FORGE.name, RUN.name], "project_root": str(path.parent)}
    edit.put_json(_BRIDGE, bridge | {"memory_path": str(path), "rbmem_cli": rbmem, "trace_path": None})
    if edit.result() is edit.snapshot:
        return None
    after = edit.result().data
    receipt = InstallReceipt.for_install(path, before, after, again=len(missing) < len(_ADVICE))
    return PlannedChange(path, before, after, receipt, MemoryFile(path).lock)


def uninstall(path: Path) -> PlannedChange | None:
    before = read_bytes(path)
    edit = _edit(path, before)
    lines = _autonomy(edit)
    own = [line for line in lines if line not in _ADVICE]
    if own == lines:
        return None
    receipt = InstallReceipt.of(path) or InstallReceipt(None)
    if receipt.is_untouched(before):
        return PlannedChange(path, before, receipt.original, receipt.after_uninstall(), MemoryFile(path).lock)
    edit.delete(_AUTONOMY)
    if own:
        edit.update(_AUTONOMY, "hermes:memory", "\n".join(own))
    if bridge := Snapshot.parse(receipt.original or b"").raw(_BRIDGE):
        edit.put_raw(_BRIDGE, bridge)
    else:
        edit.delete(_BRIDGE)
    return PlannedChange(path, before, edit.result().data, receipt.after_uninstall(), MemoryFile(path).lock)


def _edit(path: Path, data: bytes | None) -> Edit:
    """Refuses a damaged file, naming the line."""
    return Edit(MemoryFile(path).starting_point(Snapshot.parse(data or b"")))


def _autonomy(edit: Edit) -> list[str]:
    section = edit.get(_AUTONOMY)
    return section.content.splitlines() if section else []
