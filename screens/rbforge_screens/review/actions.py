"""The rows of the action table for Review and its grant sheet."""

from rbforge_screens.common.actions import TOOL_TERMS
from rbforge_widgets.actions import Action, Actions

REVIEW = Actions(
    "review",
    "Review",
    Action(
        "held_calls", "c", "held calls…", "Read the calls that wait for you, to allow or deny each", footer=1
    ),
    Action("approve", "a", "approve…", "Open the grant sheet, to approve this version or amend its grant", 2),
    Action("reject", "r", "reject…", "Reject this version, or all that are marked, with a reason", footer=3),
    Action(
        "diffs", "d", "diffs", "Read each rehearsal: why it was tried, its diffs and its bodies", footer=4
    ),
    Action("next_mark", "n", "next finding", "Go to the next finding, change or hidden character", footer=5),
    Action("previous_mark", "N", "previous finding", "Go to the finding, change or hidden character before"),
    Action("skip", "s", "skip", "Skip to the next tool that waits", footer=6),
    Action("try_out", "t", "try it", "Try this version in the Sandbox", footer=7),
    Action("edit", "e", "edit", "Edit it in $EDITOR, as a new version that waits for review", footer=8),
    Action("rehearse", "p", "rehearse again", "Rehearse it again, on the files as they are now"),
    Action(
        "rehearse_outside",
        "w",
        "rehearse outside",
        "Rehearse with its whole grant, outside the workspace too",
    ),
    Action("rehearse_live", "W", "rehearse live…", "Rehearse with its GET and HEAD requests really sent"),
    Action(
        "trust", "T", "trust packages…", "Trust the packages that it names, for other tools too", footer=2
    ),
    Action("skip_back", "S", "skip back", "Go back to the tool before"),
    Action("details", "i", "details", "Read the summary in full, with every caution and finding"),
    Action("mark", "space", "mark", "Mark or unmark this tool, to reject several at once"),
    Action("mark_all", "*", "mark all", "Mark all the tools in the list, or none"),
    Action("revoke", "u", "revoke", "Revoke the approval just given, or else this tool's active version"),
    Action("reopen", "o", "reopen", "Reopen a recent decision, to amend a grant or bring a tool back"),
    Action("hint", "ctrl+y", "how", "Say how to approve", palette=False),
    terms=TOOL_TERMS
    | {
        "ASKS": "The grant that it asks for. NEW marks what the approved version was not given",
        "FOUND": "How many findings there are. HIGH ones are likely defects, and LOW ones are only notes",
        "finding": "Something worth a look, which the checks saw in its source or in a rehearsal",
        "WHY": "Why it waits for a person",
        "high-impact": "A category, such as filesystem or shell, whose tools always wait for a person",
        "PACKAGE": "A package that it names. NEW marks one that is untrusted, or not in the approved version",
        "CAUTION": "What its grant allows that you might not expect",
        "+3 -1": "Lines of source added and removed since the approved version",
        "hidden character": "A character that would not show, spelled out as in <U+202E>",
        "x, !": "In the list: marked for rejection; edited outside RBForge",
    },
)

HELD_CALL = Actions(
    "held_call",
    "Held call",
    Action("allow", "ctrl+y", "allow", "Allow this one call", footer=1),
    Action("deny", "r d", "deny…", "Deny this call, with a reason that the agent is told", footer=2),
    Action("next_call", "n", "next call", "Show the next call that waits", footer=3),
    Action("previous_call", "N", "previous call", "Show the call before"),
    Action("hint", "enter y a", "how", "Say which key allows the call"),
)

REHEARSALS = Actions(
    "rehearsals",
    "Rehearsals",
    Action("next_rehearsal", "n", "next rehearsal", "Go to the next rehearsal", footer=3),
    Action("previous_rehearsal", "N", "previous", "Go to the rehearsal before", footer=4),
)

SHEET = Actions(
    "grant",
    "Grant sheet",
    Action("commit", "ctrl+y", "approve", "Approve with exactly this grant. Nothing is run", footer=1),
    Action("keep", "enter", "ok", "Use what is typed", footer=2),
    Action("drop", "escape", "leave as it was", "Drop what is typed", footer=3),
    Action("tick", "space", "tick", "Tick or untick this item", footer=4),
    Action("narrow", "n", "narrow", "Tick only what the rehearsals needed", footer=5),
    Action("secret", "s", "set secret", "Set a secret that it asks for and that is missing", footer=5),
    Action("trust", "T", "trust", "Tick or untick trusting its packages, for other tools too", footer=5),
    Action("change", "e", "edit", "Edit this item, the expiry or the rehearsal's arguments", footer=7),
    Action("add", "+", "add", "Add an item", footer=8),
    Action("ask", "c", "ask each call", "Make every call wait until you allow it, or stop doing so"),
    Action("expiry", "x", "expiry", "Set when the approval ends"),
    Action("stop", "escape", "stop", "Stop the rehearsal", footer=2),
    Action("retry", "t", "rehearse", "Rehearse it under the ticked grant. Nothing is real", footer=6),
    Action("hint", "enter y", "how", "Say which key approves"),
    terms=TOOL_TERMS | {"SAVES": "Exactly the grant that approving will store, with whole paths"},
)
