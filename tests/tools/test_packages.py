import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import RBForgeError
from rbforge_core.tools.checks.requirements import requirements_of
from rbforge_core.tools.packages.well_known import resembled
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.workspace import Workspace
from tests.support import rbforge
from tests.tools.making import MEMORY, edit_record, forged, proposal, record, run, states
from tests.tools.wheels import build_wheel, serving

pytestmark = pytest.mark.usefixtures("wheels")

KNOWN = "import tabulate; return tabulate.VERSION"
UNKNOWN = {"body": "import units; return units.VERSION", "packages": ["Acme_Units>=1"]}


def waiting(name="measure", body=KNOWN, **fields):
    return forged(name, body, status="review_queued", **fields)


def approve(result):
    return Workspace().review("test").approve(result["name"], result["digest"])


def trust(*names):
    return Workspace().packages().trust(names)


def environments():
    return sorted(Path(os.environ["RBFORGE_HOME"]).glob("packages/environments/*"))


def become_a_colleague(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("RBFORGE_HOME", str(tmp_path_factory.mktemp("colleague")))


def block(*dependencies):
    return f"# /// script\n# dependencies = {json.dumps(dependencies)}\n# ///\n"


@pytest.mark.parametrize(
    ("imports", "fields", "expected"),
    [
        ("import yaml, PIL.Image", {}, ["pillow", "pyyaml"]),
        ("import yaml", {"packages": ["PyYAML >= 6"]}, ["pyyaml>=6"]),
        ("import yaml", {"dependencies": ["yaml", "json", "log_parser", "the team's notes"]}, ["pyyaml"]),
        ("import bs4", {"dependencies": ["lxml", "tools.builtin.read"]}, ["beautifulsoup4", "lxml"]),
        ("import units", {"dependencies": ["acme-units", "tools.custom.other"]}, ["acme-units"]),
        ("import units", {"dependencies": ["units", "log_parser"]}, ["units"]),
        (block("acme-units[fast]<2") + "import units", {}, ["acme-units[fast]<2"]),
        ((block("acme-units") + "import units").replace("\n", "\r\n"), {}, ["acme-units"]),
        ("import requests", {"grants": {"hosts": ["example.com"]}}, ["requests"]),
        ("import units", {}, []),
        # Release 0.1.0 ran these, and they run as they did.
        ("import json", {"dependencies": ["pandas", "b"]}, []),
        ("try: import yaml\nexcept ImportError: yaml = None", {"dependencies": ["pyyaml"]}, []),
        (block("requests") + "import requests", {"category": "web_research"}, []),
    ],
)
def test_the_ways_to_name_a_package(imports, fields, expected):
    source = f"{imports}\ndef run(text): return 1\n"
    assert list(requirements_of(Proposal.from_fields(proposal(implementation=source, **fields)))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "-e ./project",
        "./project",
        "units @ https://example.com/units.whl",
        "git+https://example.com/units",
        "units-1.0-py3-none-any.whl",
        "units.tar.gz",
        "units --index-url=https://example.com",
        "units\n--no-binary=:all:",
        "units; os_name == 'posix'",
        "units===../x",
        "",
    ],
)
def test_only_a_name_with_extras_and_versions_is_accepted(text):
    in_block = {"implementation": f"{block(text)}def run(text): return 1\n"}
    for fields in ({"packages": [text]}, in_block):
        assert "is not a package" in forged(status="validation_failed", **fields)["error"]


def test_packages_and_limits_join_the_digest_only_when_they_are_given():
    def digest(**fields):
        return Proposal.from_fields(proposal(**fields)).digest

    assert (
        digest()
        == digest(packages=[], limits={})
        == "895567bd40626d865827c2308a74d174387ff58c5f31fc23f5b5b0bf83ac4f11"
    )
    assert len({digest(), digest(packages=["lxml"]), digest(limits={"seconds": 5})}) == 3
    assert digest(limits={"seconds": 5}) == digest(limits={"seconds": 5.0})


