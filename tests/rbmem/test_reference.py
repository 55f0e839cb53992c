"""Agreement with files and transcripts that the real `rbmem` produced."""

import json
import re
from pathlib import Path

import pytest

from rbforge_core.rbmem import RbmemClient, RbmemError, Snapshot, hermes_doctor, preview
from rbforge_core.rbmem.health import CLI_VERSION
from tests.rbmem.samples import memory, put
from tests.support import shared

REPORTED = (
    *("types", "types_v04", "human", "compact", "tricky", "lossy", "end_marker", "hierarchy"),
    *("graph_source", "conflict", "encrypted", "howto_store"),
)
UPSTREAM = ("sample", "from_md", "my-agent-memory", "sat-planning", "rbmem_tools_schema")


def recorded(name):
    return json.loads(shared(f"data/rbmem/{name}.json").read_bytes())


def steps(version):
    return next(
        run["steps"] for run in recorded("cli_transcripts")["runs"] if run["rbmem_version"] == version
    )


@pytest.mark.parametrize("name", REPORTED)
def test_sections_and_warnings_are_those_reported(name, rbmem):
    path, expected = shared(f"data/rbmem/{name}.rbmem"), recorded(name)
    assert rbmem("validate", path)[1].splitlines() == expected["validate"]
    for key, flags in (("sections", []), ("resolved", ["--resolve"])):
        if key in expected:
            found = json.loads(rbmem("hermes", "load", path, *flags)[1])["sections"]
            assert [{field: item[field] for field in expected[key][0]} for item in found] == expected[key]


def test_views_are_those_recorded(rbmem):
    path = shared("data/rbmem/types.rbmem")
    assert rbmem("read", path)[1] == path.read_text()
    assert rbmem("read", path, "--compact")[1] == shared("data/rbmem/compact.rbmem").read_text()
    assert rbmem("read", path, "--minified")[1] == shared("data/rbmem/minified.txt").read_text()


def test_diagnostics_and_preview_are_those_recorded():
    snapshot = Snapshot.parse(shared("data/rbmem/howto_store.rbmem").read_bytes())
    expected = recorded("rbforge_results")["forge review_queued"]
    report = hermes_doctor(snapshot, "howto_store.rbmem", stale_days=10**6)
    report["health"]["stale_days"] = 30
    for key in ("schema", "document", "health", "hermes_load"):
        assert report[key] == expected["rbmem_diagnostics"][key]
    # Further on is a success rate that changed after the preview was recorded.
    assert (
        preview(snapshot, "tools.custom.shell_echo_probe", 1100) == expected["rbmem_context_preview"][:1100]
    )


@pytest.mark.parametrize(
    "name", [*(name for name in REPORTED if name != "end_marker"), *(f"upstream/{name}" for name in UPSTREAM)]
)
def test_a_write_keeps_every_other_section(name):
    file = memory(shared(f"data/rbmem/{name}.rbmem").read_bytes())
    before = file.read()
    put(file, "m.new")
    after = Snapshot.parse(file.path.read_bytes())
    assert before.paths() and after.damage is None and "m.new" in after
    assert all(after.raw(path) == before.raw(path) for path in before.paths())


def test_the_bundled_command_replays_the_transcript(rbmem, program, monkeypatch):
    monkeypatch.setenv("PATH", str(program("print('rbmem 1.4.4')").parent))

    def timeless(text):
        return re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+", "TIME", text.replace(CLI_VERSION, "rbmem 1.4.4"))

    for step in steps("1.4.4"):
        argv = step["argv"][1:]
        if argv[0] == "create" and Path(argv[1]).exists():
            # The real command wipes the store here. Ours refuses until it has been deleted.
            assert rbmem(*argv)[0] == 1
            Path(argv[1]).unlink()
        code, output, errors = rbmem(*argv)
        # Our other departures: `read FILE SECTION` works, and a query that matches nothing finds nothing.
        if argv == ["read", "m.rbmem", "tools.registry"]:
            assert (code, output) == (0, '{"tools": []}\n')
        elif "zebra" in argv:
            assert (code, output) == (0, '@ v=1.4.0 purpose="demo"\n')
        else:
            assert (code, timeless(output)) == (step["exit_code"], timeless(step["stdout"])), argv
        if code == 1:
            assert errors.startswith(step["stderr"].splitlines()[0]), argv


@pytest.mark.parametrize("version", ["1.4.4", "0.4.0"])
def test_the_client_understands_the_transcripts(version, program):
    def answering(start, *, last=False):
        matching = [step for step in steps(version) if " ".join(step["argv"][1:]).startswith(start)]
        step = matching[-1 if last else 0]
        source = f"print({step['stdout']!r}, end='')\nsys.stderr.write({step['stderr']!r})\n"
        return RbmemClient(program(f"{source}sys.exit({step['exit_code']})"))

    assert answering("--version").version() == f"rbmem {version}"
    assert answering("validate").validate("m") == ["document contains no sections"]
    assert "'broken'" in answering("validate", last=True).validate("m")[0]
    assert answering("hermes doctor", last=True).doctor("m")["hermes_load"]["status"] == "ok"
    assert answering("query").query("m", "x")["sections"][0]["path"] == "tools.registry"
    assert answering("context").context("m", "x")["sections"][0]["path"] == "crew"
    assert answering("graph").graph("m")["edges"][0]["type"] == "contains"
    with pytest.raises(RbmemError, match="exit 1: I/O error"):
        answering("read absent").validate("absent")
