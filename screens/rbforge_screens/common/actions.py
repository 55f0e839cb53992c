"""The rows of the action table that all panes, and the common dialogs, share."""

from rbforge_widgets.actions import Action, Actions

TOOL_TERMS = {
    "grant": "The files, programs, hosts and secrets that a tool may use. It can use nothing else",
    "rehearsal": "A run in which nothing is real: writes go to a copy, and requests are kept back",
    "trial": "A run with no grant at all",
    "digest": "The letters and digits that name one exact version, such as 9f2c41ab",
    "UNFINISHED": "A run that is still going, or was killed",
    "saved case": "Arguments and a result that every new version must repeat",
}
"""The words that Registry, Review and Sandbox share."""

PANE = Actions(
    "pane",
    "Every pane",
    Action("open", "enter", "open", "Go from the list to its detail", footer=1, palette=False),
    Action("leave", "escape", "back", "Leave a field, the detail, the zoom or the filter", 15, palette=False),
    Action("next_tab", "l right", "next tab", "Show the next tab", footer=16),
    Action("previous_tab", "h left", "previous tab", "Show the tab before"),
    Action("links", "g", "go to", "Go to something that the selection is tied to", footer=20),
    Action("filter", "/", "filter", "Filter the list", footer=21),
    Action("zoom", "z", "zoom", "Zoom: give the focused side the whole width", footer=24),
    Action("copy", "y", "copy", "Copy what is shown", footer=23),
    Action("export", "Y", "save", "Save to a file, or copy another part or the raw text"),
    Action("retry", "f5 R", "retry", "Read everything again"),
    terms={
        "forge": "To write a tool and submit it, as agents do. It is then checked and tested",
        "held call": "An agent's call that waits in Review until you allow or deny it",
        "memory file": "The file in your project that holds the tools, usually memory.rbmem",
        "ledger": "Your private record of every decision and run. It is kept outside the project",
        "STALE": "What you see is out of date, and should be read again",
        "…": "After a key's name: it asks you before it does anything",
    },
)

DIALOG = Actions(
    "dialog",
    "Every dialog",
    Action("cancel", "escape ctrl+c", "close", "Close this and change nothing", footer=19),
)

PROMPT = Actions("prompt", "Question", Action("accept", "enter", "ok", "Use what is typed", footer=1))

CONFIRM = Actions(
    "confirm",
    "Confirmation",
    Action("accept", "ctrl+y", "yes", "Go ahead", footer=1),
    Action("hint", "enter y", "how", "Say which key goes ahead"),
)

UNDO = Actions(
    "undo",
    "Undoing a run",
    Action("accept", "ctrl+y", "undo", "Put the ticked files back as they were", footer=1),
    Action("tick", "space", "tick", "Tick or untick this file", footer=2),
    Action("tick_all", "*", "all or none", "Tick all the files, or none", footer=3),
    Action("hint", "enter y", "how", "Say which key undoes"),
)

PICK = Actions(
    "pick",
    "Choice",
    Action("accept", "enter", "choose", "Take the selected row", footer=1),
    Action("down", "down ctrl+n", "next", "Down a row"),
    Action("up", "up ctrl+p", "previous", "Up a row"),
    Action("page_down", "pagedown", "page down", "Down a page"),
    Action("page_up", "pageup", "page up", "Up a page"),
)

READER = Actions("reader", "Reading", Action("close", "q enter", "close", "Close this"))

FORGED = Actions(
    "forged",
    "A forge's result",
    Action("edit", "e", "edit again", "Open the editor on the same text", footer=1),
    Action("accept", "enter", "ok", "Edit again if it failed, else close"),
)
