import os
import shutil
import sys
from pathlib import Path

import pytest

import rbforge_core
from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.sandbox import Grant, grant_cautions, resolve_grant


def resolve(workspace, **asked):
    return resolve_grant(Grant.parse(asked), workspace, workspace / "memory.rbmem")


def test_parsing_gives_one_spelling():
    grant = Grant.parse(
        {"read": "./", "exec": ["git", "git"], "hosts": ["API.test.:443", "::ffff:127.0.0.1"]}
    )
    assert grant.to_dict() == {"read": ["./"], "exec": ["git"], "hosts": ["127.0.0.1", "api.test:443"]}
    assert Grant.parse(grant.to_dict()) == grant
    assert str(Grant(read=("./",)) | Grant(exec=("git",))) == "exec git | read ./"
    assert not Grant.parse(None)
    assert str(Grant()) == "no grant"


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (["read"], "mapping"),
        ({"network": []}, "unknown key 'network'"),
        ({"read": 3}, "grants.read must be a list"),
        ({"read": [None]}, "must hold text"),
        ({"write": [""]}, "empty"),
        ({"write": ["a\0b"]}, "control character"),
        ({"exec": ["x"] * 201}, "more than 200"),
        ({"sections": ["a..b"]}, "dotted section path"),
        ({"hosts": ["https://a.test"]}, "is a URL; write 'a.test'"),
        *(
            ({"hosts": [host]}, "name or name:port")
            for host in (
                "a.*.test",
                "a.test:0",
                "a.test:70000",
                "127.1",
                "0x7f000001",
                "u@a",
            )
        ),
    ],
)
def test_a_bad_grant_names_the_key_and_the_cause(value, words):
    with pytest.raises(InputError, match=words):
        Grant.parse(value)


def test_covering(workspace):
    asked = Grant.parse(
        {"read": "src", "write": "out", "exec": "sh", "hosts": ["a.test", "b.test:443"], "sections": "notes"}
    )
    for grant in (asked, resolve_grant(asked, workspace, workspace / "memory.rbmem")):
        for key, inside, outside in [
            ("read", f"{workspace}/src/a.py", "src2"),
            ("read", "out/a", "src/../secret"),
            ("write", "out", "src"),
            ("exec", "/bin/sh", "true"),
            ("hosts", "A.test:8080", "sub.a.test:80"),
            ("hosts", "b.test:443", "b.test"),
            ("sections", "notes.today", "notes2"),
        ]:
            assert grant.covers(key, inside, workspace)
            assert not grant.covers(key, outside, workspace)


def test_resolving_gives_real_absolute_paths(workspace, tmp_path):
    (workspace / "link").symlink_to(tmp_path / "elsewhere")
    grant = resolve(workspace, read=["./", "link"], write=["out/", "out.d/"], exec="sh")
    assert grant.read == (f"{tmp_path}/elsewhere", str(workspace))
    assert grant.write == (f"{workspace}/out", f"{workspace}/out.d/")
    assert grant.exec == (os.path.realpath(shutil.which("sh")),)
    assert resolve_grant(grant, workspace, workspace / "memory.rbmem") == grant


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("write", ".", "covers the memory file"),
        ("write", "memory.rbmem", "covers the memory file"),
        ("write", ".memory.rbmem.lock", "lock"),
        ("write", os.path.dirname(os.__file__) + "/json", "Python interpreter"),
        ("write", os.path.realpath(sys.executable), "Python interpreter"),
        ("write", str(Path(rbforge_core.__file__).parent.parent), "own code"),
        ("read", "/", "covers the state folder"),
        ("read", "{state}", "covers the state folder"),
        ("write", "{state}/ledgers", "lies in the state folder"),
        ("read", "/proc", "other processes"),
        ("read", "/dev/mem", "devices"),
        ("sections", "tools", "under `tools`"),
        ("sections", "Tools.custom.x", "under `tools`"),
        ("read", "logs/*.log", "no patterns"),
        ("write", "$HOME/out", "or variables"),
        ("exec", "no-such-program", "no program"),
        ("exec", "./", "no program"),
    ],
)
def test_a_grant_that_would_undo_the_sandbox_is_refused(key, value, words, workspace, state_home):
    asked = {key: value.format(state=state_home)}
    with pytest.raises(RefusedError, match=words):
        resolve(workspace, **asked)
    assert words in grant_cautions(Grant.parse(asked), workspace, workspace / "memory.rbmem")[0]


def test_links_do_not_hide_the_memory_file_or_the_state_folder(workspace, state_home, tmp_path, monkeypatch):
    (workspace / "store").mkdir()
    (workspace / "store" / "real.rbmem").touch()
    (workspace / "memory.rbmem").symlink_to("store/real.rbmem")
    (workspace / "copy").hardlink_to(workspace / "store" / "real.rbmem")
    (workspace / "state").symlink_to(state_home)
    monkeypatch.setenv("TMPDIR", str(workspace / "store"))
    for asked in ({"write": "copy"}, {"write": "store/real.rbmem"}, {"read": "state"}, {"read": "store"}):
        with pytest.raises(RefusedError):
            resolve(workspace, **asked)


def test_cautions_say_what_the_words_of_a_grant_do_not(workspace):
    (workspace / ".env").touch()
    grant = Grant.parse({"read": ".", "write": ".git/hooks", "exec": "sh", "hosts": "127.0.0.1"})
    told = "\n".join(grant_cautions(grant, workspace, workspace / "memory.rbmem"))
    for words in ("memory file", "can change .git", "any code", "advisory", "every port", "private"):
        assert words in told
    assert ".env" not in told
    (workspace / "src").mkdir()
    assert grant_cautions(Grant(read=("src",)), workspace, workspace / "memory.rbmem") == []
