"""What can be copied or saved of the selected call or event."""

from rbforge_core.base.addresses import Address
from rbforge_screens.common.copying import Copyable
from rbforge_screens.strand.snapshot import StrandSnapshot
from rbforge_widgets.code import json_text


def copyables_of(snapshot: StrandSnapshot, address: Address) -> list[Copyable]:
    calls = []
    for page in snapshot.pages:
        call, arguments, result = page.detail
        text = json_text(call.to_dict() | {"arguments": arguments, "result": result})
        calls.append(Copyable(f"the call of step {call.trace_step}", text, f"call-{call.number}.json"))
    if snapshot.query.by_call:
        return [*calls, Copyable("its address", str(address), "call-address.txt")]
    return [*_of_event(snapshot, address), *calls]


def _of_event(snapshot: StrandSnapshot, address: Address) -> list[Copyable]:
    if not (view := snapshot.view):
        return []
    detail, stem = view.detail, f"{snapshot.query.path.stem}-{view.row.n}"
    event: dict[str, object] = {
        "address": str(address),
        "inputs": view.inputs,
        "stance": view.stance,
        "state": view.state,
    }
    if detail:
        event["levels"] = {of.id: of.level for of in (*detail.traits, *detail.moods)}
        event["habits"] = {"active": detail.active, "bound": detail.bound}
        event |= {"line": detail.line, "why": detail.why}
    event["passages"] = [{"text": of.text, "rule": of.rule, "why": of.why} for of in view.passages]
    copyables = [
        Copyable(f"event {view.row.n}", json_text(event), f"{stem}.json"),
        Copyable("its address", str(address), f"{stem}-address.txt"),
    ]
    if detail:
        copyables.append(Copyable("the stance line", detail.line, f"{stem}-line.txt"))
    if view.passages:
        copyables.append(
            Copyable("the passages", "\n\n".join(of.text for of in view.passages), f"{stem}-passages.txt")
        )
    return copyables
