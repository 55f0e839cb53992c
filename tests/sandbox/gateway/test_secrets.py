"""A tool uses a secret without ever having its value."""

import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbforge_core.sandbox import Effect, Grant, Outcome, secret_store
from rbforge_core.sandbox.gateway.secrets import RunSecrets, Scrubber
from rbforge_core.sandbox.grant import placeholder
from tests.sandbox.gateway.clients import EXACT, RAW, URLLIB, using
from tests.sandbox.tools import run
from tests.sandbox.web import StubResolver, serving

VALUE = "tok/9f+Zq81&made-up_value"
PLACEHOLDER = placeholder("TOKEN")
AUTH = "import os; token = os.environ['TOKEN']; auth = {'Authorization': 'Bearer ' + token}"


@pytest.fixture(autouse=True)
def token():
    secret_store.save("TOKEN", ["api.test"], value=VALUE)


def test_the_value_goes_in_headers_only_and_only_to_its_host(call, api):
    body = using(
        URLLIB,
        AUTH,
        "send('POST', '/a?t=' + token, token.encode(), auth)",
        "url = url.replace('api', 'other')",
        "send('GET', '/b', None, auth)",
        "return token",
    )
    ran = call(body, ["API", "other.test"], secrets=["TOKEN"])
    own, other = api.seen
    assert (own.headers["Authorization"], own.headers["Accept-Encoding"]) == (f"Bearer {VALUE}", "identity")
    assert (own.path, own.body) == (f"/a?t={PLACEHOLDER}", PLACEHOLDER.encode())
    assert (
        other.headers["Authorization"] == ran.requests[0].headers["Authorization"] == f"Bearer {PLACEHOLDER}"
    )
    assert VALUE not in repr(ran)


def test_a_placeholder_is_no_use_without_the_grant(call, api):
    call(using(URLLIB, f"send('GET', '/', None, {{'Authorization': '{PLACEHOLDER}'}})"), ["GET API/*"])
    assert api.seen[0].headers["Authorization"] == PLACEHOLDER


def test_basic_auth_is_decoded_swapped_and_scrubbed(call, api):
    body = "import os, requests; return requests.get(url + '/?echo', auth=('me', os.environ['TOKEN'])).text"
    ran = call(body, ["API"], secrets=["TOKEN"])
    sent = base64.b64encode(f"me:{VALUE}".encode()).decode()
    assert api.seen[0].headers["Authorization"] == f"Basic {sent}"
    assert PLACEHOLDER in ran.result
    assert ran.effects == (Effect("secrets", "TOKEN", True),)
    assert sent[4:20] not in repr(ran)


def test_replies_are_scrubbed_however_they_are_encoded(call):
    ways = ["plain", "bytewise", "gzip", "url", "base64", "hex"]
    body = using(EXACT, AUTH, f"return [send('GET', '/?echo=' + how, auth) for how in {ways}]")
    body = body.replace("reply.read().decode()", "reply.read().decode() + str(reply.headers)")
    ran = call(body, ["API"], secrets=["TOKEN"])
    assert [status for status, text in ran.result if PLACEHOLDER in text.partition("Server:")[0]] == [200] * 6
    assert not any(form in repr(ran) for form in (VALUE, quote(VALUE), VALUE.encode().hex()))
    ran = call(using(URLLIB, AUTH, "send('GET', '/?echo=br', None, auth)"), ["API"], secrets=["TOKEN"])
    assert "cannot be checked for secrets" in ran.error


def test_an_error_does_not_quote_the_server(call):
    ran = call(using(URLLIB, AUTH, "send('GET', '/?garbage', None, auth)"), ["API"], secrets=["TOKEN"])
    assert "not valid HTTP" in ran.error
    assert VALUE not in repr(ran)


@pytest.mark.parametrize("before", ["", "a", "ab"])
def test_base64_and_json_forms_at_every_alignment(before):
    scrub = RunSecrets(["TOKEN"], required=True).scrub
    text = f"{before}{VALUE}!".encode()
    for encoded in (base64.b64encode(text), base64.urlsafe_b64encode(text)):
        assert len(scrub(encoded).replace(PLACEHOLDER.encode(), b"")) <= 8
    assert PLACEHOLDER.encode() in scrub(json.dumps(text.decode()).replace("/", "\\/").encode())


@given(st.lists(st.text("abc", max_size=6).map(str.encode), max_size=8))
def test_where_chunks_end_makes_no_difference(chunks):
    patterns = {b"aba": b"1", b"abab": b"2", b"bcc": b"3"}
    scrubber = Scrubber(patterns)
    streamed = b"".join(map(scrubber.feed, chunks)) + scrubber.feed(b"", last=True)
    assert streamed == Scrubber(patterns).feed(b"".join(chunks), last=True)
    assert not any(pattern in streamed for pattern in patterns)


