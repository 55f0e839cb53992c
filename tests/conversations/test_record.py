import pytest

from rbforge_core.purging import RunSelection
from rbforge_core.strand.security import scan
from rbforge_core.workspace import Workspace
from tests.conversations.steering import PLANTED, calls, log_of, only_conversation, steer
from tests.tools.making import proposal

SECRET = "s3cret-Value-917"


def called(log, tool, arguments, result="fine", **options):
    number = log.gate(tool, arguments, longest_wait=lambda: 0).number
    log.finish(number, result, failed=False, **options)
    return number


def is_stored(text, state_home):
    return any(text.encode() in path.read_bytes() for path in state_home.rglob("*") if path.is_file())


def test_a_reader_gets_only_what_changed_a_page_at_a_time():
    log, conversations = log_of(), Workspace().conversations
    numbers = [log.gate("Bash", {"command": f"make {n}"}).number for n in range(5)]
    page = conversations.changed_calls("c1", 0, limit=3)
    rest = conversations.changed_calls("c1", page[-1].revision)
    assert [call.number for call in page] == [1, 2, 3] and [call.number for call in rest] == [4, 5]
    log.finish(
        2, [{"type": "text", "text": "built"}, {"type": "image", "data": "AAAA"}], failed=False, seconds=1.2
    )
    assert list(map(str, conversations.changed_calls("c1", rest[-1].revision))) == ["Bash make 1  ok 1.2 s"]
    assert conversations.call("c1", 2).result == "built\n[image]"
    log.note_event("a.strand", 7, "hash", numbers[:2])
    assert [call.number for call in conversations.calls_behind("a.strand", 1, 9)[7]] == [1, 2]
    log_of("c2").note_event("a.strand", 1, "another", [])
    assert [one.head for one in conversations.of_strand("a.strand")] == ["another"]
    assert not conversations.calls_behind("a.strand", 1, 9)


@pytest.mark.parametrize("value", [b"\xff", float("nan"), {1, 2}, "\ud800", "x" * 10**6, None], ids=range(6))
def test_any_value_is_kept_in_a_bounded_form(value):
    called(log_of(warn=pytest.fail), "odd", {"value": value}, value)
    detail = Workspace().conversations.call("c1", 1)
    assert detail.summary.outcome == "ok" and len(repr(detail)) < 20_000


def test_private_arguments_are_never_stored(state_home):
    schema = {"type": "object", "properties": {"text": {"type": "string", "writeOnly": True}}}
    assert Workspace().forge(proposal(schema=schema, expected_args={"text": "x"}))["ok"]
    log, echo = log_of(), f"{PLANTED} {SECRET}"
    called(log, "mcp__rbforge__measure", {"text": SECRET}, echo, passage=scan(echo)[0])
    steer("pause")
    called(log, "run_forged_tool", {"name": "measure", "arguments": {"text": f"{SECRET}-2"}})
    assert only_conversation().alert and not is_stored(SECRET, state_home)


def test_a_purge_erases_the_chosen_calls_and_copies_of_their_text(state_home):
    log, echo = log_of(), f"{PLANTED} {SECRET}"
    called(log, "mcp__rbforge__login", {"user": "me"}, echo, passage=scan(echo)[0])
    called(log, "Bash", {"command": "make"})
    steer("pause")
    called(log, "Bash", {"command": f"echo {SECRET}"})
    assert is_stored(SECRET, state_home)
    assert Workspace().purge(RunSelection(tool="login")).calls == 1
    assert [call.main_argument for call in calls()] == ["[erased]", "make", "echo [erased]"]
    assert not is_stored(SECRET, state_home) and only_conversation().alert


def test_the_ledgers_limit_drops_old_calls_but_no_stop(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_LEDGER", "600KB")
    conversations, stopped, busy = Workspace().conversations, log_of("stopped"), log_of("busy")
    called(stopped, "Bash", {})
    conversations.stop("stopped")
    for _ in range(200):
        called(busy, "Read", {}, "x" * 7000)
    kept = conversations.get("busy")
    assert kept.first_call > 100 and len(conversations.calls("busy", 1, 200)) == 201 - kept.first_call
    assert stopped.gate("Bash", {}).refusal
