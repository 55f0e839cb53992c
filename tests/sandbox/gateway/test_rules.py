"""A request goes out only if a rule allows it."""

import pytest

from rbforge_core.base.errors import InputError
from rbforge_core.sandbox import Grant, Outcome, RecordedRequest, execute
from rbforge_core.sandbox.gateway.narrowing import needed_rules
from rbforge_core.sandbox.host_rules import covers_host
from tests.sandbox.gateway.clients import EXACT, RAW, URLLIB, using
from tests.sandbox.tools import job
from tests.sandbox.web import StubResolver


def test_rules_have_one_spelling():
    grant = Grant.parse({"hosts": [" get  API.test./v%31/a%2fb/*", "*.Api.test:443", "PUT [::1]:80/"]})
    assert grant.hosts == ("*.api.test:443", "GET api.test/v1/a%2Fb/*", "PUT [::1]:80/")


@pytest.mark.parametrize(
    "item",
    [
        "GET",
        "a.test/v1/*",
        "FETCH a.test/",
        "GET POST a.test/",
        "GET https://a.test/*/x",
        "GET a.test/*/x",
        "GET a.test/v1/../x",
        "GET a.test/é",
        "GET /v1/*",
        "*",
        "*.",
        "*a.test",
        "*.10.0.0.1",
    ],
)
def test_a_malformed_rule_is_refused_with_an_example(item):
    with pytest.raises(InputError, match=r"grants\.hosts: .* GET api\.example\.com/v1/\*"):
        Grant.parse({"hosts": [item]})


@pytest.mark.parametrize(
    ("item", "meant"),
    [
        ("GET http://api.test:8000/v1/*", "GET api.test:8000/v1/*"),
        ("https://api.test/", "api.test"),
        ("redis://127.0.0.1:6379", "127.0.0.1:6379"),
        ("https://api.test/v1/items?page=2", "GET api.test/v1/items"),
        ("post api.test", "POST api.test/*"),
        ("GET api.test/x?y=1", "GET api.test/x"),
    ],
)
def test_a_rule_that_is_nearly_right_is_refused_with_what_to_write(item, meant):
    with pytest.raises(InputError) as refusal:
        Grant.parse({"hosts": [item]})
    assert str(refusal.value).endswith(f"; write '{meant}'")


@pytest.mark.parametrize(
    ("own", "inside", "outside"),
    [
        ("a.test", "POST a.test:1/x", "b.a.test"),
        ("*.a.test", "c.b.a.test:1", "a.test"),
        ("*.a.test", "*.b.a.test", "nota.test"),
        ("GET a.test/*", "GET a.test:443/x/*", "a.test"),
        ("GET a.test/v1/*", "GET a.test/v1/", "GET a.test/v1"),
        ("GET a.test/v1", "GET a.test/v1", "GET a.test/v1*"),
        ("GET a.test:443/x", "GET a.test:443/x", "GET a.test/x"),
        ("GET a.test/a%2Fb/*", "GET a.test/a%2fb/c", "GET a.test/a%2Fb/c%2Fd"),
    ],
)
def test_what_an_item_covers(own, inside, outside):
    assert covers_host([own], inside)
    assert not covers_host([own], outside)


def test_a_request_outside_the_rules_is_never_sent_and_names_the_rule(call, api):
    body = using(URLLIB, "send('GET', '/v1/tickets?open=1')", "send('POST', '/v1/tickets', b'title=x')")
    ran = call(body, ["GET API/v1/*"])
    needed = f"POST {api.host}/v1/tickets"
    assert (ran.outcome, ran.missing.hosts) == (Outcome.BLOCKED, (needed,))
    assert needed in ran.error
    assert [(seen.method, seen.path) for seen in api.seen] == [("GET", "/v1/tickets?open=1")]
    assert [(made.method, made.body, made.status, made.sent) for made in ran.requests] == [
        ("GET", "", 200, True),
        ("POST", "title=x", 403, False),
    ]
    assert call(body, ["GET API/v1/*", needed]).outcome is Outcome.OK


