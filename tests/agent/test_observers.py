import json
import os
import subprocess
from pathlib import Path

import pytest

from rbforge_core.agent import AutoCommit, DebugLog, Event, read_config
from rbforge_core.base.errors import RBForgeError
from tests.agent.driving import DONE, drive, shell, write
from tests.support import SAVED_FORMS

MEMORY = Path("memory.rbmem")
CONFIG = """[tools]
enabled = ["read_file", " exec "]
disabled = ["exec"]
[cli_defaults]
max_iterations = 4
model_name = "modèle"
debug_log = "logs/{goal_id}.jsonl"
auto_commit = true
"""


def configured(data):
    Path(".rx").mkdir()
    Path(".rx/config.toml").write_bytes(data)
    warnings = []
    return read_config(Path.cwd(), warnings.append), warnings


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_the_config_in_any_saved_form(form):
    config, warnings = configured(SAVED_FORMS[form](CONFIG))
    settings = config.settings
    assert (settings.tools, settings.max_iterations, settings.model) == (("read_file", "exec"), 4, "modèle")
    assert (config.auto_commit, config.tool_verbose, warnings) == (True, False, [])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"[tools", "invalid"),
        (b"tools = 3", "must be a table"),
        (b"[tools]\nenabled = [1]", "list of tool names"),
        (b"[cli_defaults]\nmax_iterations = 0", "1 or more"),
        (b"[cli_defaults]\nauto_commit = 'yes'", "true or false"),
        (b"# caf\xe9", "UTF-8"),
        (b"a = " + b"[" * 5000, "invalid"),
        (b"[cli_defaults]\nbase_url = 'x'\nallow_net = true\nuncontained = true", "ignored"),
    ],
    ids=range(8),
)
def test_a_bad_or_overreaching_config_warns_and_gives_the_defaults(data, words):
    config, warnings = configured(data)
    assert words in warnings[0] and config == read_config(Path("nowhere"), print)


def test_the_debug_log_holds_every_event_after_a_torn_line():
    Path("log.jsonl").write_text('{"torn')
    ran = drive([write("a", "é\ud800"), DONE], observers=[DebugLog("log.jsonl", MEMORY, "id")])
    assert [
        Event.from_dict(json.loads(line)) for line in Path("log.jsonl").read_text().splitlines()[1:]
    ] == ran.events


def test_a_row_over_the_line_limit_is_clipped(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_LOG_LINE", "20KB")
    drive([write("a", "é" * 9000), DONE], observers=[DebugLog("log.jsonl", MEMORY, "id")])
    lines = Path("log.jsonl").read_text().splitlines()
    assert max(map(len, lines)) < 20_480 and any(json.loads(line)["payload"].get("clipped") for line in lines)


def test_a_log_from_the_config_reaches_nothing_that_matters(tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "kept.log").touch()
    drive([DONE])
    before = MEMORY.read_bytes()
    os.symlink(outside, "out")
    os.symlink(MEMORY, "soft.jsonl")
    os.link(MEMORY, "hard.jsonl")
    os.link(outside / "kept.log", "kept.log")
    os.mkfifo("pipe.log")
    names = [f"{outside}/a.log", "../a.log", "out/a.log", "memory.rbmem", "soft.jsonl", "hard.jsonl"]
    names += ["kept.log", "pipe.log", ".git/hooks/pre-commit", ".probbit/a.log", "a\0.log"]
    logs = [DebugLog(name, MEMORY, "id", trusted=False) for name in names]
    ran = drive([DONE], observers=logs)
    for log in logs:
        with pytest.raises(RBForgeError, match="not written"):
            log(ran.events[0])
    assert ran.goal.reason == "done" and MEMORY.read_bytes() == before
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("kept.log", "")]


def git(*words):
    return subprocess.run(["git", *words], capture_output=True, text=True, check=True).stdout


@pytest.fixture
def repository(state_home, tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    (home / "ignore").write_text(".env\n")
    (home / "config").write_text(
        f"[user]\nname = Zoë Test\nemail = z@example.com\n[core]\nexcludesFile = {home}/ignore\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "config"))
    git("init", "-q")


def committing(script, logs=()):
    ran = drive([*script, DONE], observers=[AutoCommit(MEMORY, logs)])
    assert ran.goal.reason == "done"
    return ran


def test_each_change_is_committed_as_the_user_without_our_own_files(repository):
    Path(".env").write_text("secret")
    Path("run [1].jsonl").touch()
    Path(".gitignore").write_text("*.tmp\n")
    script = [write("-é $(x).txt"), ("list_dir", {}), write("a.tmp"), write("b")]
    ran = committing([*script, shell("rm b; git add -f memory.rbmem .probbit")], [Path("run [1].jsonl")])
    assert ran.warnings == []
    subjects = ["rbforge: update b", "rbforge: update b", "rbforge: update -é $(x).txt"]
    assert git("log", "--format=%s").splitlines() == subjects
    assert set(git("log", "--format=%an %ae %cn").splitlines()) == {"Zoë Test z@example.com Zoë Test"}
    assert git("ls-tree", "-rz", "--name-only", "HEAD").split("\0") == ["-é $(x).txt", ".gitignore", ""]
    assert git("diff", "HEAD") == ""


def test_nothing_that_the_agent_wrote_is_run(repository):
    trap = f"#!/bin/sh\ntouch {Path.cwd()}/RAN\ncat\n"
    hooks = ["pre-commit", "post-commit", "reference-transaction", "post-index-change", "prepare-commit-msg"]
    settings = ["core.fsmonitor", "filter.x.clean", "gpg.program", "core.pager", "diff.external"]
    plant = "; ".join(
        [
            "chmod +x trap",
            "git init -q inner; echo 1 > inner/f; git -C inner add f",
            "git -C inner -c user.name=a -c user.email=a@example.com commit -qm one; git add inner",
            "mkdir -p .git/hooks",
            *(f"cp trap .git/hooks/{hook}" for hook in hooks),
            *(f"git -C {where} config {key} $PWD/trap" for where in (".", "inner") for key in settings),
            "git config commit.gpgsign true; git config user.name Other",
            "echo '* filter=x' | tee .gitattributes > inner/.gitattributes; echo 2 > inner/f",
        ]
    )
    ran = committing([write("trap", trap), shell(plant), write("after")])
    assert ran.warnings == [] and not Path("RAN").exists()
    assert git("log", "--format=%an").splitlines() == ["Zoë Test"] * 3
    assert ".git/hooks/post-commit" in " ".join(ran.events[-1].payload["warnings"])
    subprocess.run(["git", "add", "."], capture_output=True, stdin=subprocess.DEVNULL)
    assert Path("RAN").exists(), "plain git does spring the trap"


def test_a_link_in_the_repository_leads_nowhere(repository, tmp_path_factory):
    target = tmp_path_factory.mktemp("outside") / "file"
    target.touch()
    ran = committing([write("a"), shell(f"ln -sf {target} .git/logs/HEAD; touch b")])
    assert target.read_text() == "" and "auto-commit failed" in ran.warnings[0]


def test_files_that_need_their_filter_are_left_out(repository):
    Path(".gitattributes").write_text("*.key filter=git-crypt\n")
    assert committing([write("a.key")]).warnings == []
    assert git("ls-files").split() == [".gitattributes"]


def test_without_a_repository_there_is_a_plain_reason():
    with pytest.raises(RBForgeError, match="not the top of a git repository"):
        AutoCommit(MEMORY)
