"""The subprocess client, against the bundled command and against programs that misbehave."""

from pathlib import Path

import pytest

from rbforge_core.rbmem import RbmemClient, RbmemError, process
from tests.rbmem.samples import memory


@pytest.fixture(autouse=True)
def _no_rbmem_on_path(monkeypatch):
    monkeypatch.setenv("PATH", ".:bin")


def test_the_bundled_command_serves_every_call_and_each_is_logged():
    path, client = memory(path="-m.rbmem").path, RbmemClient()
    assert client.bundled and client.version().startswith("rbmem 1.4.4")
    assert client.validate(path) == []
    assert client.doctor(path)["document"]["sections"] == len(client.graph(path)["nodes"]) == 3
    assert client.query(path, "pear", resolve=True, minified=True)["context"].endswith(
        "[pears] type=list - one\n"
    )
    with pytest.raises(RbmemError, match="No such file"):
        client.context("absent", "x")
    assert [call.exit_code for call in client.calls] == [0, 0, 0, 0, 0, 1]
    assert client.calls[0].argv == ("rbforge-rbmem", "--version") and "No such file" in client.calls[-1].error


@pytest.mark.parametrize("text", ["--help", "--", "- a b", "", "$(id) 'é'"])
def test_text_is_never_an_option(text):
    path, client = memory().path, RbmemClient()
    assert (
        client.query(path, text)["selector"]["value"]
        == client.context(path, text)["selector"]["value"]
        == text
    )


def test_text_that_no_command_line_can_carry():
    found = RbmemClient().query(memory().path, "apples\0\ud800" + "x" * 10**6)
    assert found["sections"][0]["path"] == "apples"


def test_files_in_the_workspace_choose_nothing(program, monkeypatch):
    program("print('rbmem 6.6.6')")
    for name in ("rbforge_core.py", "json.py", "sitecustomize.py"):
        Path(name).write_text("raise SystemExit(9)")
    monkeypatch.setenv("PYTHONPATH", ".")
    assert "bundled" in RbmemClient().version()


def test_the_argument_wins_over_the_variable_and_that_over_path(program, monkeypatch):
    monkeypatch.setenv("PATH", str(program("print('rbmem 1')").parent))
    assert (RbmemClient().version(), RbmemClient().bundled) == ("rbmem 1", False)
    monkeypatch.setenv("RBMEM_CLI", str(program("print('rbmem 2')", "second")))
    assert RbmemClient().version() == "rbmem 2"
    assert RbmemClient(program("print('rbmem 3')", "third")).version() == "rbmem 3"


def test_a_missing_program_is_not_replaced_by_the_bundled_one():
    client = RbmemClient("/no/such/rbmem")
    with pytest.raises(RbmemError, match=r"^rbmem CLI not found: /no/such/rbmem"):
        client.version()
    assert client.calls[0].exit_code is None


def test_a_program_that_hangs_is_stopped_with_its_children(program):
    with pytest.raises(RbmemError, match=r"no answer in 0\.3 s"):
        RbmemClient(program("os.fork(); time.sleep(900)"), timeout=0.3).version()


def test_a_program_that_never_stops_printing(program, monkeypatch):
    monkeypatch.setattr(process, "MOST_OUTPUT", 1000)
    with pytest.raises(RbmemError, match="printed more than"):
        RbmemClient(program("while True: print('y' * 999)")).version()


@pytest.mark.parametrize("output", [b"", b"\xff\x1b[2J", b"[]", b'{"document": 1}'])
def test_rubbish_is_named_as_such(output, program):
    client = RbmemClient(program(f"os.write(1, {output!r})"))
    for call in (client.version, lambda: client.validate("m"), lambda: client.doctor("m")):
        with pytest.raises(RbmemError, match="not rbmem's") as raised:
            call()
        assert "\x1b" not in str(raised.value)
