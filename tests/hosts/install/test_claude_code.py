import json
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from rbforge_core.base.errors import RefusedError
from rbforge_core.base.files import read_text
from rbforge_core.hosts.install import plan_claude_code
from tests.hosts.install.running import files, install, write
from tests.support import SAVED_FORMS

SETTINGS, SERVERS = Path(".claude/settings.json"), Path(".mcp.json")
THEIRS = {
    "model": "café",
    "hooks": {
        "UserPromptSubmit": [{"hooks": [{"type": "command", "command": "date"}]}],
        "PostToolUse": [
            {"matcher": "*", "hooks": [{"command": "rbforge hook claude-code"}, {"command": "lint"}]},
        ],
    },
    "permissions": {"deny": ["Bash(rbforge review:*)", "Read(.env)"]},
    "enabledMcpjsonServers": [],
}
THEIR_SERVERS = {"mcpServers": {"rbforge": {"type": "http", "url": "x"}, "other": {"command": "y"}}}


def load(path):
    return json.loads(read_text(path))


def hook_command():
    return load(SETTINGS)["hooks"]["PostToolBatch"][0]["hooks"][0]["command"]


def test_a_new_project_is_set_up_once_and_left_as_it_was_found(tmp_path):
    shown = install("claude-code", "--dry-run")
    assert "would create" in shown.stdout and not shown.stderr and not list(tmp_path.iterdir())
    assert "Restart Claude Code" in install("claude-code").stderr
    events = ["PreToolUse", "UserPromptSubmit", "PostToolBatch", "PostToolUseFailure"]
    assert list(load(SETTINGS)["hooks"]) == events
    assert load(SERVERS)["mcpServers"]["rbforge"]["args"] == [
        "mcp",
        "--memory",
        str(tmp_path / "memory.rbmem"),
    ]
    installed = files(backups=True)
    assert json.loads(install("claude-code", "--format", "json").stdout)["changed"] is False
    install("claude-code", "--uninstall", "--dry-run")
    assert files(backups=True) == installed
    install("claude-code", "--uninstall")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_the_users_settings_keep_their_form_and_come_back_exactly(form):
    SETTINGS.parent.mkdir()
    SETTINGS.write_bytes(original := SAVED_FORMS[form](json.dumps(THEIRS, indent=4, ensure_ascii=False)))
    SETTINGS.chmod(0o640)
    install("claude-code")
    data, settings = SETTINGS.read_bytes(), load(SETTINGS)
    assert data[:24] == original[:24] and data.rpartition(b"}")[2] == original.rpartition(b"}")[2]
    assert list(settings)[:4] == list(THEIRS) and settings["model"] == "café"
    assert settings["hooks"]["PostToolUse"] == [{"matcher": "*", "hooks": [{"command": "lint"}]}]
    assert settings["permissions"]["deny"].count("Bash(rbforge review:*)") == 1
    assert SETTINGS.stat().st_mode & 0o777 == 0o640
    assert Path(f"{SETTINGS}.rbforge.bak").read_bytes() == original
    for _ in range(2):
        install("claude-code", "--uninstall")
        assert files() == {str(SETTINGS): original}


def test_uninstall_keeps_later_edits_and_puts_back_what_was_displaced():
    theirs = THEIRS | {"hooks": {"Stop": []}, "env": {"RBFORGE_HOME": "/theirs"}}
    write(SETTINGS, json.dumps(theirs, indent=2))
    write(SERVERS, json.dumps(THEIR_SERVERS))
    install("claude-code")
    assert "url" not in load(SERVERS)["mcpServers"]["rbforge"]
    for path in (SETTINGS, SERVERS):
        write(path, json.dumps(load(path) | {"later": 1}, indent=2))
    install("claude-code", "--uninstall")
    assert (load(SETTINGS), load(SERVERS)) == (theirs | {"later": 1}, THEIR_SERVERS | {"later": 1})


def test_uninstall_works_on_another_machine(monkeypatch, tmp_path_factory):
    write(SETTINGS, original := '{\n  "model": "x"\n}\n')
    install("claude-code")
    monkeypatch.setenv("RBFORGE_HOME", str(tmp_path_factory.mktemp("other")))
    install("claude-code", "--uninstall")
    assert (SETTINGS.read_text(), load(SERVERS)) == (original, {})


