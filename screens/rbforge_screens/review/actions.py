"""The rows of the action table for Review and its grant sheet."""

from rbforge_widgets.actions import Action, Actions

REVIEW = Actions(
    "review",
    "Review",
    Action("approve", "a", "approve…", "Open the grant sheet, to approve this version or amend its grant", 2),
    Action("reject", "r", "reject…", "Reject this version, or all that are marked, with a reason", footer=3),
    Action("edit", "e", "edit", "Edit it in $EDITOR, as a new version that waits for review", footer=4),
    Action("try_out", "t", "try it", "Try this version in the Sandbox", footer=5),
    Action("next_mark", "n", "next finding", "Go to the next finding, change or hidden character", footer=6),
    Action("previous_mark", "N", "previous finding", "Go to the finding, change or hidden character before"),
    Action("skip", "s", "skip", "Skip to the next tool that waits", footer=7),
    Action("skip_back", "S", "skip back", "Go back to the tool before"),
    Action("details", "i", "details", "Read the summary in full, with every caution and finding"),
    Action("mark", "space", "mark", "Mark or unmark this tool, to reject several at once"),
    Action("mark_all", "*", "mark all", "Mark all the tools in the list, or none"),
    Action("revoke", "u", "revoke", "Revoke the approval just given, or else this tool's active version"),
    Action("reopen", "o", "reopen", "Reopen a recent decision, to amend a grant or bring a tool back"),
    Action("hint", "ctrl+y", "how", "Say how to approve", palette=False),
)

SHEET = Actions(
    "grant",
    "Grant sheet",
    Action("commit", "ctrl+y", "approve", "Approve with exactly this grant. Nothing is run", footer=1),
    Action("keep", "enter", "ok", "Use what is typed", footer=2),
    Action("drop", "escape", "leave as it was", "Drop what is typed", footer=3),
    Action("tick", "space", "tick", "Tick or untick this item", footer=4),
    Action("change", "e", "edit", "Narrow this item, or change the expiry or the arguments", footer=5),
    Action("add", "+", "add", "Add an item", footer=6),
    Action("expiry", "x", "expiry", "Set when the approval ends"),
    Action("stop", "escape", "stop", "Stop the retry", footer=2),
    Action("retry", "t", "retry", "Rehearse this version under the ticked grant", footer=7),
    Action("hint", "enter y", "how", "Say which key approves"),
)
