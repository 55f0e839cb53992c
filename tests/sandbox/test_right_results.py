"""The sandbox neither cuts a user's file nor lets a refusal pass for a result."""

import pytest

from rbforge_core import sandbox
from rbforge_core.sandbox import Grant, Outcome
from tests.sandbox.tools import result, run

BIG = 3 << 20


@pytest.fixture
def small_scratch(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_SCRATCH", str(100 << 10))


@pytest.mark.parametrize(
    "body",
    [
        "data = open('big', 'rb').read(); open('big', 'wb').write(data + b'!')",
        "open('big', 'ab').write(b'!')",
        "import subprocess; subprocess.run('printf ! >> big', shell=True, check=True)",
    ],
)
def test_a_granted_file_larger_than_the_scratch_limit_is_written_whole(workspace, small_scratch, body):
    (workspace / "big").write_bytes(bytes(BIG))
    result(body, {"write": "big", "exec": "sh"}, workspace)
    assert (workspace / "big").read_bytes() == bytes(BIG) + b"!"


def test_a_command_writes_a_large_file_whole(workspace, small_scratch):
    done = sandbox.run_command(
        ["sh", "-c", f"head -c {BIG} /dev/zero > big"], workspace=workspace, timeout=60
    )
    assert (done.code, (workspace / "big").stat().st_size) == (0, BIG)


def test_scratch_is_still_limited_under_a_write_grant(workspace, small_scratch):
    body = f"import tempfile; open(tempfile.gettempdir() + '/big', 'wb').write(bytes({BIG}))"
    assert run(body, {"write": "out/"}, workspace).outcome is Outcome.LIMIT


@pytest.mark.parametrize(
    ("body", "key"),
    [
        ("import pathlib; return len(list(pathlib.Path('logs').rglob('*.log')))", "read"),
        ("import glob; return glob.glob('logs/*.log')", "read"),
        ("import shutil; shutil.rmtree('logs', ignore_errors=True); return 'gone'", "write"),
        ("import os; return os.system('ls logs')", "read"),
    ],
)
def test_a_swallowed_refusal_blocks_the_run_and_names_the_grant(workspace, body, key):
    (workspace / "logs").mkdir()
    (workspace / "logs/a.log").write_text("ERROR")
    (workspace / "other").mkdir()
    ran = run(body, {"read": "other", "exec": ["sh", "ls"]}, workspace)
    assert (ran.outcome, ran.result) == (Outcome.BLOCKED, None)
    assert ran.missing == Grant.of([(key, f"{workspace}/logs")])
    assert f"needs grant: {key} {workspace}/logs" in ran.error


@pytest.mark.parametrize("grant", [None, {"read": "data", "exec": "bash"}])
def test_routine_probes_and_looks_for_what_is_not_there_pass(workspace, grant):
    (workspace / "data").mkdir()
    body = """
        import contextlib, ctypes.util, email.utils, getpass, gettext, importlib.metadata, locale, logging
        import mimetypes, os, pathlib, platform, shutil, socket, ssl, subprocess, sysconfig, tempfile
        import traceback, uuid, warnings, zoneinfo
        probes = [
            platform.platform, platform.processor, platform.architecture, platform.libc_ver, uuid.getnode,
            lambda: ctypes.util.find_library("m"), mimetypes.init, lambda: gettext.gettext("a"),
            email.utils.make_msgid, getpass.getuser, locale.getlocale, os.cpu_count, tempfile.gettempdir,
            shutil.get_terminal_size, ssl.create_default_context, sysconfig.get_paths, traceback.format_stack,
            zoneinfo.available_timezones, lambda: warnings.warn("a"), lambda: __import__("numpy"),
            lambda: importlib.metadata.version("pip"), lambda: socket.gethostbyname(socket.gethostname()),
            lambda: open("no-such-settings.json"), lambda: subprocess.run(["no-such-program"]),
            lambda: os.remove("no-such-file"),
        ]
        for probe in probes:
            with contextlib.suppress(Exception):
                probe()
        if os.path.exists("data"):
            subprocess.run(["bash", "--login", "-c", ":"])
        return "whole"
    """
    assert result(body, grant, workspace) == "whole"
