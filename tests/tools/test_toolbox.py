import pytest

from rbforge_core.base.addresses import Address
from rbforge_core.tools.offering.offers import BUILT_INS
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.schema import check_schema
from rbforge_core.tools.versions.records import Origin
from rbforge_core.workspace import Workspace
from tests.tools.making import edit_record, forged, proposal, queued, record


@pytest.fixture
def toolbox():
    return Workspace().toolbox("some-agent", reserved={"read_file"})


def test_a_model_forges_finds_and_runs(toolbox):
    assert toolbox.call("forge_tool", proposal(grants=None, forged_by="a person"))["status"] == "registered"
    assert record()["forged_by"] == "some-agent"
    assert toolbox.call("search_tools", {"query": "measuring"})["tools"][0]["name"] == "measure"
    assert toolbox.call("measure", {"text": "ab"})["result"] == {"length": 2}
    assert toolbox.call("run_forged_tool", {"name": "measure", "arguments": {"text": ""}})["ok"]
    for offer in BUILT_INS:
        check_schema(offer.schema)


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("forge_tool", proposal(memory_path="/tmp/other.rbmem"), "memory_path"),
        ("forge_tool", proposal("read_file"), "built-in"),
        ("forge_tool", proposal("forge_tool"), "built-in"),
        ("run_forged_tool", {"name": "measure", "rbmem_cli": "sh"}, "rbmem_cli"),
        ("search_tools", [], "object"),
        ("approve", {}, "no tool named"),
    ],
)
def test_a_bad_call_is_an_answer_with_its_cause(toolbox, name, arguments, cause):
    answer = toolbox.call(name, arguments)
    assert (answer["ok"], cause in answer["error"]) == (False, True)


def test_only_what_the_ledger_admits_is_offered(toolbox):
    forged()
    forged("read_file")
    forged("edited")
    queued("waits")
    edit_record("edited", description="Words that nobody approved.")
    assert [offer.name for offer in toolbox.forged()] == ["measure"]
    assert "nobody approved" not in str([toolbox.call("search_tools", {}), toolbox.call("review_status", {})])


def test_among_many_the_best_matches_are_offered(toolbox):
    for name in ("parse_dates", "sum_prices", "wrap_lines"):
        forged(name)
    assert [offer.name for offer in toolbox.forged("please wrap these lines", limit=1)] == ["wrap_lines"]


def test_review_status_gives_the_reviewers_reason(toolbox):
    queued()
    assert toolbox.call("review_status", {"name": "measure"})["state"] == "queued"
    Workspace().review("test").reject("measure", "ask for less")
    assert "ask for less" in toolbox.call("review_status", {"name": "measure"})["last_decision"]


def test_tool_run_and_step_link_to_each_other(toolbox):
    toolbox.call("forge_tool", proposal(), Control(origin=Origin("goal", 2, "/a.strand", 5)))
    run_id = toolbox.call("measure", {"text": ""}, Control(origin=Origin("goal", 3)))["run_id"]

    def linked(*address):
        return {link.address and str(link.address) for link in Workspace().links(Address(*address))}

    assert linked("tool", "measure", 1) == {"trace:goal/2", "strand:/a.strand/5", f"run:{run_id}"}
    assert linked("run", str(run_id)) == {"tool:measure@1", "review:measure@1", "trace:goal/3", None}
    assert (linked("trace", "goal", 2), linked("trace", "goal", 3)) == ({"tool:measure@1"}, {f"run:{run_id}"})
