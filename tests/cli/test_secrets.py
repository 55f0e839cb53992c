"""Setting a secret, reviewing a tool that uses it, and running that tool."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from rbforge_core.sandbox import secret_store
from rbforge_tui.cli.root import rbforge as root
from tests.sandbox.web import serving, write_certificate
from tests.support import SAVED_FORMS
from tests.tools.making import proposal

VALUE = "made-up-4f9a1c77e0"
TICKETS = """
import os
from urllib.request import Request, urlopen

def run(text):
    headers = {"Authorization": "Bearer " + os.environ["TOKEN"]}
    request = Request("https://HOST/v1/tickets?echo", text.encode() or None, headers)
    return {"said": urlopen(request, timeout=30).read().decode()}
"""


def cli(*args, code=0, stdin=None):
    result = CliRunner().invoke(root, args, input=stdin, catch_exceptions=False)
    assert result.exit_code == code, result.output
    assert VALUE not in result.output
    return result.output


def report(*args):
    return json.loads(CliRunner().invoke(root, [*args, "--format", "json"], catch_exceptions=False).stdout)


@pytest.fixture
def api(tmp_path_factory, monkeypatch):
    certificate = write_certificate(tmp_path_factory.mktemp("tls") / "api.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("no_proxy", "*")
    with serving(certificate) as server:
        yield server


def test_a_tool_is_narrowed_to_get_and_the_value_stays_in_the_store(api, state_home, tmp_path):
    host = f"127.0.0.1:{api.port}"
    fields = proposal(
        "tickets",
        implementation=TICKETS.replace("HOST", host),
        category="web_research",
        grants={"hosts": [f"GET {host}/v1/*", f"POST {host}/v1/tickets"], "secrets": ["TOKEN"]},
    )
    Path("tool.json").write_text(json.dumps(fields))
    assert cli("forge", "tool.json").startswith("review_queued")
    assert f"rbforge secrets set TOKEN --host {host}" in cli("review", "show", "tickets")
    cli("secrets", "set", "TOKEN", "--host", host, stdin=f"{VALUE}\n")
    shown = cli("review", "show", "tickets")
    assert f"TOKEN goes to {host}" in shown
    assert "NOT ASKED" not in shown

    (kept_back,) = report("run", "tickets", "--rehearse", "--args", '{"text": "new"}')["requests"]
    assert (kept_back["method"], kept_back["body"], kept_back["sent"], api.seen) == ("POST", "new", False, [])

    digest = report("review", "show", "tickets")["digest"]
    cli("review", "approve", "tickets", "--digest", digest, "--host", f"GET {host}/v1/*", "--secret", "TOKEN")
    assert "placeholder" in cli("run", "tickets", "--args", '{"text": ""}')
    blocked = report("run", "tickets", "--args", '{"text": "new"}')
    assert (blocked["outcome"], blocked["missing_grant"]) == (
        "blocked",
        {"hosts": [f"POST {host}/v1/tickets"]},
    )
    assert [(seen.method, seen.headers["Authorization"]) for seen in api.seen] == [("GET", f"Bearer {VALUE}")]

    assert report("secrets", "list") == [
        {"name": "TOKEN", "hosts": [host], "variable": "", "tools": ["tickets"]}
    ]
    files = [file for folder in (state_home, tmp_path) for file in folder.rglob("*") if file.is_file()]
    (store,) = [file for file in files if VALUE.encode() in file.read_bytes()]
    assert (store, store.stat().st_mode & 0o777) == (state_home / "secrets.json", 0o600)

    cli("secrets", "remove", "TOKEN")
    assert VALUE not in store.read_text()
    assert "TOKEN is not set" in cli("run", "tickets", "--args", '{"text": ""}', code=1)


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_value_is_the_same_however_it_was_saved(form):
    cli("secrets", "set", "TOKEN", "--host", "api.test", stdin=SAVED_FORMS[form](f"{VALUE}\n"))
    assert secret_store.load()["TOKEN"].read() == VALUE


@pytest.mark.parametrize(
    ("args", "stdin", "words"),
    [
        (["TOKEN", "--host", "api.test"], "\n", "empty"),
        (["TOKEN", "--host", "api.test"], f"{VALUE}\nmore", "line break"),
        (["TOKEN", "--host", "api.test"], "x" * 100_000, "longer than 8192"),
        (["TOKEN", "--host", "api.test"], " 12345\n", "shorter than 6 characters"),
        (["TOKEN", "--host", "https://api.test"], VALUE, "needs a host"),
        (["TOKEN", VALUE, "--host", "api.test"], "", "standard input"),
        ([f"TOKEN={VALUE}", "--host", "api.test"], "", "environment variable"),
        (["TOKEN", "--host", "api.test", "--from-env", VALUE], "", "not its value"),
        (["HTTPS_PROXY", "--host", "api.test"], VALUE, "sandbox needs"),
    ],
    ids=range(9),
)
def test_bad_input_is_refused_without_quoting_it(args, stdin, words):
    assert words in cli("secrets", "set", *args, stdin=stdin, code=2)
    assert report("secrets", "list") == []


def test_a_damaged_store_is_named_and_left_alone(state_home):
    store = state_home / "secrets.json"
    store.write_text(text := f'{{"version": 1, "secrets": [{{"value": "{VALUE}"')
    assert "secrets.json is damaged" in cli(
        "secrets", "set", "OTHER", "--host", "api.test", stdin=VALUE, code=1
    )
    assert store.read_text() == text


def test_listing_names_the_variable_and_makes_no_memory_file(tmp_path):
    cli("secrets", "set", "TOKEN", "--host", "*.api.test:443", "--from-env", "CI_TOKEN")
    assert cli("secrets", "list").splitlines()[1].split() == ["TOKEN", "*.api.test:443", "$CI_TOKEN"]
    assert "no secret called OTHER" in cli("secrets", "remove", "OTHER", code=1)
    assert list(tmp_path.iterdir()) == []
