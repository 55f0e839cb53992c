"""A rehearsal's requests are recorded and answered, and stay on this machine."""

import json

from rbforge_core.sandbox import Execution, Outcome, RecordedRequest
from rbforge_core.sandbox.records import RecordedReply
from tests.sandbox.gateway.clients import RAW, URLLIB, using
from tests.sandbox.web import StubResolver


def test_nothing_is_sent_or_looked_up(call, api):
    body = using(
        URLLIB,
        "first = send('POST', '/tickets', b'title=x', {'X-Why': 'test'})",
        "url = 'http://other.test'",
        "return first, send('GET', '/?q=1'), send('HEAD', '/')",
    )
    services = StubResolver(stand_in=True)
    ran = call(body, ["API", "other.test"], services)
    assert (ran.result, api.seen, services.looked_up) == (["{}", "{}", ""], [], [])
    post, get, _ = ran.requests
    assert (post.method, post.url, post.body) == ("POST", f"{api.url}/tickets", "title=x")
    assert (post.headers["X-Why"], post.status, post.sent) == ("test", 200, False)
    assert get.url == "http://other.test/?q=1"


def test_live_reads_send_only_get_and_head(call, api):
    body = using(
        URLLIB,
        "send('GET', '/d', None, {'X-HTTP-Method-Override': 'DELETE'})",
        "return [send(method, '/a') for method in ('GET', 'HEAD', 'DELETE', 'PUT')]",
    )
    ran = call(body, ["API"], StubResolver(stand_in=True, live_reads=True))
    assert [seen.method for seen in api.seen] == ["GET", "HEAD"]
    assert [made.sent for made in ran.requests] == [False, True, True, False, False]
    assert json.loads(ran.result[0])["path"] == "/a"


def test_a_real_runs_replies_are_replayed(call, api):
    body = using(URLLIB, "return send('POST', '/a', b'1'), send('POST', '/a', b'22'), send('GET', '/?to=/b')")
    real = call(body, ["GET API/*", "POST API/a"])
    stored = Execution.from_dict(json.loads(json.dumps(real.to_dict())))
    assert "Set-Cookie" not in stored.requests[0].reply.headers
    api.seen.clear()
    again = call(body, ["API"], StubResolver(stand_in=True, replies=stored.requests))
    assert (again.result, api.seen) == (real.result, [])


def test_a_clipped_or_damaged_saved_reply_is_named(call, api):
    replies = [
        RecordedRequest("GET", f"{api.url}/a", status=200, reply=RecordedReply(body="[1", clipped=True)),
        RecordedRequest("GET", f"{api.url}/b", status=200, reply=RecordedReply({"A": "b\r\nC: d"})),
    ]
    body = using(URLLIB, "send('GET', '/a')", "send('GET', '/b')")
    ran = call(body, ["API"], StubResolver(stand_in=True, replies=replies))
    assert "only the start" in ran.caveats[0]
    assert "/b is damaged" in ran.error


def test_another_protocols_first_bytes_are_recorded_and_the_connection_closed(call, api):
    services = StubResolver(stand_in=True, live_reads=True)
    ran = call(using(RAW, "return send(b'FLUSHALL\\r\\n')"), ["API"], services)
    assert (ran.outcome, ran.result, services.looked_up) == (Outcome.OK, "", [])
    (made,) = ran.requests
    assert (made.method, made.url, made.body, made.sent) == ("CONNECT", api.host, "FLUSHALL\r\n", False)


def test_a_request_whose_reply_is_never_read_is_still_recorded(call):
    body = """
        import http.client
        http.client.HTTPConnection("other.test").request("DELETE", "/all")
    """
    ran = call(body, ["other.test"], StubResolver(stand_in=True))
    assert [(made.method, made.url) for made in ran.requests] == [("DELETE", "http://other.test/all")]