@pytest.mark.parametrize("has_script", [True, False])
def test_the_hook_runs_without_a_path_from_a_folder_with_spaces(has_script, monkeypatch, tmp_path):
    install("claude-code")
    write(SETTINGS, SETTINGS.read_text().replace(hook_command(), f"PROBBIT_AGENT='my bot' {hook_command()}"))
    (moved := tmp_path / "it's moved").mkdir()
    if has_script:
        (moved / "rbforge").symlink_to(Path(sys.executable).with_name("rbforge"))
    monkeypatch.setattr("sysconfig.get_path", lambda _name: str(moved))
    write("json.py", "raise SystemExit('the project stood in for a module')")
    install("claude-code")
    assert len(load(SETTINGS)["hooks"]["PostToolBatch"]) == 1 and ("moved" in hook_command()) == has_script
    sent = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "s"})
    done = subprocess.run(
        hook_command(), shell=True, input=sent, env={"PATH": ""}, capture_output=True, text=True
    )
    assert "stance" in done.stdout and load(".probbit/s.labels.json")["agent"] == "my bot"
    install("claude-code", "--uninstall")
    assert not SETTINGS.exists()


def test_the_rules_cover_what_decides_and_not_what_reads():
    install("claude-code")
    patterns = [rule[5:-1] for rule in load(SETTINGS)["permissions"]["deny"]]
    for command, denied in {
        "'/a b/rbforge' review approve x": True,
        "python -m rbforge_tui tools rollback x": True,
        "rbforge doctor memory.rbmem --adopt=old": True,
        "rbforge strand control s.strand resume": True,
        "rbforge tools show review_notes": False,
        "rbforge doctor": False,
    }.items():
        assert any(fnmatchcase(command, pattern) for pattern in patterns) == denied, command


def test_a_comment_is_kept_and_warned_of():
    write(SETTINGS, '{\n  // mine\n  "model": "x"\n}\n')
    assert "line 2: this comment is kept" in install("claude-code").stderr
    assert "// mine" in SETTINGS.read_text()


def test_settings_that_keep_the_hook_or_the_server_off_are_pointed_out():
    write(".claude/settings.local.json", "{oops")
    assert "warning" not in install("claude-code").stderr
    write(SETTINGS, '{"disableAllHooks": true}')
    write(".claude/settings.local.json", '{"disabledMcpjsonServers": ["rbforge"]}')
    notes = install("claude-code").stderr
    assert "settings.json keeps the hook off" in notes and "settings.local.json keeps the server off" in notes


def test_one_bad_file_stops_the_other_from_being_written():
    write(SERVERS, '{\n  "mcpServers": {,}\n}')
    before = files(backups=True)
    assert (
        ".mcp.json is not JSON" in (message := install("claude-code", code=2).stderr) and "line 2" in message
    )
    write(SERVERS, "{}")
    SERVERS.chmod(0o444)
    assert "read-only" in install("claude-code", code=1).stderr
    assert files(backups=True).keys() == before.keys() and not SETTINGS.parent.exists()


def test_a_failure_part_way_is_undone(state_home):
    write(SERVERS, "{}")
    write(state_home / "installs", "a file where the receipts should go")
    install("claude-code", code=1)
    assert files(backups=True) == {str(SERVERS): b"{}"} and not SETTINGS.parent.exists()


def test_a_file_that_changes_after_planning_is_not_overwritten():
    plan = plan_claude_code(Path())
    write(SERVERS, '{"new": 1}')
    with pytest.raises(RefusedError, match="another program"):
        plan.apply()
    assert files() == {str(SERVERS): b'{"new": 1}'}


def test_a_linked_config_stays_a_link():
    write("dotfiles/mcp.json", "{}")
    SERVERS.symlink_to("dotfiles/mcp.json")
    install("claude-code")
    assert SERVERS.is_symlink() and "rbforge" in load("dotfiles/mcp.json")["mcpServers"]


def test_an_install_from_the_first_release_is_brought_up_to_date():
    hooks = [{"hooks": [{"type": "command", "command": "PROBBIT_SEED=7 /old/rbforge hook claude-code"}]}]
    old = {"UserPromptSubmit": hooks, "PostToolBatch": hooks}
    SETTINGS.parent.mkdir()
    SETTINGS.write_text(json.dumps({"hooks": old, "permissions": {"deny": ["Bash(*rbforge* review *)"]}}))
    install("claude-code", "--memory", "tools.rbmem")
    settings = load(SETTINGS)
    assert settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].startswith(hook_command())
    assert settings["env"]["RBFORGE_MEMORY"] == str(Path("tools.rbmem").absolute())

    def is_denied(line):
        return any(fnmatchcase(f"Bash({line})", rule) for rule in settings["permissions"]["deny"])

    assert is_denied("/bin/rbforge conversations resume s1") and is_denied("rbforge review allow 1")
    assert not is_denied("git commit -m 'rbforge: mend review of tools'")
