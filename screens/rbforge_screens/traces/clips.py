"""What can be copied or saved of the selected step."""

from pathlib import PurePath

from rbforge_core.traces import Player, printing, wording
from rbforge_screens.common.clips import Copyable
from rbforge_widgets.code import json_text

_LONGEST_STEM = 60


def clips_of(player: Player) -> list[Copyable]:
    if (row := player.row) is None:
        return []
    trace, what_if = player.trace, player.what_if
    step, address = trace.step(row), trace.overview().address
    report = printing.as_json(step, wording.context_of(trace, row, step, what_if), ())
    name = f"step {step.number}" if step.number else f"line {step.line}"
    stem = f"{PurePath(address.target).stem[:_LONGEST_STEM]}-{name.replace(' ', '-')}"
    clips = [
        Copyable(name, json_text(report), f"{stem}.json"),
        Copyable("its address", str(address._replace(number=step.number)), f"{stem}-address.txt"),
    ]
    if step.verdict.reply and step.kind != "bad":
        clips.append(Copyable("the raw reply", wording.raw_reply(step), f"{stem}-reply.txt"))
    if step.verdict.nudge:
        clips.append(Copyable("the nudge", step.verdict.nudge.content, f"{stem}-nudge.txt"))
    return clips
