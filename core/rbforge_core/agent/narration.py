"""An event in a line or two, for a person who watches a goal. The text is untrusted: make it visible."""

from rbforge_core.agent import payloads
from rbforge_core.agent.events import Event
from rbforge_core.base.clipping import as_text

_WIDTH = 100


def narrate(event: Event, *, verbose: bool = False) -> list[str]:
    """Bookkeeping events give no lines. `verbose` gives tools' inputs and outputs whole."""
    match data := event.data:
        case payloads.StartPayload():
            return [f"{'resuming' if data.resumed else 'starting'} goal {event.goal_id} with {data.model}"]
        case payloads.PausedPayload():
            lines = [f"waiting until the strand is resumed: {data.strand}"]
        case payloads.NoticePayload():
            lines = [data.message]
        case payloads.VerdictPayload() if data.action != "execute":
            lines = [
                f"{data.action}: {_short(data.fault or (data.nudge.content if data.nudge else data.reason))}"
            ]
        case payloads.ActionPayload(name=str(name)):
            arguments = as_text(data.arguments)
            lines = [f"{name} {arguments if verbose else _short(arguments)}"]
        case payloads.OutputPayload():
            lines = _of_output(data, verbose)
        case _:
            lines = []
    return [f"{event.iteration:>3}  {line}" for line in lines]


def _of_output(answer: payloads.OutputPayload, verbose: bool) -> list[str]:
    output = answer.output
    if verbose:
        lines = [f"  -> {as_text(output)}"]
    elif not answer.ok:
        lines = [f"  -> failed: {_short(str(output.get('error')))}"]
    elif answer.name == "forge_tool":
        lines = [f"  -> {output.get('name')}: {output.get('status')}"]
    else:
        lines = [f"  -> exit {output['code']}"] if output.get("code") else []
    if answer.alert:
        lines.append(f"  security sense: {_short(answer.alert.text)}")
        lines.append("  tools forged from here on will wait in Review")
    return lines


def _short(text: str) -> str:
    line = " ".join(text[: _WIDTH * 4].split())
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3]}..."
