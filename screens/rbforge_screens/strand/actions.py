"""The Strand pane's rows of the action table."""

from rbforge_widgets.actions import Action, Actions

STRAND = Actions(
    "strand",
    "Strand",
    Action("held_calls", "c", "allow or deny…", "Read the calls that wait for you, to allow or deny each", 2),
    Action("pause", "p", "pause", "Pause the agent: each of its calls then waits for you", footer=3),
    Action("resume", "r", "resume", "Resume an agent that is paused or stopped", footer=3),
    Action("stop", "x", "stop", "Stop the agent: each of its calls is denied until you resume it", footer=4),
    Action("dismiss", "d", "dismiss alert", "Dismiss the agent's alert", footer=5),
    Action("alert", "a", "go to the alert", "Go to this agent's latest alert"),
    Action("follow", "f space", "follow", "Follow the newest row, or freeze the view", footer=7),
    Action(
        "switch_rows", "e", "events", "Switch between the agent's calls and its strand's events", footer=21
    ),
    Action("figures", "i", "figures", "Show or hide the figures behind the stance, in the detail"),
    Action("next_change", "n", "next change", "Go to the next event where the stance changed", footer=8),
    Action("previous_change", "N", "previous change", "Go to the change of stance before"),
    Action("verify", "v", "verify", "Check the strand again from its start", footer=22),
    Action("choose", "o", "open", "Choose an agent, or open a strand by its path", footer=9),
    Action("next_strand", "s", "next agent", "Show the next agent in the list"),
    Action("previous_strand", "S", "previous agent", "Show the agent before in the list"),
    Action("older", "h left", "older", "Show the row before, from the detail too"),
    Action("newer", "l right", "newer", "Show the next row, from the detail too"),
    terms={
        "step": "A call's number, which is the same in Traces",
        "alert, !": "A result held text that looks like instructions planted for the agent",
        "HELD, DENIED": "The call waits for you; the call was not allowed to run",
        "✗": "The call failed or was denied, or the strand's line is damaged",
        "stance, advice": "The advice that the model gets before each turn, such as to be careful",
        "record, strand": "The file that records each stance. It has one event for each turn of the model",
        "habit": "A rule that sets part of the stance while its condition holds",
        "chain ok": "Each line holds the hash of the one before, so none was edited or taken out",
        "replay ok": "Working out each stance again gave the one that was recorded",
        "persona": "The settings that stances are worked out from",
        "sense": "Something that is measured at each turn and compared with what is normal for this agent",
        "deviation": "A sense's usual spread. In its chart, ● is the reading and │ is what is normal",
        "mood": "A slow average of the senses. Valence is how well things go, and keyed means tense",
    },
)