def test_a_well_known_package_is_tested_at_once_and_waits_for_trust():
    result = waiting()
    assert "tabulate" in result["message"]
    assert result["sandbox"]["returncode"] == 0
    assert run().outcome == "not_admitted"

    assert trust("Tabulate").admitted == ["measure"]
    assert run().result == "1.0"
    forged("second", KNOWN)
    forged("measure", f"{KNOWN} + '!'")
    assert len(environments()) == 1
    waiting("with_grant", grants={"read": ["data"]})


def test_trust_admits_nothing_that_waits_for_another_reason():
    waiting("asked", review_required=True)
    Workspace().review("test").reject(waiting("refused")["name"], "no")
    waiting("refused", f"{KNOWN} + '!'")
    assert trust("tabulate").admitted == []
    assert "active" not in states().values()


def test_untrusting_stops_what_was_admitted_through_it_in_every_workspace():
    approve(waiting("approved"))
    trust("tabulate")
    forged(body=KNOWN)
    forged(body=f"{KNOWN} + '!'")
    Path("other").mkdir()
    other = Workspace("other/memory.rbmem")
    assert other.forge(proposal(body=KNOWN))["status"] == "registered"
    committed = MEMORY.read_bytes()

    assert Workspace().packages().untrust(["tabulate"]) == (["measure"], ["approved"])
    assert states() == {"approved": "active", "measure": "queued"}
    assert "tabulate" in other.run("measure", {"text": ""}).error
    with pytest.raises(RBForgeError):
        Workspace().review("test").rollback("measure", 1)
    MEMORY.write_bytes(committed)
    assert run().outcome == "not_admitted"

    trust("tabulate")
    assert run().result == "1.0!"
    assert other.run("measure", {"text": ""}).ok


def test_an_unknown_name_reaches_no_index_before_a_person_says_so(wheels, monkeypatch, tmp_path_factory):
    with serving(wheels) as (_, asked):
        assert "packages=" in forged(body=UNKNOWN["body"], status="validation_failed")["error"]
        result = waiting(**UNKNOWN)

        def look_and_try():
            workspace = Workspace()
            assert workspace.evidence("measure").packages[0].size is None
            assert "packages trust acme-units" in workspace.trial("measure", {"text": ""}).error
            assert "not fetched" in workspace.rehearse("measure", {"text": ""}).error
            assert not run().ok

        look_and_try()
        assert asked == []
        approve(result)
        assert run().result == "1.0"

        asked.clear()
        become_a_colleague(monkeypatch, tmp_path_factory)
        look_and_try()
        assert asked == []


def test_trusting_an_unknown_package_tests_the_tools_that_waited():
    waiting(**UNKNOWN)
    waiting("faulty", **UNKNOWN | {"body": "import units; return units.missing"})
    outcome = trust("acme-units")
    assert outcome.admitted == ["measure"]
    assert "missing" in outcome.problems["faulty"]
    assert states() == {"faulty": "queued", "measure": "active"}
    assert record()["package_lock"]["requirements"] == ["acme-units>=1"]


def test_a_colleague_gets_the_locked_files(wheels, monkeypatch, tmp_path_factory):
    trust("tabulate")
    forged(body=KNOWN)
    assert str(wheels) not in MEMORY.read_text()
    assert "://" not in json.dumps(record()["package_lock"])
    build_wheel(wheels, "tabulate", "2.0")

    become_a_colleague(monkeypatch, tmp_path_factory)
    assert [item.name for item in Workspace().queue()] == ["measure"]
    trust("tabulate")
    assert run().result == "1.0"