@pytest.mark.parametrize(
    "repeated",
    [
        rb"k\u002Bey\u0027s/0123456789==",
        rb"k+ey\u0027s/0123456789\u003d\u003d",
        b"k+ey&#39;s/0123456789==",
        b"k&#43;ey&#39;s/0123456789==",
        b"k%2Bey's%2F0123456789%3D%3D",
    ],
    ids=["dotnet", "gson", "jinja", "go-template", "javascript"],
)
def test_the_escapes_of_other_languages_are_scrubbed(repeated):
    secret_store.save("TOKEN", ["api.test"], value="k+ey's/0123456789==")
    assert RunSecrets(["TOKEN"], required=True).scrub(repeated) == PLACEHOLDER.encode()


def test_text_that_cannot_start_the_value_is_not_held_back():
    assert RunSecrets(["TOKEN"], required=True).scrubber().feed(b"data: 1\n\n") == b"data: 1\n\n"


def test_a_secrets_host_gets_no_raw_tunnel_and_no_other_host_header(call, api):
    assert call(using(RAW, "send(b'PING\\r\\n')"), ["API"], secrets=["TOKEN"]).outcome is Outcome.BLOCKED
    ran = call(
        using(EXACT, AUTH, "send('GET', '/', auth | {'Host': 'other.test'})"), ["API"], secrets=["TOKEN"]
    )
    assert (ran.outcome, api.seen) == (Outcome.BLOCKED, [])


def test_plain_http_carries_a_secret_only_if_its_port_was_named(call):
    body = using(URLLIB, AUTH, "send('GET', '/', None, auth)")
    with serving() as plain:
        host = f"api.test:{plain.port}"
        ran = call(body, [host], arguments={"url": f"http://{host}"}, secrets=["TOKEN"])
        assert (ran.outcome, plain.seen) == (Outcome.BLOCKED, [])
        assert f"--host {host}" in ran.error
        secret_store.save("TOKEN", [host], value=VALUE)
        call(body, [host], arguments={"url": f"http://{host}"}, secrets=["TOKEN"])
        assert plain.seen[0].headers["Authorization"] == f"Bearer {VALUE}"


def test_a_value_can_come_from_the_hosts_environment(call, api, monkeypatch):
    secret_store.save("TOKEN", ["api.test"], variable="CI_TOKEN")
    body = using(URLLIB, AUTH, "send('GET', '/', None, auth)", "return 'CI_TOKEN' in os.environ")
    assert "comes from $CI_TOKEN, but the value is empty" in call(body, ["API"], secrets=["TOKEN"]).error
    monkeypatch.setenv("CI_TOKEN", "from-the-environment")
    assert call(body, ["API"], secrets=["TOKEN"]).result is False
    assert api.seen[0].headers["Authorization"] == "Bearer from-the-environment"


def test_a_missing_secret_refuses_a_run_but_not_a_rehearsal(call):
    secret_store.remove("TOKEN")
    body = using(URLLIB, AUTH, "return send('GET', '/', None, auth)")
    ran = call(body, ["API"], secrets=["TOKEN"])
    assert ran.outcome is Outcome.REFUSED
    assert "rbforge secrets set TOKEN" in ran.error
    assert call(body, ["API"], StubResolver(stand_in=True), secrets=["TOKEN"]).result == "{}"


@pytest.mark.parametrize("read", ["os.environ['GH_TOKEN']", "'Bearer ' + os.getenv('GH_TOKEN')"])
def test_a_variable_that_was_not_given_says_how_to_ask(read):
    assert 'grants={"secrets": ["GH_TOKEN"]}' in run(f"import os; return {read}").error


def test_routes_say_which_secret_goes_where():
    secret_store.save("WIDE", ["*.api.test"], value=VALUE)
    secret_store.save("ELSEWHERE", ["other.test"], value=VALUE)
    hosts = ["GET api.test:443/*", "eu.api.test"]
    grant = Grant.parse({"hosts": hosts, "secrets": ["TOKEN", "WIDE", "ELSEWHERE", "ABSENT"]})
    absent, *others = map(str, secret_store.routes(grant))
    assert absent.startswith("ABSENT is not set")
    assert others == [
        "ELSEWHERE is for other.test, which the grant does not reach",
        "TOKEN goes to api.test:443",
        "WIDE goes to eu.api.test",
    ]


@pytest.mark.parametrize("secrets", [[], ["TOKEN"]])
def test_a_large_download_arrives_whole_or_fails(call, secrets):
    body = """
        import http.client
        connection = http.client.HTTPSConnection(url.removeprefix("https://"))
        def size_of(query):
            connection.request("GET", "/?" + query)
            try:
                return len(connection.getresponse().read())
            except http.client.IncompleteRead:
                return "cut off"
        return [size_of("size=17000000"), size_of("size=5"), size_of("size=17000000&short=1")]
    """
    ran = call(body, ["GET API/*"], secrets=secrets)
    assert ran.result == [17_000_000, 5, "cut off"]
    assert "cut off" in ran.requests[-1].error
