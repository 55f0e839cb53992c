"""Ordinary clients, tunnels, the user's proxy, and what goes wrong on real networks."""

import os
import subprocess
import sys
import threading
import time
import tracemalloc

import pytest

from rbforge_core.sandbox import Outcome
from tests.sandbox.gateway.clients import RAW, URLLIB, using
from tests.sandbox.web import Proxy, StubResolver, serving
from tests.support import ROOT

RULES = ["GET API/*", "POST API/*"]
GET = using(URLLIB, "return send('GET', '/a')")
SESSIONS = {
    "requests": "import requests; client, key = requests.Session(), 'data'",
    "httpx": "import httpx; client, key = httpx.Client(timeout=30), 'content'",
}


@pytest.mark.parametrize("client", SESSIONS)
def test_chunked_and_compressed_bodies_on_one_connection(client, call, api):
    body = f"""
        {SESSIONS[client]}
        got = client.post(url, **{{key: iter([b"ab", b"cd"])}}).json()["got"]
        auth = {{"Authorization": "hello"}}
        return got, *(client.get(url + "/?echo=" + how, headers=auth).text for how in ("gzip", "bytewise"))
    """
    ran = call(body, RULES)
    assert ran.result == [4, "hello", "hello"], ran.traceback
    assert len({seen.client_port for seen in api.seen}) == 1
    assert (ran.requests[0].body, ran.requests[1].reply.body) == ("abcd", "hello")


def test_a_strict_client_accepts_the_gateways_certificate(call):
    body = """
        import ssl, urllib.request
        context = ssl.create_default_context()
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return urllib.request.urlopen(url, context=context).status
    """
    assert call(body, RULES).result == 200


def test_a_bare_host_is_tunnelled_with_its_own_certificate_beside_a_host_with_rules(call, api):
    body = """
        import http.client
        connection = http.client.HTTPSConnection(url.removeprefix("https://"))
        connection.request("GET", "/")
        return connection.sock.getpeercert()["issuer"][0][0][1], connection.getresponse().status
    """
    ran = call(body, ["API", "GET other.test/*"])
    assert ran.result == ["api.test", 200]
    (made,) = ran.requests
    assert (made.method, made.url, made.sent) == ("CONNECT", api.host, True)
    assert min(made.bytes_sent, made.bytes_received) > 100


def test_plain_http_in_a_tunnel_is_recorded_as_its_requests(call):
    body = "import requests; client = requests.Session(); client.post(url + '/a', 'x'); client.head(url)"
    with serving() as plain:
        url = f"http://api.test:{plain.port}"
        ran = call(body, ["api.test"], arguments={"url": url})
    assert [(made.method, made.url, made.body, made.status, made.sent) for made in ran.requests] == [
        ("POST", f"{url}/a", "x", 200, True),
        ("HEAD", f"{url}/", "", 200, True),
    ]
    assert ran.requests[0].reply.body == '{"path": "/a", "got": 1}'
    assert plain.seen[0].headers["Connection"] == "keep-alive"


def test_a_download_streams(call):
    body = """
        import urllib.request
        reply = urllib.request.urlopen(url + "/?size=30000000")
        return sum(map(len, iter(lambda: reply.read(1 << 20), b"")))
    """
    call(GET, RULES)
    tracemalloc.start()
    try:
        ran = call(body, RULES)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert ran.result == ran.requests[0].bytes_received == 30_000_000
    assert ran.requests[0].reply.clipped
    assert peak < 10_000_000


@pytest.mark.parametrize("hosts", [["outside.example"], ["GET outside.example/*"]])
def test_https_goes_through_the_users_proxy(hosts, call, api, monkeypatch):
    with serving(handler=Proxy) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:p%40ss@proxy.test:{proxy.port}")
        ran = call(GET, hosts, arguments={"url": f"https://outside.example:{api.port}"})
        assert ran.outcome is Outcome.OK, ran.error
        assert proxy.seen == [(f"outside.example:{api.port}", "Basic bWU6cEBzcw==")]
        monkeypatch.setenv("NO_PROXY", "localhost, .test")
        assert call(GET, [hosts[0].replace("outside.example", "API")]).outcome is Outcome.OK
        assert len(proxy.seen) == 1


