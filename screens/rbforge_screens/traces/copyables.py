"""What can be copied or saved of the selected step."""

from pathlib import PurePath

from rbforge_core.base.addresses import Address
from rbforge_core.traces import printing, wording
from rbforge_screens.common.copying import Copyable
from rbforge_screens.traces.snapshot import StepDetail
from rbforge_widgets.code import json_text

_LONGEST_STEM = 60


def copyables_of(detail: StepDetail, address: Address) -> list[Copyable]:
    step, report = detail.step, printing.as_json(detail.step, detail.context, ())
    name = f"step {step.number}" if step.number else f"line {step.line}"
    stem = f"{PurePath(address.target).stem[:_LONGEST_STEM]}-{name.replace(' ', '-')}"
    copyables = [
        Copyable(name, json_text(report), f"{stem}.json"),
        Copyable("its address", str(address), f"{stem}-address.txt"),
    ]
    if step.verdict.reply and step.kind != "bad":
        copyables.append(Copyable("the raw reply", wording.raw_reply(step), f"{stem}-reply.txt"))
    if step.verdict.nudge:
        copyables.append(Copyable("what the model was told", step.verdict.nudge.content, f"{stem}-nudge.txt"))
    return copyables
