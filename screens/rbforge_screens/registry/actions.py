"""The Registry's rows of the action table."""

from rbforge_screens.common.actions import TOOL_TERMS
from rbforge_widgets.actions import Action, Actions

REGISTRY = Actions(
    "registry",
    "Registry",
    Action("open_run", "enter", "open run", "Open the selected run in the Sandbox", footer=1),
    Action("undo_run", "U", "undo…", "Undo the selected run: put its files back as they were", footer=2),
    Action("diffs", "d", "diffs", "Show or hide the run's diffs and its requests' bodies", footer=3),
    Action("compare", "space", "compare", "Compare the other versions with this one", footer=2),
    Action("rollback", "b", "roll back", "Roll back to the selected version, or to the one before"),
    Action("test", "t", "test", "Test this tool in the Sandbox", footer=4),
    Action("review", "v", "review", "Open this tool in Review", footer=5),
    Action("revoke", "u", "revoke", "Revoke the active version, so that it cannot run", footer=6),
    Action("remove", "D", "remove", "Remove this tool from the memory file"),
    Action("edit", "e", "edit", "Edit this tool in $EDITOR and forge it again"),
    Action("forge", "f", "forge", "Forge a new tool from a template in $EDITOR"),
    Action("demo", "d", "demo", "Open a throwaway demo"),
    Action("search", "s", "search", "Search descriptions and source, ranked by rbmem", footer=22),
    Action("health", "H", "health", "Check the health of the memory file, ledger and sandbox"),
    Action("next_mark", "n", "next change", "Go to the next change or hidden character"),
    Action("previous_mark", "N", "previous change", "Go to the change or hidden character before"),
    terms=TOOL_TERMS
    | {
        "active": "Agents can run it now",
        "queued, +": "A version waits for your decision in Review",
        "CHANGED, !": "Its record was edited outside RBForge, so it cannot run until you review it",
        "MISSING, !": "It has vanished from the memory file; `rbforge doctor --repair` restores it",
        "unchecked": "It came from another program, and is checked when it is first used",
        "failed": "It did not pass the checks or its test",
        "revoked": "A person took its approval back",
        "sections": "The parts of the memory file. Each tool has one",
        "rejected": "A person turned it down in Review",
        "expired": "Its approval had an end date, which has passed",
        "*": "This argument is required",
        "→, ←": "A link in the memory file: from this tool, or to it",
    },
)
