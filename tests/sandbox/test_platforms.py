import errno
import os
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from rbforge_core.base.errors import RefusedError
from rbforge_core.sandbox import Outcome, probe
from rbforge_core.sandbox._inside import bpf, seatbelt, seccomp, syscalls
from rbforge_core.sandbox._inside.wire import PlatformFeatures, Policy, ServerSetup
from rbforge_core.sandbox.engine import Sandbox
from tests.sandbox.tools import job, result, run

POLICIES = [
    Policy(0, 0, False),
    Policy(0, 0, False, hosts=True),
    Policy(0, 0, False, programs=("/bin/sh",)),
    Policy(0, 0, False, command=True, network=True),
]
ALLOWED, KILLED, DENIED = 0x7FFF0000, 0x80000000, 0x50000 | errno.EPERM


@pytest.fixture(
    params=[PlatformFeatures(kernel=False), PlatformFeatures(kernel=False, fork=False)], ids=["fork", "pipes"]
)
def powerless(request):
    sandbox = Sandbox(request.param)
    yield sandbox
    sandbox.close()


def test_the_probe_names_the_containment(sandboxes):
    assert (probe().backend, probe().summary, probe().contained) == ("landlock+seccomp", "fs net cpu", True)
    assert "ABI 1" in sandboxes["abi1"].probe().gaps[-1]
    lesser = sandboxes["no-landlock"]
    assert (lesser.probe().backend, lesser.probe().contained) == ("seccomp", True)
    assert run("pass", sandbox=lesser).containment == "seccomp"


def test_without_containment_nothing_runs_until_the_user_opts_in(powerless, workspace, monkeypatch):
    writes = f"open({str(workspace / 'mark')!r}, 'w').close(); print('done')"
    ran = run(writes, sandbox=powerless)
    assert (ran.outcome, os.listdir(workspace)) == (Outcome.REFUSED, [])
    assert "RBFORGE_UNCONTAINED=1" in ran.error
    assert not powerless.probe().contained
    with pytest.raises(RefusedError, match="cannot contain"):
        powerless.run_command(["true"], workspace=workspace, timeout=60)

    monkeypatch.setenv("RBFORGE_UNCONTAINED", "1")
    ran = run(writes, sandbox=powerless)
    assert (ran.containment, ran.stdout, os.listdir(workspace)) == ("uncontained", "done\n", ["mark"])
    assert not os.path.exists(result("import os; return os.getcwd()", sandbox=powerless))
    assert run("while True: pass", sandbox=powerless, timeout=0.05).outcome is Outcome.TIMEOUT
    assert len(result("return text", arguments={"text": "x" * 500_000}, sandbox=powerless)) == 500_000
    done = powerless.run_command(["echo", "hi"], workspace=workspace, timeout=60)
    assert (done.stdout, done.containment) == ("hi\n", "uncontained")


def test_the_opt_in_changes_nothing_where_containment_works(sandboxes, workspace, monkeypatch):
    monkeypatch.setenv("RBFORGE_UNCONTAINED", "1")
    lists = f"import os; os.listdir({str(workspace)!r})"
    assert run(lists).outcome is Outcome.BLOCKED
    lesser = sandboxes["no-landlock"]
    assert run(lists, sandbox=lesser).outcome is Outcome.BLOCKED
    assert lesser.execute(job(lists, {"read": "."}, workspace)).containment == "uncontained"