def test_a_proxy_that_fails_is_named_without_its_password(call, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://me:hunter2@proxy.example:3128")
    ran = call(GET, RULES)
    assert "the proxy in HTTPS_PROXY did not connect" in ran.error
    assert "hunter2" not in repr(ran)


def test_a_bad_certificate_ends_the_request_even_if_the_tool_checks_none(call, api, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    ran = call("import requests; requests.get(url, verify=False).raise_for_status()", RULES)
    assert (ran.outcome, api.seen, ran.requests[0].sent) == (Outcome.EXCEPTION, [], False)
    assert f"the certificate of {api.host} is not valid" in ran.error


def test_a_server_that_stalls_ends_only_that_request(call, monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_SERVER_SECONDS", "1")
    ran = call("import httpx; return httpx.get(url + '/?stall', timeout=30).json()['error']", RULES)
    assert "was silent for longer than" in ran.result
    assert ran.requests[0].status == 504


def test_a_run_that_ends_while_it_waits_leaves_no_thread(call):
    ran = call("import urllib.request; urllib.request.urlopen(url + '/?stall', timeout=1)", RULES)
    assert "?stall had no reply yet" in ran.error
    assert not [thread for thread in threading.enumerate() if thread.name == "rbforge-gateway"]


def test_a_malformed_request_gets_an_error_and_the_next_one_works(call, api):
    tries = [
        "GET / HTTP/1.1\r\nno colon\r\n\r\n",
        "GET / HTTP/1.1\r\nHost: api.test\r\nHost: other.test\r\n\r\n",
        "GET x HTTP/1.1\r\nHost: api.test\r\n\r\n",
        "POST / HTTP/1.1\r\nHost: api.test\r\nContent-Length: 5\r\n"
        "Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        "GET / HTTP/1.0\r\n\r\n",
    ]
    ran = call(
        using(RAW, "return [send(one.encode(), True) for one in tries]"), RULES, arguments={"tries": tries}
    )
    *refused, good = ran.result
    assert all(text.startswith("HTTP/1.1 400") and "malformed" in text for text in refused)
    assert good.startswith("HTTP/1.1 200")
    assert len(api.seen) == 1


def test_nothing_is_sent_that_the_record_has_no_room_for(call, api, monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_REQUESTS", "2")
    ran = call(using(URLLIB, "for _ in range(3): send('GET', '/')"), RULES)
    assert (ran.outcome, len(ran.requests), len(api.seen)) == (Outcome.BLOCKED, 2, 2)
    assert "RBFORGE_LIMIT_REQUESTS" in ran.error


def test_a_request_that_changes_something_can_be_held(call, api):
    asked = []

    def hold(request, is_wanted):
        asked.append((request.method, request.body, len(api.seen)))
        until = time.monotonic() + (2.5 if request.method == "POST" else 0)
        while time.monotonic() < until and is_wanted():
            time.sleep(0.05)
        return "not today" if request.method == "DELETE" else ""

    body = using(URLLIB, "send('GET', '/')", "send('POST', '/', b'x')", "send('DELETE', '/')")
    # The wait is longer than both the run's time limit and the client's own.
    ran = call(body.replace("timeout=30", "timeout=2"), ["API"], StubResolver(hold=hold), timeout=2.4)
    assert asked == [("POST", "x", 1), ("DELETE", "", 2)]
    assert [(seen.method, seen.body) for seen in api.seen] == [("GET", b""), ("POST", b"x")]
    assert ran.outcome is Outcome.BLOCKED
    assert "not today" in ran.error


def test_a_run_with_no_hosts_loads_none_of_this():
    program = """
import sys
from tests.tools.making import forged, run
forged()
assert run().ok
print([name for name in sys.modules if name in ("h11", "cryptography") or ".gateway" in name])
"""
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    assert subprocess.check_output([sys.executable, "-c", program], text=True, env=environment) == "[]\n"
