import json
import sys
from pathlib import Path

import pytest
import yaml
from mcp import Client, StdioServerParameters

from rbforge_core.base.files import read_text
from rbforge_core.rbmem import MemoryFile
from rbforge_core.workspace import Workspace
from tests.hosts.install.running import files, install, write
from tests.support import SAVED_FORMS
from tests.tools.making import proposal

HOME = Path("hermès home")
CONFIG, MEMORY, SKILL = HOME / "config.yaml", HOME / "MEMORY.rbmem", HOME / "skills/RBForge/SKILL.md"
AUTONOMY, BRIDGE = "tools.RBForge.autonomy", "tools.RBForge.bridge"
THEIRS = """\
# My settings
model: 'big'   # for now
mcp_servers:
    time:
        command: uvx
        args: [mcp-time]

approvals:
    deny:
    - rm *  # never
"""


@pytest.fixture(autouse=True)
def _hermes_home(monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(HOME))


def server():
    return yaml.safe_load(read_text(CONFIG))["mcp_servers"]["RBForge"]


def section(path, memory=MEMORY):
    return MemoryFile(memory).read().get(path)


def test_all_that_is_missing_is_created_once_and_can_be_removed():
    install("hermes", "--dry-run")
    assert not HOME.exists()
    install("hermes")
    assert yaml.safe_load(SKILL.read_text().split("---")[1])["name"] == "RBForge"
    assert section(AUTONOMY).type == "hermes:memory" and "forge_tool" in section(AUTONOMY).content
    assert json.loads(section(BRIDGE).content)["tools"] == ["forge_tool", "run_forged_tool"]
    installed = files(backups=True)
    assert install("hermes").stdout == "nothing to change\n"
    assert files(backups=True) == installed
    install("hermes", "--uninstall")
    assert files(backups=True) == {} and not (HOME / "skills").exists()


async def test_the_server_starts_as_written_and_shares_the_ledger():
    install("hermes")
    async with Client(StdioServerParameters(**server()), mode="legacy") as client:
        await client.call_tool("forge_tool", proposal(category="shell"))
        workspace = Workspace(MEMORY)
        workspace.review("test").approve("measure", workspace.newest("measure").digest)
        assert not (await client.call_tool("measure", {"text": "abc"})).is_error
    install("hermes", "--uninstall")
    assert section("tools.custom.measure") and not section(AUTONOMY) and not section(BRIDGE)


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_the_users_config_keeps_every_line(form):
    HOME.mkdir()
    CONFIG.write_bytes(original := SAVED_FORMS[form](THEIRS))
    install("hermes")
    lines = iter(read_text(CONFIG).splitlines())
    assert all(line in lines for line in THEIRS.splitlines()) and CONFIG.read_bytes()[:8] == original[:8]
    assert yaml.safe_load(read_text(CONFIG))["approvals"]["deny"][:2] == ["rm *", "*rbforge review *"]
    install("hermes", "--uninstall")
    assert files() == {str(CONFIG): original}


def test_later_edits_outlive_a_second_install_and_an_uninstall():
    write(CONFIG, THEIRS)
    install("hermes")
    write(CONFIG, CONFIG.read_text().replace("RBForge:\n", "RBForge:\n        timeout: 9\n") + "later: 1\n")
    install("hermes", "--memory", "other.rbmem")
    assert server()["timeout"] == 9 and server()["args"][-1].endswith("other.rbmem")
    install("hermes", "--uninstall")
    assert CONFIG.read_text() == THEIRS + "later: 1\n"


def test_the_environment_chooses_the_memory_file_and_rbmem(monkeypatch, state_home):
    program = str(Path(sys.executable).with_name("rbforge-rbmem"))
    monkeypatch.setenv("HERMES_RBMEM", "deep/er/mine.rbmem")
    monkeypatch.setenv("RBMEM_CLI", "missing")
    assert "no rbmem program" in install("hermes", code=2).stderr
    monkeypatch.setenv("RBMEM_CLI", program)
    install("hermes")
    assert server()["env"] == {
        "RBFORGE_HOME": str(state_home),
        "RBFORGE_MCP_HOST": "hermes",
        "RBMEM_CLI": program,
    }
    assert json.loads(section(BRIDGE, Path("deep/er/mine.rbmem")).content)["rbmem_cli"] == program


def test_earlier_notes_and_an_earlier_skill_are_kept_and_come_back():
    def seed(edit):
        edit.update(AUTONOMY, "hermes:memory", "- my own note")
        edit.put_json(BRIDGE, {"mine": True})

    before = MemoryFile(MEMORY).change(seed)
    write(SKILL, "my own skill")
    install("hermes")
    assert section(AUTONOMY).content.startswith("- my own note\n- When")
    Workspace(MEMORY).forge(proposal())
    install("hermes", "--uninstall")
    assert section(AUTONOMY).content == "- my own note" and section(BRIDGE) == before.get(BRIDGE)
    assert SKILL.read_text() == "my own skill"


def test_a_new_memory_file_starts_a_fresh_ledger():
    Workspace(MEMORY).forge(proposal())
    MEMORY.unlink()
    install("hermes")
    assert Workspace(MEMORY).tools() == []


@pytest.mark.parametrize(
    ("path", "text", "code"), [(CONFIG, "a: 1\nb: c: d\n", 2), (MEMORY, "\n[SECTION: cut]\ntype: text\n", 1)]
)
def test_a_damaged_file_is_named_and_nothing_is_written(path, text, code):
    write(path, text)
    message = install("hermes", code=code).stderr
    assert path.name in message and "line " in message
    assert files(backups=True) == {str(path): text.encode()}


def test_a_toolset_list_that_hides_the_server_is_pointed_out():
    write(CONFIG, THEIRS + "platform_toolsets:\n    cli: [web, time]\n")
    assert "leaves this server out" in install("hermes").stderr


def test_a_server_that_is_switched_off_stays_so_and_is_pointed_out():
    install("hermes")
    write(CONFIG, CONFIG.read_text().replace("RBForge:\n", "RBForge:\n    enabled: false\n"))
    assert "keeps the server off" in install("hermes").stderr and server()["enabled"] is False