def test_the_package_imports_without_unix_modules():
    script = """
import os, subprocess, shutil, socket, sys, sysconfig, tempfile
sys.platform = "win32"
sys.modules.update(fcntl=None, resource=None, ctypes=None)
del os.fork, os.register_at_fork, os.uname, os.O_PATH, os.posix_spawn
from rbforge_core.sandbox import *
import rbforge_core.sandbox.piped
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def verdict(program, architecture, number, *arguments):
    """Run a filter as the kernel would."""
    data = struct.pack("IIQ6Q", number, architecture, 0, *(*arguments, *[0] * 6)[:6])
    steps, at, held = list(struct.iter_unpack("HBBI", program)), 0, 0
    while steps[at][0] != 0x06:
        code, if_true, if_false, value = steps[at]
        at += 1
        if code in (0x20, 0x54):
            held = struct.unpack_from("I", data, value)[0] if code == 0x20 else held & value
        elif code == 0x05:
            at += value
        else:
            at += if_true if (held == value if code == 0x15 else held >= value) else if_false
    return steps[at][3]


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.parametrize("policy", POLICIES)
def test_the_filter_for_each_processor(machine, policy, monkeypatch):
    architecture, numbers = syscalls.table(machine)
    monkeypatch.setattr(bpf, "NUMBERS", numbers)
    monkeypatch.setattr(bpf, "ARCHITECTURE", architecture)
    rules = seccomp.rules(policy, 1, supervised=True)
    program = bpf.assemble(rules)
    assert set(rules) <= set(syscalls.table("x86_64")[1])
    assert len(set(numbers.values())) == len(numbers)
    names = {number: name for name, number in numbers.items()}
    for number in (*range(600), 0x40000001, 0xFFFFFFFF):
        assert verdict(program, architecture, number) == verdict(rules.get(names.get(number), bpf.DENY), 0, 0)
    assert verdict(program, 0x40000003, numbers["read"]) == KILLED
    assert verdict(program, architecture, numbers["openat"], 0, 0, os.O_TRUNC | os.O_WRONLY) == ALLOWED
    assert verdict(program, architecture, numbers["openat"], 0, 0, os.O_TRUNC) == DENIED
    assert verdict(program, architecture, numbers["clone"], 0x10000000 | 0x10000) == DENIED


@pytest.mark.parametrize(("machine", "header"), [("x86_64", "unistd_64.h"), ("aarch64", "unistd.h")])
def test_the_call_numbers_agree_with_the_kernels_headers(machine, header):
    folder = "asm-generic" if machine == "aarch64" else "**/asm"
    if not (found := next(Path("/usr/include").glob(f"{folder}/{header}"), None)):
        pytest.skip("the kernel's headers are not installed")
    defined = dict(re.findall(r"(?m)^#define __NR(?:3264)?_(\w+)\s+(\d+)$", found.read_text()))
    known = {{"fstatat": "newfstatat"}.get(name, name): int(number) for name, number in defined.items()}
    numbers = syscalls.table(machine)[1]
    wanted = {name: known[name] for name in syscalls.table("x86_64")[1] if name in known}
    # Older headers lack the newest calls.
    assert wanted == {name: number for name, number in numbers.items() if number <= max(wanted.values())}


def test_the_seatbelt_profile_denies_by_default_and_keeps_paths_out_of_its_text():
    odd = '/work/a") (allow default) ("'
    setup = ServerSetup("/temp", ("/python",), ("/python/site-packages",), (), 0, True)
    policy = Policy(0, 0, False, read=(odd,), secret=("/state",))
    text, parameters = seatbelt.profile(setup, policy, "/temp/root/1")
    assert text.startswith("(version 1)\n(deny default)")
    assert text.count("(") == text.count(")")
    assert not any(word in text for word in ("allow default", "process-fork", "allow network", "/work"))
    order = list(parameters.values())
    assert order.index(odd) < order.index("/state") < order.index("/temp/root") < order.index("/temp/root/1")
    assert "process-fork" in seatbelt.profile(setup, POLICIES[2], "/temp/root/1")[0]


def test_the_seatbelt_profile_lets_a_tool_read_what_lies_inside_a_denied_folder():
    """Seatbelt prefers a rule that names the operation to a wildcard, wherever the two stand."""
    setup = ServerSetup("/temp", ("/python",), ("/python/site-packages",), (), 0, True)
    policy = Policy(0, 0, False, support=("/python/site-packages/requests",))
    text, parameters = seatbelt.profile(setup, policy, "/temp/root/1")
    rules = re.findall(r'\((allow|deny) [^(]*file-read-data[^(]*\(subpath \(param "(\w+)"', text)

    def last_verdict(path):
        return [verdict for verdict, name in rules if path.startswith(parameters[name] + "/")][-1]

    paths = [
        "/temp/root/1/a",
        "/temp/root/2/a",
        "/python/site-packages/requests/a",
        "/python/site-packages/a",
    ]
    assert list(map(last_verdict, paths)) == ["allow", "deny", "allow", "deny"]


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="needs a second file system")
def test_a_granted_folder_on_another_file_system_is_held_open_above_the_tools_own_descriptors():
    body = """
        import contextlib, os, resource
        held = []
        for number in range(1000):
            with contextlib.suppress(OSError):
                held += [number] * os.path.samestat(os.fstat(number), os.stat(folder))
        return [number >= resource.getrlimit(resource.RLIMIT_NOFILE)[1] for number in held]
    """
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        assert result(body, {"read": folder}, arguments={"folder": folder}) == [True]


def test_the_probe_says_when_the_seccomp_listener_is_taken():
    script = """
from rbforge_core.sandbox import probe
from rbforge_core.sandbox._inside import bpf, kernel
kernel.forbid_new_privileges()
listener = bpf.install(bpf.ALLOW, listen=True)
print(probe().contained, *probe().gaps)
"""
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said.startswith("True")
    assert "WSL's mirrored networking" in said
    assert not any("listener" in gap for gap in probe().gaps)