def test_an_edited_lock_changes_nothing_here_and_fetches_nothing_more_elsewhere(
    wheels, monkeypatch, tmp_path_factory
):
    approve(waiting("other", **UNKNOWN))
    trust("tabulate")
    forged(body=KNOWN)
    lock = record()["package_lock"]
    edit_record(
        package_lock=lock | {"packages": lock["packages"] + record("other")["package_lock"]["packages"]}
    )
    assert run().ok
    assert len(Workspace().version("measure").proposal.lock.pins) == 2

    become_a_colleague(monkeypatch, tmp_path_factory)
    with serving(wheels) as (_, asked):
        trust("tabulate")
        assert run().ok
    assert asked
    assert not [path for path in asked if "acme" in path]


@pytest.mark.parametrize(
    "change",
    [{"url": "https://example.com/a.whl"}, {"version": "1.0 --index-url=x"}, {"name": "./x"}, {"sha256": []}],
)
def test_a_lock_holds_nothing_but_names_versions_and_hashes(change, monkeypatch, tmp_path_factory):
    forged()
    pin = {"name": "tabulate", "version": "1.0", "sha256": ["0" * 64]} | change
    lock = {"schema": "rbforge.package_lock.v1", "requirements": ["tabulate"], "packages": [pin]}
    edit_record(package_lock=lock)
    become_a_colleague(monkeypatch, tmp_path_factory)
    assert "may hold only package names" in run().error


def test_a_file_with_another_hash_is_refused(wheels, monkeypatch, tmp_path_factory):
    result = waiting()
    build_wheel(wheels, "tabulate", needs=["cell-width"], files={"extra.py": "changed = True"})
    become_a_colleague(monkeypatch, tmp_path_factory)
    with pytest.raises(RBForgeError, match="does not have the hash"):
        approve(result)
    assert environments() == []
    assert states() == {"measure": "queued"}