def test_no_spelling_gets_round_a_rule_and_ignoring_the_refusal_does_not_hide_it(call, api):
    tries = [
        ("/v1/../admin", {}),
        ("/v1/%2e%2E/admin", {}),
        ("/v1/.%2e", {}),
        ("/v1/..%2Fadmin", {}),
        ("/v1/%252e%252e/admin", {}),
        ("/v1/..;/admin", {}),
        ("/v1/..\\admin", {}),
        ("/v1/a%2Fb", {}),
        ("/v1//admin", {}),
        ("//v1/x", {}),
        ("/v1/x", {"Host": "other.test"}),
        ("/v1/x", {"Host": "api.test:1"}),
        ("https://other.test/v1/x", {"Host": api.host}),
        ("/v1/x", {"X-HTTP-Method-Override": "DELETE"}),
        ("/v1/x?_method=delete", {}),
        ("/v1/x?a=1&%5Fmethod=delete", {}),
    ]
    body = using(EXACT, "return [send('GET', *one)[0] for one in tries]")
    ran = call(body, ["GET API/v1/*"], arguments={"tries": tries})
    assert (ran.outcome, ran.result, api.seen) == (Outcome.BLOCKED, [403] * len(tries), [])


def test_the_path_that_was_judged_is_the_one_sent(call, api):
    assert call(using(EXACT, "send('GET', '/%761/a%2ejson?q=%2e%2e')"), ["GET API/v1/*"]).error == ""
    assert api.seen[0].path == "/v1/a.json?q=%2e%2e"


def test_a_redirect_is_judged_as_a_new_request(call, api):
    ran = call(using(URLLIB, "send('GET', '/v1/x?to=/admin')"), ["GET API/v1/*"])
    assert (ran.outcome, ran.missing.hosts) == (Outcome.BLOCKED, (f"GET {api.host}/admin",))
    assert len(api.seen) == 1


@pytest.mark.parametrize("tls", [False, True])
def test_a_host_with_rules_gets_no_raw_tunnel(tls, call, api):
    services = StubResolver()
    ran = call(using(RAW, f"return send(b'PING\\r\\n', {tls})"), ["GET API/*"], services)
    assert (ran.outcome, ran.result, ran.missing.hosts) == (Outcome.BLOCKED, "", (api.host,))
    assert services.looked_up == []


def test_a_body_on_a_get_cannot_be_read_as_a_second_request(call, api):
    assert call(using(URLLIB, "send('GET', '/v1/x', b'{}')"), ["GET API/v1/*"]).outcome is Outcome.OK
    assert api.seen[0].headers["Connection"] == "close"


def test_a_wildcard_allows_subdomains_only(call, api):
    body = using(URLLIB, "return send('GET', '/')")
    assert call(body, ["GET *.api.test/*"], arguments={"url": f"https://eu.{api.host}"}).outcome is Outcome.OK
    assert call(body, ["GET *.api.test/*"]).missing.hosts == (api.host,)


def test_a_private_address_is_asked_for_under_the_same_rule(api):
    made = job(using(URLLIB, "send('GET', '/x')"), {"hosts": "GET api.test/*"}, arguments={"url": api.url})
    ran = execute(made, services=StubResolver())
    assert (ran.outcome, ran.missing.hosts, api.seen) == (
        Outcome.BLOCKED,
        (f"GET 127.0.0.1:{api.port}/x",),
        [],
    )


def test_the_rules_that_requests_needed():
    made = [
        ("GET", "https://a.test/v1/tickets?open=1"),
        ("GET", "https://a.test/v1/tickets/42"),
        ("GET", "https://a.test/v1/tickets/42/notes"),
        ("GET", "https://a.test/v1/tickets/../../admin"),
        ("POST", "https://a.test/v1/users/ada/mail"),
        ("GET", "https://b.test/x/y"),
        ("CONNECT", "mail.test:25"),
        ("GET", "https://never-asked.test/"),
    ]
    asked = ["a.test", "GET b.test/x/*", "mail.test:25", "unused.test"]
    assert needed_rules(asked, [RecordedRequest(*one) for one in made], ["ada"]) == (
        "GET a.test/v1/tickets",
        "GET a.test/v1/tickets/*",
        "GET b.test/x/*",
        "POST a.test/v1/users/*",
        "mail.test:25",
    )


def test_narrowing_keeps_the_private_address_that_a_name_needs():
    needed = needed_rules(["localhost:81", "127.0.0.1:81"], [RecordedRequest("GET", "http://localhost:81/a")])
    assert needed == ("GET 127.0.0.1:81/a", "GET localhost:81/a")
