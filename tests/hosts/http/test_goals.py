"""Goals and their event streams."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from rbforge_core.agent import ScriptedModel
from rbforge_core.workspace import Workspace
from tests.agent.server import calls, done, error
from tests.hosts.http.serving import Held, head, serving
from tests.support import wait_for

LOOK = ("list_dir", {})


def until(frames, kind):
    seen = []
    for frame in frames:
        if isinstance(frame, dict):
            seen.append(frame)
            if frame["type"] == kind:
                return seen
    raise AssertionError(f"the stream ended without {kind}")


def stored(goal_id):
    return [event.to_dict() for event in Workspace().goals.events(goal_id)]


def offered(model):
    return {tool["function"]["name"] for tool in model.requests[-1]["tools"]}


def test_a_goal_streams_live_to_its_end(server, model):
    contents = "one\n\ndata: two\r\nid: 9\u2028é"
    model.script += [calls(("write_file", {"path": "out.txt", "contents": contents})), held := Held()]
    response = server.client.post("/goals", json={"goal": "write a file"})
    goal_id = response.json()["goal_id"]
    assert server.ask("GET", response.headers["location"], 200)["status"] == "running"
    with server.stream(goal_id) as frames:
        events = until(frames, "tool_output")
        assert Workspace().goals.get(goal_id).status == "running"
        held.let_go()
        events += until(frames, "termination")
        assert list(frames) == []
    assert events == stored(goal_id)
    for event in events:
        server.check(event, {"$ref": "#/components/schemas/Event"})
    assert Path("out.txt").read_bytes() == contents.encode()
    (listed,) = server.ask("GET", "/goals?limit=1", 200)
    assert (listed["goal_id"], listed["reason"]) == (goal_id, "done")
    assert server.ask("DELETE", f"/goals/{goal_id}", 200)["reason"] == "done"
    assert "is done" in server.ask("POST", f"/goals/{goal_id}/resume", 409)["error"]


def test_a_stream_resumes_where_its_client_left_and_the_goal_goes_on_meanwhile(server, model):
    model.script += [calls(LOOK), held := Held()]
    goal_id = server.start()
    with server.stream(goal_id) as frames:
        first = until(frames, "action")
    with server.stream(goal_id, **{"Last-Event-ID": str(first[-1]["id"])}) as frames:
        held.let_go()
        events = first + until(frames, "termination")
    assert events == stored(goal_id)

    path = f"/goals/{goal_id}/events"
    assert server.events(goal_id, "?after=3") == events[3:]
    assert server.events(goal_id, "?after=3", **{"Last-Event-ID": "5"}) == events[5:]
    assert server.events(goal_id, **{"Last-Event-ID": ""}) == events
    assert server.client.get(path, headers={"Last-Event-ID": str(len(events))}).status_code == 204
    for bad in ("-1", "abc", "1.5", "9" * 30):
        assert "Last-Event-ID" in server.ask("GET", path, 400, headers={"Last-Event-ID": bad})["error"]


def test_a_goal_is_cancelled_and_resumed(server, model):
    model.script += [calls(LOOK), held := Held(), done()]
    goal_id = server.start()
    held.wait()
    assert "already running" in server.ask("POST", f"/goals/{goal_id}/resume", 409)["error"]
    assert server.client.head(f"/goals/{goal_id}/events").status_code == 200
    with server.stream(goal_id) as frames:
        assert server.client.delete(f"/goals/{goal_id}").status_code in (200, 202)
        last = until(frames, "termination")[-1]
    assert last["payload"]["reason"] == "cancelled"
    assert server.ask("DELETE", f"/goals/{goal_id}", 200)["reason"] == "cancelled"

    server.ask("POST", f"/goals/{goal_id}/resume", 202, {"max_iterations": 9.0})
    start, *_, end = server.events(goal_id, f"?after={last['id']}")
    assert (start["payload"]["resumed"], start["payload"]["settings"]["max_iterations"]) == (True, 9)
    assert end["payload"]["reason"] == "done"


def test_a_model_servers_failure_is_the_goals_end(server, model):
    model.script.append(error(401, "bad key"))
    ending = server.events(server.start())[-1]["payload"]
    assert ending["reason"] == "fatal" and "bad key" in ending["details"]


def test_a_long_goal_of_another_process_is_followed_from_before_it_starts(server):
    goals = Workspace().goals
    goal_id = goals.create("elsewhere", {"stance": False}).goal_id
    steps = [("respond", {"message": str(number)}) for number in range(45)]
    with server.stream(goal_id) as frames:
        events = until(frames, "goal")
        assert next(frames) == "keep-alive"
        goals.run(goal_id, ScriptedModel([*steps, ("done", {"reason": "said"})]))
        events += until(frames, "termination")
    assert len(events) > 100
    assert events == stored(goal_id) == server.events(goal_id)


def test_a_goal_whose_server_is_killed_is_seen_and_finished_by_another(server, model):
    model.script += [calls(LOOK), held := Held(), done()]
    with serving("--base-url", model.url) as first:
        goal_id = first.start()
        held.wait()
        with server.stream(goal_id) as frames:
            first.process.kill()
            assert list(frames)[-1] == "the goal has no runner"
    held.let_go()
    assert server.ask("GET", f"/goals/{goal_id}", 200)["status"] == "unfinished"
    server.ask("POST", f"/goals/{goal_id}/resume", 202)
    assert server.events(goal_id)[-1]["payload"]["reason"] == "done"


def test_goals_past_the_limit_are_429_and_leave_nothing_behind(server, model):
    model.script += [Held(), Held(), Held()]
    before = len(Workspace().goals.recent())
    with ThreadPoolExecutor(10) as clients:
        answers = list(clients.map(lambda _: server.client.post("/goals", json={"goal": "one"}), range(10)))
    started = [answer.json()["goal_id"] for answer in answers if answer.status_code == 201]
    assert sorted(answer.status_code for answer in answers) == [201] * 2 + [429] * 8
    assert all(answer.headers["retry-after"] for answer in answers if answer.status_code == 429)
    assert "--max-goals" in server.ask("POST", "/goals", 429, {"goal": "another"})["error"]
    assert len(Workspace().goals.recent()) == before + 2

    wait_for(lambda: len(model.script) == 1)
    server.client.delete(f"/goals/{started[0]}")
    server.events(started[0])
    server.start()
    server.ask("POST", f"/goals/{started[0]}/resume", 429)
    wait_for(lambda: not model.script)


def test_idle_streams_hold_no_threads_and_leave_with_their_clients(server, model, linux):
    model.script.append(held := Held())
    goal_id = server.start()
    held.wait()
    threads, descriptors = server.threads(), server.descriptors()
    with ExitStack() as stack:
        connections = [stack.enter_context(server.connect()) for _ in range(120)]
        for connection in connections:
            connection.sendall(head("GET", f"/goals/{goal_id}/events"))
        for connection in connections:
            assert b": keep-alive\n" in stack.enter_context(connection.makefile("rb"))
        # The loop's own pool has at most 32.
        assert server.threads() <= threads + 32
        assert server.descriptors() > descriptors + 100
    wait_for(lambda: server.descriptors() < descriptors + 10)
    assert server.ask("GET", f"/goals/{goal_id}", 200)["status"] == "running"


@pytest.mark.parametrize(
    "asked",
    [
        {"uncontained": True},
        {"allow_net": True},
        {"powers": {"uncontained": True}},
        {"base_url": "http://model.invalid/v1"},
        {"strand": "../other.strand"},
        {"persona": "../persona.yaml"},
        {"debug_log": "../log.jsonl"},
        {"stance": False},
        {"guardrails": {"trace": "../trace.jsonl"}},
        {"max_iterations": 0},
        {"exec_seconds": 10**30},
        {"guardrails": {"tool_prerequisites": {"exec": 7}}},
    ],
    ids=str,
)
def test_a_request_that_asks_for_power_or_nonsense_starts_nothing(server, asked):
    before = Workspace().goals.recent()
    server.ask("POST", "/goals", 400, {"goal": "more", **asked})
    server.ask("POST", "/goals", 400, {"goal": "more", "settings": asked})
    server.ask("POST", "/goals/any/resume", 400, asked)
    assert Workspace().goals.recent() == before


def test_a_goal_has_no_more_than_the_servers_powers(server, model):
    model.script += [calls(("exec", {"command": "env"})), done()]
    events = server.events(
        server.start(tools=["exec", "fetch"], model="small", seed=2**40, exec_seconds=2**31 - 1)
    )
    assert events[1]["payload"]["powers"] == {"allow_net": False, "uncontained": False}
    assert (offered(model), model.requests[0]["model"]) == ({"exec", "done"}, "small")
    environment = until(events, "tool_output")[-1]["payload"]["output"]["stdout"]
    assert "PATH=" in environment and "RBFORGE_TOKEN" not in environment


def test_a_request_can_narrow_the_configs_tools_and_not_widen_them(server, model):
    config = Path(".rx/config.toml")
    config.parent.mkdir()
    config.write_text('[tools]\nenabled = ["exec", "list_dir", "read_file"]\ndisabled = ["exec"]\n')
    try:
        for settings, expected in (
            ({"tools": None, "disabled_tools": []}, {"list_dir", "read_file"}),
            ({"disabled_tools": ["read_file"]}, {"list_dir"}),
            ({"tools": ["exec", "read_file", "done"]}, {"read_file"}),
        ):
            model.script.append(done())
            server.events(server.start(**settings))
            assert offered(model) == expected | {"done"}
        wider = {"goal": "write", "settings": {"tools": ["write_file"]}}
        assert "write_file" in server.ask("POST", "/goals", 403, wider)["error"]
    finally:
        config.unlink()
