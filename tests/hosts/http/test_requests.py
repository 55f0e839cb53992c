"""The token, bad requests, and the tools' routes."""

import gzip
import http.client
import json
import re
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import jsonschema
import pytest

from rbforge_core.workspace import Workspace
from tests.hosts.http.serving import BEARER, TOKEN, head
from tests.support import SAVED_FORMS
from tests.tools.making import READER, edit_record, forged, proposal

RUNS = "/tools/measure/runs"
TAKING_A_BODY = ["/tools", RUNS, "/goals", "/goals/any/resume"]


@pytest.fixture
def measure(server):
    server.ask("POST", "/tools", 201, proposal())


def text(value):
    return {"arguments": {"text": value}}


def reply_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    assert response.headers["content-type"] == "application/json"
    return response.status, json.loads(response.read())["error"]


def test_only_health_answers_without_the_token(server):
    documented = [
        (method, re.sub(r"{\w+}", "any", path))
        for path, operations in server.document["paths"].items()
        for method in operations
        if path != "/health"
    ]
    others = [
        ("GET", "/"),
        ("GET", "/nowhere"),
        ("PUT", "/tools"),
        ("OPTIONS", "/goals"),
        ("GET", "/health/"),
    ]
    wrong = [
        "",
        "Bearer",
        "Bearer wrong",
        f"Bearer {TOKEN}x",
        f"Bearer {TOKEN[:-1]}",
        f"Basic {TOKEN}",
        TOKEN,
    ]
    with httpx.Client(base_url=server.url, trust_env=False) as stranger:
        assert stranger.get("/health").json() == {"ok": True}
        assert stranger.head("/health").status_code == 200
        for method, path in documented + others:
            response = stranger.request(method, path, content=b"{not json")
            assert (response.status_code, response.json()["ok"]) == (401, False), path
            assert response.headers["www-authenticate"].startswith("Bearer")
        for value in [*wrong, "Bearer é".encode()]:
            assert stranger.get("/tools", headers={"Authorization": value}).status_code == 401
        assert stranger.get("/tools", params={"token": TOKEN}).status_code == 401
        assert stranger.get("/tools", headers={"Authorization": f"bearer  {TOKEN}"}).status_code == 200


def test_the_documents_schemas_are_sound_and_its_examples_work(server):
    schemas = server.document["components"]["schemas"]
    for schema in schemas.values():
        jsonschema.Draft202012Validator.check_schema(schema)
    assert set(re.findall(r"#/components/schemas/(\w+)", json.dumps(server.document))) <= set(schemas)
    server.ask("POST", "/tools", 201, schemas["Proposal"]["examples"][0])
    server.ask("POST", "/goals", 201, schemas["GoalRequest"]["examples"][0])


