import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from rbforge_core.base.errors import InputError, NotFoundError, RefusedError
from rbforge_core.conversations.held import CallToHold, hold
from rbforge_core.conversations.recording import ConversationLog, ConversationName
from rbforge_core.conversations.records import HoldCause
from rbforge_core.strand.security import scan
from rbforge_core.workspace import Workspace
from tests.conversations.steering import PLANTED, REASON, log_of, meanwhile, next_held, outcomes, steer
from tests.support import ROOT, rbforge


@pytest.fixture
def log(monkeypatch):
    """Of a paused conversation that has made one call."""
    monkeypatch.setenv("RBFORGE_LIMIT_ASK_SECONDS", "60")
    log = log_of()
    number, refusal = log.gate("Bash", {"command": "ls"})
    assert not refusal
    log.finish(number, "a b", failed=False)
    steer("pause")
    return log


def printed(*words):
    done = rbforge(*words, "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_commands_list_deny_allow_and_stop(log):
    with meanwhile(log.gate, "Bash", {"command": "make \x1b[2Jclean"}) as answer:
        next_held()
        [held] = printed("review", "calls")
        assert (held["arguments"], held["changes"]) == ({"command": "make \x1b[2Jclean"}, [])
        shown = rbforge("review", "calls").stdout + rbforge("conversations", "list").stdout
        assert "paused, 1 held" in shown and "\x1b" not in shown
        printed("review", "deny", held["call_id"], "--reason", REASON)
    assert REASON in answer.result().refusal
    again = rbforge("review", "allow", held["call_id"])
    assert again.returncode == 1 and "already denied" in again.stderr
    with meanwhile(log.gate, "Bash", {}) as answer:
        printed("review", "allow", next_held().call_id)
    assert not answer.result().refusal
    assert printed("conversations", "stop", "c1")["state"] == "stopped"
    assert "stopped" in log_of().gate("Bash", {}).refusal
    assert outcomes() == ["ok", "denied", "running", "denied"]


def test_the_list_tells_an_agent_in_a_call_from_an_idle_one(log):
    rbforge("conversations", "resume", "c1")
    assert "idle" in rbforge("conversations", "list").stdout
    log.gate("Bash", {})
    assert "in a call" in rbforge("conversations", "list").stdout


def test_resuming_lets_a_held_call_go_on(log):
    with meanwhile(log.gate, "Bash", {}) as answer:
        next_held()
        steer("resume")
    assert not answer.result().refusal


def test_many_deciders_give_one_decision(log):
    def decide(verb):
        try:
            return getattr(Workspace().held_calls, verb)(call_id).status
        except RefusedError:
            return None

    with meanwhile(log.gate, "Bash", {}) as answer, ThreadPoolExecutor(8) as people:
        call_id = next_held().call_id
        [decision] = filter(None, people.map(decide, ["allow", "deny"] * 4))
    assert bool(answer.result().refusal) == (decision == "denied")


def test_a_call_that_nobody_answers_is_denied(log):
    assert "nobody allowed it" in log.gate("Bash", {}, longest_wait=lambda: 0.05).refusal
    assert outcomes()[-1] == "denied" and not Workspace().held_calls.ids()


def test_a_cancelled_call_leaves_the_queue(log):
    cancel = Event()
    with meanwhile(log.gate, "Bash", {}, is_wanted=lambda: not cancel.is_set()) as answer:
        next_held()
        cancel.set()
    assert answer.result().refusal and outcomes()[-1] == "cancelled" and not Workspace().held_calls.ids()


def test_a_dead_waiters_call_cannot_be_allowed(log):
    code = f"import sys; sys.path.append({str(ROOT)!r}); from tests.conversations.steering import log_of"
    code += "; log_of().gate('Bash', {})"
    workspace = Workspace()
    with subprocess.Popen([sys.executable, "-c", code]) as waiter:
        call_id, token = next_held().call_id, workspace.change_token()
        waiter.kill()
    assert workspace.change_token() != token
    with pytest.raises(RefusedError, match="already cancelled"):
        workspace.held_calls.allow(call_id)
    assert outcomes()[-1] == "cancelled"


def test_a_subagent_follows_its_parent(log):
    conversations, child = Workspace().conversations, log_of("c1.helper", parent="c1")
    assert child.gate("Bash", {}, longest_wait=lambda: 0).refusal
    with pytest.raises(RefusedError, match="because its parent is"):
        conversations.resume("c1.helper")
    conversations.resume("c1")
    conversations.stop("c1.helper")
    assert child.gate("Bash", {}).refusal and not log.gate("Bash", {}).refusal


def test_an_alert_and_the_calls_that_it_holds_last_until_it_is_dismissed(log):
    steer("resume")
    log.raise_alert(scan(PLANTED)[0])
    workspace, call = Workspace(), CallToHold("send", {}, HoldCause.ALERT, "c1")
    with meanwhile(hold, workspace.registry.ledger, call) as refusal:
        next_held()
        steer("resume")
        assert workspace.held_calls.ids() and workspace.conversations.with_alerts()
        steer("dismiss")
    assert not refusal.result() and not workspace.conversations.with_alerts()


def test_dismissing_another_conversations_alert_says_whose_it_is(log):
    log.raise_alert(scan(PLANTED)[0])
    log_of("c1.helper", parent="c1").begin_turn()
    conversations = Workspace().conversations
    with pytest.raises(RefusedError, match="raised in c1;"):
        conversations.dismiss("c1.helper")
    assert "previous instructions" in conversations.standing_alert("c1.helper").text


def test_a_ledger_that_cannot_be_read_lets_no_call_through(log):
    database = Workspace().registry.ledger.db
    database.path.write_bytes(b"")
    assert "may have paused" in log.gate("Bash", {}).refusal


def test_a_ledger_that_can_no_longer_be_found_lets_no_call_through():
    database, is_lost = Workspace().registry.ledger.db, False

    def find():
        if is_lost:
            raise PermissionError("the project cannot be read")
        return database

    log = ConversationLog(find, ConversationName("c1", "a host"), print)
    assert not log.gate("Bash", {}).refusal
    is_lost = True
    assert "may have paused" in log.gate("Bash", {}).refusal


def test_an_id_may_be_shortened_until_it_is_ambiguous():
    for name in ("session-1", "session-22"):
        log_of(name).gate("Bash", {})
    log_of("session-22.helper", parent="session-22").gate("Bash", {})
    conversations = Workspace().conversations
    assert conversations.get("session-2").conversation_id == "session-22"
    with pytest.raises(InputError, match="2 conversations"):
        conversations.pause("session")
    with pytest.raises(NotFoundError):
        conversations.pause("nobody")
