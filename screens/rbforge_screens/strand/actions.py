"""The Strand pane's rows of the action table."""

from rbforge_widgets.actions import Action, Actions

STRAND = Actions(
    "strand",
    "Strand",
    Action("follow", "f space", "follow", "Follow the newest event, or pause the view", footer=2),
    Action("alert", "a", "go to the alert", "Go to the latest alert"),
    Action("next_change", "n", "next change", "Go to the next event where the stance changed", footer=3),
    Action("previous_change", "N", "previous change", "Go to the change of stance before"),
    Action("verify", "v", "verify", "Check the chain and replay the strand again from its start", footer=22),
    Action("choose", "o", "open strand", "Open a strand, from the rail or by its path", footer=5),
    Action("next_strand", "s", "next strand", "Show the next strand in the rail"),
    Action("previous_strand", "S", "previous strand", "Show the strand before in the rail"),
    Action("older", "h left", "older", "Show the event before, from the detail too"),
    Action("newer", "l right", "newer", "Show the next event, from the detail too"),
)
