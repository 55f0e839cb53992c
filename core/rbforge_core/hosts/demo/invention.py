"""The invention loop: miss a capability, forge it, use it, and find it again the next time."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rbforge_core.base.errors import RBForgeError
from rbforge_core.hosts.demo import samples
from rbforge_core.tools.proposals.files import read_proposal
from rbforge_core.tools.runs.records import Run
from rbforge_core.workspace import Workspace


def proposal(name: str) -> dict[str, Any]:
    """One of the demo's tools, as `forge_tool`'s keywords."""
    return read_proposal(Path(__file__).with_name("tools") / f"{name}.py")


def run(workspace: Workspace, tell: Callable[[str], None]) -> None:
    def forge(name: str) -> None:
        result = workspace.forge(proposal(name) | {"forged_by": "demo"})
        if not result["ok"]:
            raise RBForgeError(f"the demo could not forge {name}: {result['error']}")
        tell(f"  forge {name}: {result['status']}, tested under {result['containment']}")

    def use(name: str, **arguments: object) -> Run:
        done = workspace.run(name, arguments)
        if not done.ok:
            raise RBForgeError(f"the demo could not run {name}: {done.error}")
        return done

    log, orders = ((workspace.folder / name).read_text() for name in (samples.LOG, samples.ORDERS))

    tell(f"What goes wrong most in {samples.LOG}? No tool can say yet.")
    forge("log_patterns")
    first = use("log_patterns", log=log)
    commonest = first.result["patterns"][0]
    tell(f"  run: {commonest['count']} times {commonest['pattern']}")
    workspace.save_case(use("log_patterns", log="ERROR job 1 died\nERROR job 2 died"), "numbers are masked")

    tell(f"Is {samples.ORDERS} complete?")
    forge("profile_csv")
    for column in use("profile_csv", text=orders).result["columns"]:
        if column["empty"]:
            tell(f"  run: {column['name']} is empty in {column['empty']} rows")

    tell("Later, the first question comes back. This time the registry has the answer.")
    found = workspace.toolbox("demo").call("search_tools", {"query": "group repeated errors in a log"})
    again = use(found["tools"][0]["name"], log=log, levels=["WARNING"])
    tell(f"  found and ran {again.name}: {again.result['matched_lines']} warnings")

    tell("Searching the log files directly takes real power, so that tool has to ask.")
    forge("search_logs")
    tell(f"  run: {workspace.run('search_logs', {'text': 'timed out'}).error}")
