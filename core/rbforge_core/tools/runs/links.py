"""Links from a tool, a run or a step of a goal to the records that it is connected with."""

from rbforge_core.base.addresses import Address, Link
from rbforge_core.tools.runs import run_log
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.records import Decision, Origin
from rbforge_core.tools.versions.registry import Registry

_RUNS_LINKED = 5


def of(registry: Registry, address: Address) -> list[Link]:
    match address.kind:
        case "tool" | "review" | "sandbox":
            links = _of_version(registry, address.target, address.number)
        case "run" if address.target.isdecimal():
            links = _of_run(registry, int(address.target[:18]))
        case "trace":
            links = _of_step(registry, address.target, address.number)
        case "conversation" if address.number:
            links = _of_call(registry, address.target, address.number)
        case _:
            links = []
    return [link for link in links if link.address != address]


def _of_version(registry: Registry, name: str, number: int | None) -> list[Link]:
    version, waiting = registry.version(name, number), registry.tool(name).waiting
    links = [Link(f"{name} v{version.number} in the Registry", Address("tool", name, version.number))]
    if waiting:
        links.append(Link(f"v{waiting}, waiting in Review", Address("review", name, waiting)))
    links += _of_origin(registry, version.origin, "forged it")
    runs = registry.ledger.runs.recent(name, _RUNS_LINKED)
    return links + [Link(f"run {run.id}, {run.outcome}", Address("run", str(run.id))) for run in runs]


def _of_run(registry: Registry, run_id: int) -> list[Link]:
    run = run_log.load(registry.ledger, run_id)
    links = [Link(f"{run.name} v{run.number}", Address("tool", run.name, run.number))]
    if run.decision_id:
        decision = Decision.from_row(registry.ledger.versions.decision(run.decision_id))
        links.append(Link(f"its approval: {decision}", Address("review", run.name, decision.number)))
    return links + _of_origin(registry, run.origin, "made the call")


def _of_step(registry: Registry, goal_id: str, step: int | None) -> list[Link]:
    """The versions forged and the runs made at one step of a goal, or at any."""
    ledger = registry.ledger
    versions = [admissions.version_from(ledger, row) for row in ledger.versions.forged_in(goal_id)]
    runs = [run_log.run_from(row) for row in ledger.runs.made_in(goal_id)]
    return [
        Link(
            f"{version.name} v{version.number}, forged here",
            Address("review" if version.status == "queued" else "tool", version.name, version.number),
        )
        for version in versions
        if step in (None, version.origin.step)
    ] + [
        Link(f"run {run.id} of {run.name}", Address("run", str(run.id)))
        for run in runs
        if step in (None, run.origin.step)
    ]


def _of_call(registry: Registry, conversation_id: str, number: int) -> list[Link]:
    table = registry.ledger.conversations
    conversation, calls = table.get(conversation_id), table.calls(conversation_id, number, number)
    if not (conversation and calls):
        return []
    call, strand = calls[0], conversation.strand
    step = call.step or number
    links = [
        Link(f"step {step} in Traces", Address("trace", conversation_id, step)),
        Link("this call in Strand", Address("conversation", conversation_id, number)),
    ]
    if call.run_id:
        links.append(Link(f"run {call.run_id} of {call.tool}", Address("run", str(call.run_id))))
    event = Address("strand", strand, call.event) if strand and call.event else None
    return [*links, Link("the strand event taken from its result", event)]


def _of_origin(registry: Registry, origin: Origin, action: str) -> list[Link]:
    step = Address("trace", origin.goal_id, origin.step) if origin.goal_id else None
    event = Address("strand", origin.strand, origin.event) if origin.strand else None
    calls = []
    if origin.conversation and origin.call and registry.ledger.conversations.get(origin.conversation):
        step = step or Address("trace", origin.conversation, origin.call)
        calls = [Link("its call in Strand", Address("conversation", origin.conversation, origin.call))]
    return [Link(f"the trace step that {action}", step), Link("the strand event of that turn", event), *calls]
