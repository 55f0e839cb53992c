"""The traps of chat completions, through the real SDK."""

import json
import threading
from pathlib import Path

import pytest

from rbforge_core.agent import GoalSettings, choose_model
from rbforge_core.base.errors import InputError
from tests.agent.driving import chat, read, write
from tests.agent.server import ModelServer, Raw, call, calls, completion, done, error, stream, text


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


def history(server, *script, **settings):
    """The messages after the goal, as the last request had them."""
    ran = chat(server, *script, done(), **settings)
    assert ran.goal.reason == "done", ran.goal.details
    return server.requests[-1]["messages"][2:]


def test_the_request_has_function_tools_a_dummy_key_and_no_token_limit(server):
    ran = chat(server, done())
    (body,) = server.requests
    assert set(body) == {"model", "messages", "tools"} and body["model"] == "gpt-4o"
    for tool in body["tools"]:
        assert tool["type"] == "function" and set(tool["function"]) == {"name", "description", "parameters"}
    assert server.headers[0]["authorization"] == "Bearer no-key"
    assert ran.payloads("guardrail")[0]["usage"] == {"prompt_tokens": 9, "completion_tokens": 4}


@pytest.mark.parametrize("field", ["max_completion_tokens", "max_tokens"])
def test_the_token_limit_goes_in_the_chosen_field(server, field):
    chat(server, done(), max_tokens=77, max_tokens_field=field)
    assert {key: value for key, value in server.requests[0].items() if key.startswith("max_")} == {field: 77}


def test_several_calls_run_in_order_and_each_is_answered_in_text(server):
    made = [call(*write("a", "1")), call(*read("missing")), call(*read("a"))]
    assistant, *results = history(server, calls(*made, content="Let me see.", finish="stop"))
    assert (assistant["content"], assistant["tool_calls"]) == ("Let me see.", made)
    assert [result["tool_call_id"] for result in results] == [one["id"] for one in made]
    assert "No such file" in json.loads(results[1]["content"])["error"]
    assert json.loads(results[2]["content"])["content"] == "1"


def test_a_nudge_is_the_result_of_each_blocked_call(server):
    script = calls(write("a"), ("done", {"reason": "x"})), calls(("list_dir", {}), ("no such.tool!", {}))
    messages = history(server, *script, calls(("list_dir", {})), guardrails={"required_steps": ["list_dir"]})
    assert [message["role"] for message in messages[:6]] == ["assistant", "tool", "tool"] * 2
    assert "list_dir" in messages[1]["content"] and messages[1]["content"] == messages[2]["content"]
    assert not Path("a").exists()


def test_rescued_calls_and_calls_without_a_good_id_become_real_calls(server):
    written = '<tool_call>{"name": "write_file", "arguments": {"path": "a", "content": "1"}}</tool_call>'
    batch = calls(call(*write("b"), id=None), call(*write("c"), id="same"), call(*write("d"), id="same"))
    messages = history(server, text(written), batch, calls(call(*write("e"), id="same")))
    ids = [one["id"] for message in messages for one in message.get("tool_calls", ())]
    assert len(set(ids)) == 5 and ids[2] == "same"
    assert all(Path(name).exists() for name in "abcde")


def test_arguments_may_be_an_object_blank_or_repairable(server):
    as_object = {"id": "x", "function": {"name": "write_file", "arguments": {"path": "a", "contents": "1"}}}
    messages = history(
        server, calls(as_object, ("list_dir", ""), ("write_file", "{'path': 'b', 'contents': '2',}"))
    )
    assert "entries" in messages[2]["content"]
    assert Path("a").read_text() + Path("b").read_text() == "12"


@pytest.mark.parametrize("finish", ["tool_calls", "stop"])
def test_arguments_that_do_not_parse_are_never_taken_as_none(server, finish):
    ran = chat(server, calls(("list_dir", '{"path": "sr'), finish=finish), done())
    assert [verdict["action"] for verdict in ran.payloads("guardrail")] == ["tool_error", "execute"]
    sent = server.requests[-1]["messages"][2]["tool_calls"][0]["function"]["arguments"]
    assert json.loads(sent) == {"unparsed": '{"path": "sr'}


@pytest.mark.parametrize("finish", ["length", "content_filter"])
def test_nothing_runs_from_a_reply_that_was_cut_off(server, finish):
    messages = history(server, calls(write("a"), ("write_file", '{"path": "b", "con'), finish=finish))
    assert not Path("a").exists()
    assert [("cut off" in message["content"]) for message in messages[1:]] == [True, True]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ({"content": None, "refusal": "I will not."}, "I will not."),
        ({"content": None}, "(no reply)"),
        ({"content": "Plain text.", "tool_calls": []}, "Plain text."),
        ({"content": [{"type": "text", "text": "In parts."}]}, "In parts."),
        ({"content": "half \ud83d"}, "half ?"),
    ],
)
def test_a_reply_without_calls_is_nudged(server, message, shown):
    assistant, nudge = history(server, completion(message, "tool_calls"))
    assert (assistant, nudge["role"]) == ({"role": "assistant", "content": shown}, "user")