def test_an_unknown_route_method_name_or_parameter_is_named(server):
    assert "/openapi.json" in server.ask("GET", "/nowhere", 404)["error"]
    assert "GET, HEAD, POST" in server.ask("PUT", "/tools", 405)["error"]
    assert "no tool named" in server.ask("POST", "/tools/forge_tool/runs", 404, {})["error"]
    assert "no tool named" in server.ask("GET", "/tools/%00%ff", 404)["error"]
    for method, end in (("GET", ""), ("DELETE", ""), ("GET", "/events"), ("POST", "/resume")):
        assert "no goal has" in server.ask(method, f"/goals/%00..{end}", 404)["error"]
    assert "memory_path" in server.ask("GET", "/tools?memory_path=other.rbmem", 400)["error"]
    for limit in ("0", "-1", "many", "9" * 5000, "١", "1&limit=2"):
        assert "whole number" in server.ask("GET", f"/goals?limit={limit}", 400)["error"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"goal": ', "not JSON"),
        (b'{"goal": NaN}', "not a finite number"),
        (b'{"goal": 1e999}', "not a finite number"),
        (b'{"goal": ' + b"9" * 9000 + b"}", "not JSON"),
        (b"goal=words", "not JSON"),
        (b'["goal"]', "must be a JSON object"),
        (b"null", "must be a JSON object"),
        ('{"goal": "café"}'.encode("latin-1"), "not UTF-8"),
        (b'{"a":' * 101 + b"1" + b"}" * 101, "nesting limit"),
        (b"[" * 50_000, "nesting limit"),
        (b'{"memory_path": "other.rbmem"}', "cannot have the key 'memory_path'"),
        (b'{"trace_path": "trace.jsonl"}', "cannot have the key 'trace_path'"),
        (b'{"rbmem_cli": "rbmem"}', "cannot have the key 'rbmem_cli'"),
        (b'{"\\ud800": 1}', "cannot have the key"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_bad_body_is_400_with_its_cause(server, body, cause):
    for path in TAKING_A_BODY:
        assert cause in server.ask("POST", path, 400, content=body)["error"]


def test_an_empty_wrong_or_compressed_body(server):
    assert "empty" in server.ask("POST", "/goals", 400)["error"]
    assert "some words" in server.ask("POST", "/goals", 400, {"goal": " "})["error"]
    assert "arguments" in server.ask("POST", RUNS, 400, {"arguments": [1]})["error"]
    assert "it takes arguments" in server.ask("POST", RUNS, 400, {"text": "abc"})["error"]
    server.ask("POST", RUNS, 415, content=gzip.compress(b"{}"), headers={"Content-Encoding": "gzip"})


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_body_is_read_however_its_file_was_saved(server, measure, form):
    body = SAVED_FORMS[form](json.dumps(text("café"), indent=1, ensure_ascii=False))
    assert server.ask("POST", RUNS, 200, content=body)["result"] == {"length": 4}


def test_a_body_may_reach_its_limit_and_not_pass_it(server, measure):
    room = 2**20 - len(json.dumps(text("")))
    assert server.ask("POST", RUNS, 200, text("x" * room))["result"] == {"length": room}
    assert "RBFORGE_LIMIT_ARGUMENTS" in server.ask("POST", RUNS, 413, text("x" * (room + 1)))["error"]
    for path in ("/tools", "/goals"):
        assert "64 KB" in server.ask("POST", path, 413, {"goal": "x" * 2**16})["error"]


def test_an_oversized_body_is_refused_before_it_has_all_come(server):
    chunk = b"10000\r\n" + b" " * 2**16 + b"\r\n"
    for start in (
        head("POST", "/goals", Content_Length=10**15),
        head("POST", "/goals", Content_Length=10**9, Expect="100-continue"),
        head("POST", "/goals", Transfer_Encoding="chunked") + chunk * 2,
    ):
        with server.connect() as connection:
            connection.sendall(start)
            assert reply_on(connection)[0] == 413


@pytest.mark.parametrize(("headers", "status"), [(BEARER, 413), ({}, 401)])
def test_a_client_that_sends_everything_before_it_reads_still_gets_its_answer(server, headers, status):
    request = urllib.request.Request(server.url + RUNS, b" " * 20_000_000, headers)
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    assert (refusal.value.code, json.load(refusal.value)["ok"]) == (status, False)


def test_what_is_not_http_gets_json_too_and_half_a_request_does_no_harm(server):
    for sent in (b"hello\r\n\r\n", head("POST", "/goals", Transfer_Encoding="chunked") + b"zz\r\n"):
        with server.connect() as connection:
            connection.sendall(sent)
            assert reply_on(connection) == (400, "this is not a well-formed HTTP/1.1 request")
    with server.connect() as connection:
        connection.sendall(head("POST", "/goals", Content_Length=99) + b'{"goal": "cut off"}')
    assert "cut off" not in [goal["goal"] for goal in server.ask("GET", "/goals", 200)]


def test_a_tool_is_forged_listed_run_and_recorded(server):
    fields = proposal("echo", "return {'text': text}", forged_by="a person", expected_args=None)
    made = server.ask("POST", "/tools", 201, fields)
    shown = {key: fields[key] for key in ("name", "description", "schema")}
    assert shown | {"version": 1, "digest": made["digest"]} in server.ask("GET", "/tools", 200)
    assert server.ask("GET", "/tools/echo", 200).items() >= (shown | {"state": "active"}).items()
    run = server.ask("POST", "/tools/echo/runs", 200, text("é\x1b[2J\ud800"))
    assert run["result"] == {"text": "é\x1b[2J\ud800"}
    assert Workspace().past_run(run["run_id"]).ok
    assert Workspace().version("echo").proposal.forged_by == "http"

    forged("echo", description="A second version, from another process.")
    (listed,) = [tool for tool in server.ask("GET", "/tools", 200) if tool["name"] == "echo"]
    assert (listed["version"], listed["description"]) == (2, "A second version, from another process.")


def test_failures_of_a_proposal_and_of_a_run(server):
    assert server.ask("POST", "/tools", 422, proposal("No Good"))["status"] == "validation_failed"
    assert server.ask("POST", "/tools", 422, proposal("broken", "return 1 / 0"))["status"] == "sandbox_failed"
    assert "category" in server.ask("POST", "/tools", 400, proposal(category=7))["error"]
    server.ask("POST", "/tools", 201, proposal("picky", "return {'n': 1 / (text != 'no')}"))
    run = server.ask("POST", "/tools/picky/runs", 200, text("no"))
    assert (run["ok"], run["outcome"]) == (False, "exception")
    assert server.ask("POST", "/tools/picky/runs", 422, text(7))["outcome"] == "bad_arguments"
    assert "text" in server.ask("POST", "/tools/picky/runs", 422)["error"]


def test_a_tool_that_wants_power_runs_only_while_a_person_allows_it(server):
    Path("notes.txt").write_text("kept")
    fields = proposal("reader", implementation=READER, category="filesystem", grants={"read": "notes.txt"})
    digest = server.ask("POST", "/tools", 202, fields)["digest"]

    def is_held(state):
        status = server.ask("GET", "/tools/reader", 200)
        assert (status["state"], "description" in status) == (state, False)
        assert "reader" not in [tool["name"] for tool in server.ask("GET", "/tools", 200)]
        assert server.ask("POST", "/tools/reader/runs", 403, text("notes.txt"))["outcome"] == "not_admitted"

    server.ask("POST", "/tools/reader/approve", 404, {"digest": digest})
    server.ask("PATCH", "/tools/reader", 405, {"status": "validated"})
    server.ask("POST", "/tools", 400, fields | {"status": "validated"})
    for extra in ({"grants": {"read": ["notes.txt"]}}, {"trial": True}):
        server.ask("POST", "/tools/reader/runs", 400, text("notes.txt") | extra)
    is_held("queued")

    Workspace().review("test").approve("reader", digest)
    assert server.ask("POST", "/tools/reader/runs", 200, text("notes.txt"))["result"] == {"content": "kept"}
    assert "reader" in [tool["name"] for tool in server.ask("GET", "/tools", 200)]

    Workspace().review("test").revoke("reader", "no longer needed")
    is_held("revoked")
    assert server.ask("POST", "/tools", 409, fields)["status"] == "revoked"


def test_a_record_changed_from_outside_is_neither_listed_nor_run(server):
    server.ask("POST", "/tools", 201, proposal("edited"))
    server.ask("GET", "/tools", 200)
    edit_record("edited", description="Words that nobody has approved.")
    assert "edited" not in [tool["name"] for tool in server.ask("GET", "/tools", 200)]
    assert "CHANGED" in server.ask("POST", "/tools/edited/runs", 403, text(""))["error"]


def test_a_damaged_memory_file_is_503_and_is_left_alone(server, measure):
    memory = Path("memory.rbmem")
    whole = memory.read_bytes()
    memory.write_bytes(whole[: whole.rindex(b"[END")])
    try:
        assert "damaged" in server.ask("POST", "/tools", 503, proposal("another"))["error"]
        assert memory.read_bytes() == whole[: whole.rindex(b"[END")]
    finally:
        memory.write_bytes(whole)


def test_fifty_clients_at_once_each_get_their_own_answers(server, measure):
    def client(number):
        if number % 10 == 0:
            server.ask("POST", "/tools", 201, proposal(f"crowd_{number}", f"return {{'n': {number}}}"))
        server.ask("GET", "/tools", 200)
        return [server.ask("POST", RUNS, 200, text("x" * number)) for _ in range(2)]

    with ThreadPoolExecutor(50) as clients:
        runs = [run for pair in clients.map(client, range(50)) for run in pair]
    assert [run["result"]["length"] for run in runs] == [number // 2 for number in range(100)]
    assert len({run["run_id"] for run in runs}) == 100
    assert sum(tool.name.startswith("crowd_") for tool in Workspace().tools()) == 5
