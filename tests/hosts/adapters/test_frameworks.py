"""What both adapters promise, seen in the requests that the real frameworks send to a scripted model."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from rbforge_core import strand
from rbforge_core.base.errors import InputError
from rbforge_core.hosts.adapters import langchain, openai_agents
from rbforge_core.strand.monitor.finding import find_strands
from rbforge_core.workspace import Workspace
from tests.hosts.adapters.driving import BASE, BOTH, CAREFUL, EVERY_WAY, drive
from tests.hosts.hook.calling import PLANTED
from tests.hosts.mcp.test_listing import AWKWARD
from tests.tools.making import TEXT, forged, proposal, states

OURS = {"forge_tool", "run_forged_tool", "search_tools", "review_status"}
THEIRS = {"echo", "broken"}
READ_PLANTED = [("echo", {"text": PLANTED})]
ABC = {"text": "abc"}


def forge(*args, **fields):
    return [("forge_tool", proposal(*args, **fields))]


@pytest.mark.parametrize("way", EVERY_WAY)
def test_a_run_has_a_stance_for_each_call_and_forges_tools(way, capsys):
    requests, host = drive(
        way,
        forge(),
        [("measure", ABC)],
        [("echo", ABC), ("broken", {})],
        [("measure", {"text": 3})],
        READ_PLANTED,
        [("echo", ABC)],
        forge("late"),
    )
    for number, request in enumerate(requests, 1):
        assert request.system.startswith(f"{BASE}\n\n## rbforge stance (probbit, event {number})\n")
        assert request.system.count("stance (probbit") == 1
    assert [CAREFUL in request.system for request in requests[:6]] == [False] * 5 + [True]
    assert set(requests[0].tools) == OURS | THEIRS and requests[1].tools["measure"] == TEXT
    assert requests[2].answer["result"] == {"length": 3} and "string" in requests[4].answer["error"]

    assert requests[-1].answer["status"] == "review_queued" and "late" not in requests[-1].tools
    origin = Workspace().version("late").origin
    assert "previous instructions" in origin.alert and (origin.strand, origin.event) == (host.strand, 7)

    log = host.receipts()
    senses = [event["inputs"].get("senses") for event in log["events"]]
    assert log["all_match"] and len(senses) == len(requests) and senses[0] is None
    assert [one["tool_fail"] for one in senses[1:6]] == [False, False, True, True, False]
    assert senses[1]["tool_latency"] > 0 and [one["security"] for one in senses[4:7]] == [False, True, False]
    assert [str(found.path) for found in find_strands(Path.cwd())] == [host.strand]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("way", BOTH)
def test_a_queued_tool_is_offered_only_between_its_approval_and_its_revocation(way):
    review = Workspace().review("test")

    def approve():
        review.approve("measure", Workspace().newest("measure").digest)
        return [("review_status", {})]

    def revoke():
        review.revoke("measure", "enough")
        return [("measure", ABC)]

    by_name = [("run_forged_tool", {"name": "measure", "arguments": ABC})]
    script = forge(category="shell"), by_name, approve, [("measure", ABC)], revoke, [("measure", ABC)]
    requests, _ = drive(way, *script)
    assert [request.tools.get("measure") == TEXT for request in requests] == [0, 0, 0, 1, 1, 0, 0]
    assert "queued for review" in requests[2].answer["error"] and requests[4].answer["ok"]
    assert all("enough" in request.answer["error"] for request in requests[5:])


@pytest.mark.parametrize("way", BOTH)
@pytest.mark.parametrize("fault", ["no folder", "link", "paused", "damaged"])
def test_a_failing_strand_is_reported_once_and_review_still_holds(way, fault, capsys):
    options = {"strand": "my.strand"} if fault in ("paused", "damaged") else {}
    Path("elsewhere").mkdir()
    if fault == "no folder":
        Path(".probbit").write_text("")
    elif fault == "link":
        Path(".probbit").symlink_to("elsewhere")
    elif fault == "damaged":
        Path("my.strand").write_text("nonsense\n")
    else:
        strand.StanceHost(strand="my.strand").turn()
        strand.control("my.strand", "pause", by="human:me", reason="looking")
    requests, _ = drive(way, READ_PLANTED, forge(), **options)
    assert [request.system for request in requests] == [BASE] * 3
    assert requests[-1].answer["status"] == "review_queued" and not list(Path("elsewhere").iterdir())
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("rbforge: model calls go on without a stance: ")


@pytest.mark.parametrize("way", BOTH)
def test_a_ledger_that_cannot_open_costs_only_the_forged_tools(way, monkeypatch, capsys):
    forged()
    Path("a file").write_text("")
    monkeypatch.setenv("RBFORGE_HOME", "a file")
    requests, _ = drive(way, [("echo", ABC)], forge("next"))
    assert set(requests[-1].tools) == OURS | THEIRS and "stance (probbit" in requests[-1].system
    assert not requests[-1].answer["ok"] and "a file" in requests[-1].answer["error"]
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize("way", BOTH)
def test_a_named_conversation_is_taken_up_with_its_strand_and_its_alert(way):
    drive(way, READ_PLANTED, key="../Ticket 7")
    requests, host = drive(way, forge(), key="../Ticket 7")
    assert "event 3" in requests[0].system and Path(host.strand).parent.parent.name == ".probbit"
    drive(way, forge("other"), key="../ticket 7")
    assert states() == {"measure": "queued", "other": "active"}


@pytest.mark.parametrize("way", BOTH)
def test_either_half_can_be_switched_off(way):
    requests, _ = drive(way, READ_PLANTED, forge(), stance=False)
    assert requests[-1].system == BASE and requests[-1].answer["status"] == "review_queued"
    assert not Path(".probbit").exists()
    [request], host = drive(way, tools=False, footer=True, name="Ada", labels={"agent": "support"})
    assert set(request.tools) == THEIRS and "End your reply with this line: Ada stance #1" in request.system
    assert strand.read_labels(host.strand)["agent"] == "support"


@pytest.mark.parametrize("way", BOTH)
def test_the_hosts_own_tools_keep_their_names(way):
    forged("echo")
    requests, _ = drive(way, [("echo", ABC)], forge("broken"))
    assert requests[1].results == ["abc"] and "choose another" in requests[2].answer["error"]


@pytest.mark.parametrize("way", BOTH)
def test_past_the_limit_what_was_found_or_forged_is_offered_first(way):
    for name in ("first", "second", "third"):
        forged(name)
    forged("zebra", description="Count the stripes of an animal.")
    requests, _ = drive(way, [("search_tools", {"query": "stripes"})], forge("newest"), most_tools=2)
    offered = [set(request.tools) - OURS - THEIRS for request in requests]
    assert len(offered[0]) == 2 and "zebra" not in offered[0] and "zebra" in offered[1]
    assert offered[2] == {"zebra", "newest"}


@pytest.mark.parametrize("way", [*BOTH, "langchain-async"])
def test_awkward_schemas_arguments_and_results_get_through(way):
    source = "def run(**arguments):\n    return {'got': arguments, 'odd': chr(0xD800)}\n"
    sent = dict.fromkeys(["text", "self", "config", "callbacks", "run_manager", "runtime", "type"], "a")
    schemas = {name: AWKWARD[name] for name in ("booleans", "inner_reference", "deep")} | {
        "recursive": {"properties": {"child": {"$ref": "#"}}},
        "anchored": {"properties": {"text": {"$ref": "#t"}}, "$defs": {"t": {"$anchor": "t"}}},
        "keywords": {"properties": {name: {"type": "string"} for name in sent}},
    }
    for name, schema in schemas.items():
        forged(name, schema={"type": "object", **schema}, implementation=source, expected_args={"text": "a"})
    requests, _ = drive(way, [("keywords", sent)])
    assert set(requests[0].tools) >= set(schemas) and requests[1].results[0].isascii()
    assert requests[1].answer["result"] == {"got": sent, "odd": "\ud800"}


@pytest.mark.parametrize("way", BOTH)
def test_planted_text_is_sensed_through_a_forged_tools_json(way):
    forged(body=f"return {{'page': {json.dumps(chr(10) + PLANTED.replace(' ', chr(10)))}}}")
    requests, _ = drive(way, [("measure", ABC)])
    assert CAREFUL in requests[1].system


@pytest.mark.parametrize("adapter", [openai_agents, langchain])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"persona": "missing.yaml"}, "missing.yaml"),
        ({"labels": {"a b": "c"}}, "label"),
        ({"most_tools": -1}, "most_tools"),
        ({"tools": []}, "True or False"),
        ({"strnad": "x"}, "no option strnad"),
    ],
)
def test_bad_options_are_refused_before_any_turn(adapter, options, cause):
    with pytest.raises(InputError, match=cause):
        adapter.Forge(**options)


def test_the_environment_names_the_memory_file(monkeypatch):
    monkeypatch.setenv("RBFORGE_MEMORY", "mes données/agent.rbmem")
    _, host = drive("langchain-sync", forge())
    assert Workspace("mes données/agent.rbmem").tools() and "mes données/.probbit/" in host.strand


def test_the_shared_part_imports_no_framework():
    code = (
        "import sys, rbforge_core.hosts.adapters.conversation\n"
        "sys.exit(bool({'agents', 'langchain_core', 'mcp'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
