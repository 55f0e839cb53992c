"""An event in a line or two, for a person who watches a goal. The text is untrusted: make it visible."""

from rbforge_core.agent.clipping import as_text
from rbforge_core.agent.events import Event
from rbforge_core.base.data import Json

_WIDTH = 100


def narrate(event: Event, *, verbose: bool = False) -> list[str]:
    """Nothing for events that only keep the books. `verbose` gives tools' inputs and outputs whole."""
    payload = event.payload
    match event.type:
        case "start":
            verb = "resuming" if payload["resumed"] else "starting"
            return [f"{verb} goal {event.goal_id} with {payload['model']}"]
        case "paused":
            lines = [f"waiting until the strand is resumed: {payload['strand']}"]
        case "guardrail" if event.intervention:
            told = payload["nudge"]["content"] if payload["nudge"] else payload["reason"]
            lines = [f"{payload['action']}: {_short(told)}"]
        case "action" if "name" in payload:
            arguments = as_text(payload["arguments"])
            lines = [f"{payload['name']} {arguments if verbose else _short(arguments)}"]
        case "tool_output":
            lines = _of_output(payload, verbose)
        case _:
            lines = []
    return [f"{event.iteration:>3}  {line}" for line in lines]


def _of_output(payload: Json, verbose: bool) -> list[str]:
    output = payload["output"]
    if verbose:
        lines = [f"  -> {as_text(output)}"]
    elif not payload["ok"]:
        lines = [f"  -> failed: {_short(str(output.get('error')))}"]
    elif payload["name"] == "forge_tool":
        lines = [f"  -> {output.get('name')}: {output.get('status')}"]
    else:
        lines = [f"  -> exit {output['code']}"] if output.get("code") else []
    if alert := payload.get("alert"):
        lines.append(f"  security sense: {_short(alert['text'])}")
        lines.append("  tools forged from here on will wait in Review")
    return lines


def _short(text: str) -> str:
    line = " ".join(text[: _WIDTH * 4].split())
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3]}..."
