"""The Traces pane's rows of the action table."""

from rbforge_widgets.actions import Action, Actions

TRACES = Actions(
    "traces",
    "Traces",
    Action("play", "space", "play", "Play the trace, or pause", footer=2),
    Action("next_step", "l right", "step", "Show the next step, from the detail too", footer=3),
    Action("previous_step", "h left", "step back", "Show the step before, from the detail too"),
    Action("next_intervention", "n", "intervention", "Go to the next intervention or alert", footer=4),
    Action("previous_intervention", "N", "go back", "Go to the intervention or alert before"),
    Action("seek", "#", "seek", "Go to a step by its number"),
    Action("follow", "f", "follow", "Follow the newest step"),
    Action("faster", "+ =", "play faster", "Play faster"),
    Action("slower", "-", "play slower", "Play slower"),
    Action("what_if", "w", "what if", "What if: replay the replies under other guardrail settings", footer=5),
    Action("difference", "d", "go to the difference", "Go to the first verdict that the what-if changes"),
    Action("as_recorded", "W", "end the what-if", "End the what-if"),
    Action("test", "t", "open in Sandbox", "Open the step's call in the Sandbox", footer=22),
    Action("choose", "o", "open trace", "Open a trace, from the list or by its path", footer=25),
    Action("next_trace", "}", "next trace", "Show the next trace in the list"),
    Action("previous_trace", "{", "previous trace", "Show the trace before in the list"),
    Action("start", "s", "start a goal", "Start a goal with the built-in agent", footer=26),
    Action("cancel_goal", "c", "cancel the goal", "Cancel the goal, whichever process runs it"),
    Action("resume", "r", "resume the goal", "Resume a goal that stopped before it was done"),
    Action("sample", "e", "open an example", "Open an example trace"),
)

WHAT_IF = Actions(
    "what_if",
    "What if",
    Action("accept", "enter", "replay", "Replay the recorded replies under these settings", footer=1),
    Action("down", "down", "next setting", "Down a row", footer=2),
    Action("up", "up", "previous setting", "Up a row"),
    Action("reset", "ctrl+r", "as recorded", "Put the recorded values back", footer=3),
)
