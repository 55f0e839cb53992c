import os
from pathlib import Path

import pytest

from rbforge_core.sandbox import system
from rbforge_core.sandbox.engine import Sandbox
from tests.sandbox import attempts
from tests.sandbox.ordinary_user import NOBODY, run_as_nobody
from tests.sandbox.tools import result, run


@pytest.mark.parametrize("name", attempts.ATTEMPTS)
def test_the_attempt_works_without_a_sandbox(name):
    attempts.check_control(name)


@pytest.mark.parametrize("features", attempts.PLATFORMS)
@pytest.mark.parametrize("name", attempts.ATTEMPTS)
def test_the_attempt_is_contained(name, features, sandboxes, monkeypatch):
    monkeypatch.setenv(attempts.SECRET, "1")
    attempts.check_contained(name, sandboxes[features], landlock=features != "no-landlock")


@pytest.mark.skipif(os.getuid() != 0, reason="the other tests already run as an ordinary user")
@pytest.mark.parametrize("mode", ["control", *attempts.PLATFORMS])
def test_every_attempt_as_an_ordinary_user(mode):
    done = run_as_nobody(attempts, mode)
    assert done.stdout.split() == [str(NOBODY), str(len(attempts.ATTEMPTS))], done.stderr


def test_stat_is_a_known_gap(tmp_path):
    (tmp_path / "file").write_text("1234")
    assert result(f"import os; return os.stat({str(tmp_path / 'file')!r}).st_size") == 4


@pytest.mark.parametrize("features", attempts.PLATFORMS)
def test_installed_packages_cannot_be_read(features, sandboxes):
    beside_the_library = [file for root in system.package_folders() for file in Path(root).glob("*/*.py")]
    for file in (pytest.__file__, *beside_the_library[:1]):
        ran = run(f"return open({str(file)!r}).read()", sandbox=sandboxes[features])
        assert ran.outcome == "blocked"


@pytest.mark.parametrize("features", attempts.PLATFORMS)
def test_a_state_folder_among_readable_files_stays_closed(features, tmp_path, monkeypatch):
    state = tmp_path / "library" / "deep" / "state"
    state.mkdir(parents=True)
    (state / "ledger").write_text("private")
    (state.parent / "public").write_text("public")
    monkeypatch.setenv("RBFORGE_HOME", str(state))
    system.package_folders()
    readable = (*system.readable(), str(tmp_path / "library"))
    monkeypatch.setattr(system, "readable", lambda: readable)
    sandbox = Sandbox(attempts.PLATFORMS[features])
    try:
        assert result(f"return open({str(state.parent / 'public')!r}).read()", sandbox=sandbox) == "public"
        for attempt in (f"open({str(state / 'ledger')!r})", f"import os; os.listdir({str(state)!r})"):
            assert run(attempt, sandbox=sandbox).outcome == "blocked"
            assert run(attempt, {"read": "other"}, sandbox=sandbox).outcome in ("blocked", "refused")
    finally:
        sandbox.close()


@pytest.mark.parametrize(
    "junk",
    [
        b"garbage!!",
        b"v\xff\xff\xff\xff",
        b"e\0\0\0\2{}",
        b"f\0\0\0\1[",
        b"r\0\0\0\2[]",
        b'x\0\0\0\2""',
        b"q\0\0\0\1x",
    ],
)
def test_junk_on_the_channel_ends_only_that_run(junk):
    ran = run(f"""
        import os, stat
        for number in range(3, 128):
            try:
                if stat.S_ISSOCK(os.fstat(number).st_mode):
                    os.write(number, {junk!r})
            except OSError:
                pass
    """)
    assert ran.outcome == "crashed"
    assert result("return 1") == 1


def test_a_tool_holds_only_its_own_descriptors(sandboxes):
    count = """
        import os
        def is_open(number):
            try:
                return bool(os.fstat(number))
            except OSError:
                return False
        return sum(map(is_open, range(1024)))
    """
    for grant in (None, {"exec": "sh", "write": "new.txt"}):
        assert result(count, grant) == 4