def test_each_failure_to_lock_names_its_cause(wheels, monkeypatch):
    def error(module):
        return forged(body=f"import {module}; return 1", status="sandbox_failed")["error"]

    build_wheel(wheels, "lxml", tag="cp27-cp27m-win32")
    (wheels / "toml-1.0.tar.gz").write_text("a source archive")
    assert "no wheel for this platform" in error("lxml")
    assert "no wheel for this platform" in error("toml")
    assert "no such package" in error("numpy")
    with serving(wheels) as (address, _):
        pass
    for name in ("UV_OFFLINE", "PIP_NO_INDEX"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("UV_DEFAULT_INDEX", address)
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    assert "cannot be reached" in (message := error("numpy"))
    assert address not in message
    assert environments() == []


def test_a_killed_install_leaves_no_environment_and_two_can_run_at_once(wheels, state_home):
    waiting()
    shutil.rmtree(state_home / "packages")
    downloading, released = threading.Event(), threading.Event()
    command = ["run", "measure", "--trial", "--args", '{"text": ""}']
    with serving(wheels, before_download=lambda: (downloading.set(), released.wait(30))):
        with subprocess.Popen(
            [sys.executable, "-m", "rbforge_tui", *command], start_new_session=True
        ) as first:
            assert downloading.wait(30)
            os.killpg(first.pid, signal.SIGKILL)
        assert environments() == []
        released.set()
        with ThreadPoolExecutor() as pool:
            ended = list(pool.map(lambda _: rbforge(*command), range(2)))
    assert [one.returncode for one in ended] == [0, 0], ended
    assert len(environments()) == 1
    assert list((state_home / "packages/work").iterdir()) == []


def test_no_file_in_the_workspace_chooses_an_index(wheels, tmp_path, monkeypatch):
    planted = tmp_path / "planted"
    planted.mkdir()
    build_wheel(planted, "tabulate", "9.0")
    setting = f'find-links = ["{planted}"]\n'
    Path("uv.toml").write_text(setting)
    Path("pyproject.toml").write_text(f'[tool.uv]\n{setting}[tool.uv.workspace]\nmembers = ["**"]\n')
    monkeypatch.setenv("RBFORGE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("PIP_FIND_LINKS", f"{wheels} planted")
    source = f"# /// script\n# [tool.uv]\n# {setting}# ///\ndef run(text):\n    {KNOWN}\n"
    approve(waiting(implementation=source))
    assert run().result == "1.0"


def test_a_tool_reads_its_environment_and_nothing_else_of_the_state_folder(wheels, state_home):
    build_wheel(wheels, "tabulate", files={"start.pth": "import os; os.environ['STARTED'] = '1'\n"})
    body = "import os, tabulate; return [open(p, m).name for p, m in eval(text)] + [os.getenv('STARTED')]"
    approve(waiting(body=body, category="shell", expected_args={"text": "[]"}))
    module = environments()[0] / "tabulate/__init__.py"
    assert run(text=repr([(str(module), "r")])).result == [str(module), None]
    assert list(module.parent.glob("__pycache__/*.pyc"))
    receipt = next(state_home.glob("packages/locks/*"))
    for path, mode in ((module, "a"), (module.with_name("new.py"), "w"), (receipt, "r")):
        assert run(text=repr([(str(path), mode)])).outcome == "blocked"
    assert "tabulate" not in sys.modules


def test_review_shows_each_package_and_a_week_old_release_is_preferred(wheels):
    build_wheel(wheels, "tabulate", "1.1")
    days = {"tabulate-1.0": 30, "tabulate-1.1": 1, "cell_width-2.0": 400}
    uploaded = {
        f"{stem}-py3-none-any.whl": timestamp(datetime.now(UTC) - timedelta(count, 60))
        for stem, count in days.items()
    }
    with serving(wheels, uploaded):
        approve(waiting())
        named, brought = map(str, Workspace().evidence("measure").packages)
        assert named.startswith("NEW tabulate 1.0: not trusted; ")
        assert named.endswith(" bytes; 30d old; brings cell-width")
        assert brought.startswith("NEW cell-width 2.0: ")
    waiting(packages=["acme-units"])
    build_wheel(wheels, "tabulate", "1.1", needs=["cell-width"])
    trust("acme-units")
    shown = {one.name: (one.new, one.uploaded) for one in Workspace().evidence("measure").packages}
    assert shown == {"acme-units": (True, None), "tabulate": (True, None), "cell-width": (False, None)}


@pytest.mark.parametrize(
    ("name", "meant"),
    [("reqeusts", "requests"), ("python-numpy", "numpy"), ("yaml", "pyyaml"), ("pandas", ""), ("pint", "")],
)
def test_a_name_close_to_a_well_known_one(name, meant):
    assert resembled(name) == meant


def test_the_commands():
    result = waiting(**UNKNOWN | {"packages": ["acme-units"]})
    waiting("mistyped", "return 1", packages=["reqeusts"])
    assert "CLOSE TO requests" in rbforge("review", "show", "mistyped").stdout

    approved = rbforge("review", "approve", "measure", "--digest", result["digest"], "--trust-packages")
    assert "Locking acme-units...\nInstalling acme-units...\n" in approved.stderr
    listed = json.loads(rbforge("packages", "list", "--format", "json").stdout)
    assert [(one["name"], one["trusted"], one["versions"], one["tools"]) for one in listed] == [
        ("acme-units", True, ["1.0"], ["measure"]),
        ("reqeusts", False, [], ["mistyped"]),
    ]
    assert rbforge("packages", "trust", "./project").returncode == 2
    assert "review revoke measure" in rbforge("packages", "untrust", "acme-units").stdout


def test_prune_keeps_what_any_workspace_uses():
    approve(waiting())
    approve(waiting("gone", **UNKNOWN))
    Workspace().review("test").remove("gone")
    assert len(environments()) == 2
    assert Workspace("elsewhere.rbmem").packages().prune().environments == 1
    assert len(environments()) == 1
    assert run().ok


def test_a_wheel_may_ship_a_stray_egg_info(wheels):
    build_wheel(wheels, "acme-units", module="units", files={"old.egg-info/top_level.txt": "units"})
    approve(waiting(**UNKNOWN))
    assert run("measure").result == "1.0"