def test_the_old_function_call_is_a_call(server):
    history(server, completion({"function_call": call(*write("a"))["function"]}, "function_call"))
    assert Path("a").exists()


def test_calls_of_the_wrong_shape_are_nudged(server):
    assert len(history(server, completion({"tool_calls": [None, 3, {"function": []}]}))) == 4


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({"choices": []}, "no reply"),
        ({"choices": None, "error": {"message": "out of credit"}}, "out of credit"),
        ({"choices": [{"message": None}]}, "no reply"),
        (Raw(b"<html>Sign in</html>", headers={"content-type": "text/html"}), "Sign in"),
        (Raw(), "an empty body"),
    ],
)
def test_a_200_that_is_no_completion_is_fatal(server, answer, words, streaming):
    goal = chat(server, answer, stream=streaming).goal
    assert goal.reason == "fatal" and words in goal.details


def test_a_reply_over_the_limit_is_refused(server, monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_REPLY", "2KB")
    assert "RBFORGE_LIMIT_REPLY" in chat(server, text("x" * 3000)).goal.details


def _fragment(index, arguments, name=None, **fields):
    return {"tool_calls": [{"index": index, "function": {"name": name, "arguments": arguments}, **fields}]}


def test_a_stream_is_joined_by_index(server):
    reply = stream(
        {"content": "Two "},
        {"content": "files."},
        _fragment(0, '{"path": "a", ', "write_file", id="first"),
        _fragment(1, '{"path": "b", ', "write_file"),
        _fragment(0, '"contents": "1\u2028"}'),
        _fragment(1, '"contents": "2"}', "write_file", id="second"),
    )
    ran = chat(server, reply, done(), stream=True)
    assert Path("a").read_text() + Path("b").read_text() == "1\u20282"
    first = ran.payloads("guardrail")[0]
    assert (first["content"], first["call_ids"]) == ("Two files.", ["first", "second"])
    assert first["usage"]["completion_tokens"] == 3 and server.requests[0]["stream"] is True


def test_streamed_calls_that_share_an_index_stay_apart(server):
    fragments = [_fragment(0, json.dumps(write(name)[1]), "write_file", id=name) for name in "ab"]
    history(server, stream(*fragments), stream=True)
    assert Path("a").exists() and Path("b").exists()


def test_a_stream_that_stops_short_runs_nothing(server):
    short = stream(_fragment(0, json.dumps(write("a")[1]), "write_file"), finish=None)
    assert "cut off" in history(server, short, stream=True)[-1]["content"]
    torn = Raw(short.body, headers=short.headers | {"content-length": 99_999})
    assert "broke off" in chat(server, torn, stream=True).goal.details
    assert not Path("a").exists()


@pytest.mark.parametrize("status", [408, 409, 500])
def test_passing_faults_get_two_retries_and_no_more(server, status):
    busy = error(status, "busy", retry_after_ms=1, retry_after=100)
    ran = chat(server, busy, busy, calls(write("a")), busy, busy, busy, done())
    assert (ran.goal.reason, len(server.requests)) == ("fatal", 6)
    assert f"answered {status}: busy" in ran.goal.details
    assert server.times[-1] - server.times[0] < 100


def test_a_dropped_connection_is_retried(server):
    assert chat(server, Raw(status=0), done()).goal.reason == "done"


@pytest.mark.parametrize(
    "answer", [error(400), error(401), error(404), error(422), error(429, retry_after=999)]
)
def test_a_refusal_is_fatal_at_once_and_can_be_resumed(server, answer):
    goal = chat(server, calls(write("a", mode="append")), answer).goal
    assert (goal.reason, len(server.requests)) == ("fatal", 2)
    assert chat(server, done(), resume=goal.goal_id).goal.reason == "done"
    assert Path("a").read_text() == "x"


def test_an_unreachable_server_is_fatal(server):
    server.script = [Raw(status=0)] * 3
    goal = chat(server).goal
    assert goal.reason == "fatal" and f"{server.url} cannot be reached" in goal.details


def test_the_key_is_sent_but_never_stored(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", " sk-not-a-real-key\n")
    ran = chat(server, error(401, "sk-not-a-real-key is wrong"))
    assert server.headers[0]["authorization"] == "Bearer sk-not-a-real-key"
    assert "OPENAI_API_KEY" in ran.goal.details and "sk-not" not in repr(ran.events)


def test_a_cancel_does_not_wait_for_the_server(server):
    cancel = threading.Event()

    def hang(_):
        cancel.set()
        server.closing.wait()
        return done()

    assert chat(server, hang, cancel=cancel).goal.reason == "cancelled"


def test_choosing_a_model(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "  ")
    assert choose_model(GoalSettings(model="named")).name == "mock"
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_MODEL", "from-env")
    assert [choose_model(GoalSettings(model=name)).name for name in (None, "named")] == ["from-env", "named"]
    with pytest.raises(InputError, match="base URL"):
        choose_model(GoalSettings(), "no-scheme/v1")
