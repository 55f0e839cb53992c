import asyncio
import json
import sys
from pathlib import Path

import pytest

from rbforge_core.base.errors import RBForgeError
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.versions.records import Origin
from rbforge_core.workspace import Workspace
from tests.app.driving import HOSTILE, workbench
from tests.app.tools import fields, forge
from tests.support import rbforge, shared

WIDE = (120, 40)


async def test_an_empty_workspace_says_what_to_do_and_creates_nothing():
    async with workbench() as user:
        await user.sees("No tools in memory.rbmem", "f    forge one", "d    open a throwaway demo", "f forge")
        await user.press("t", "u", "enter", "j", "g", "y")
        await user.idle()
    assert not Path("memory.rbmem").exists()


async def test_a_store_that_upstream_wrote_opens():
    Path("memory.rbmem").write_bytes(shared("data/rbmem/howto_store.rbmem").read_bytes())
    async with workbench(size=WIDE) as user:
        await user.sees("2 Review(1)", "4 tools", "shell_echo_probe", "Count Python tracebacks", "file ok")


async def test_every_tab_shows_its_part():
    forge("measure")
    run = Workspace().run("measure", {"text": "four"})
    async with workbench(size=WIDE) as user:
        await user.sees(
            "measure v1", "admitted by rule", "text *  string", f"run {run.id}", "→ registered_in"
        )
        await user.press("l")
        await user.sees("[Source]", "2 │     return {'length': len(text)}")
        await user.press("l")
        await user.sees('"required": [')
        await user.press("l")
        await user.sees("The first version, in full", "+ def run(text):")
        await user.press("l")
        await user.sees('{"text":"four"}', '"length": 4')


async def test_a_narrow_terminal_shows_list_or_detail_and_resizing_keeps_the_place():
    forge("alpha")
    forge("beta", "{'other': 1}")
    async with workbench() as user:
        await user.sees("alpha", "enter open  t test  v review  u revoke  g go to  / filter  ? help")
        assert "Overview" not in user.screen()
        await user.press("j", "enter", "l")
        await user.sees("beta v1", "[Source]", "'other'")
        assert "alpha" not in user.screen()
        await user.resize(*WIDE)
        await user.sees("alpha", "[Source]", "'other'")
        await user.press("z")
        await user.sees_no("alpha")
        await user.press("escape", "escape")
        await user.resize(80, 24)
        await user.sees_no("[Source]")
        assert user.pane.list.rows.selected.name == "beta"


async def test_another_process_adds_a_tool_without_moving_the_selection():
    forge("middle")
    Path("new.json").write_text(json.dumps(fields("aardvark", "{'a': 1}", category="shell")))
    async with workbench(size=WIDE) as user:
        await user.sees("middle v1")
        await user.press("/", "d")
        assert (await asyncio.to_thread(rbforge, "forge", "new.json")).returncode == 0
        await user.sees("aardvark", "queued", "2 Review(1)", "middle v1")
        assert user.app.focused is user.pane.list.field and user.pane.list.field.value == "d"


async def test_the_filter_counts_and_explains_no_match():
    forge("alpha")
    forge("beta", "{'b': 1}", category="shell")
    async with workbench() as user:
        await user.sees("2 tools")
        await user.type("/cat:shell")
        await user.sees("1 of 2", "beta")
        await user.type(" q")
        await user.sees("No match among 2 tools", "clear the filter")
        await user.press("escape")
        await user.sees("alpha", "2 tools")


async def test_ranked_search_finds_words_in_the_source_and_is_listed_as_a_call():
    forge("alpha")
    forge("beta", "{'zeppelin': text}")
    async with workbench() as user:
        await user.sees("2 tools")
        await user.type("szeppelin")
        await user.press("enter")
        await user.sees("best for zeppelin")
        assert user.pane.list.rows.selected.name == "beta"
        await user.press("L")
        await user.sees("rbmem calls", "rbmem query")
        await user.press("escape", "escape")
        await user.sees("alpha", "2 tools")


async def test_hostile_text_stays_text_on_every_tab():
    schema = {"type": "object", "properties": {"text": {"type": "string", "description": HOSTILE}}}
    schema["required"] = ["text"]
    forge("nasty", f"{{'a': text}}  # {HOSTILE}", description=HOSTILE, schema=schema, category="shell")
    Workspace().trial("nasty", {"text": HOSTILE})
    Workspace().review("test").reject("nasty", HOSTILE)
    async with workbench(address="tool:nasty", size=(160, 50)) as user:
        for tab in ("Overview", "Source", "Schema", "Versions", "Runs"):
            await user.until(lambda tab=tab: user.pane.detail.page and user.pane.detail.page.query.tab == tab)
            await user.sees("a[/bold]b args[path]", "<U+202E>")
            await user.press("l")


async def test_a_damaged_file_is_named_by_line_and_left_alone():
    forge("alpha")
    path = Path("memory.rbmem")
    path.write_bytes(damaged := path.read_bytes() + b"\n[SECTION: cut.off]\ntype: text\ncontent: |\n  half")
    async with workbench() as user:
        await user.sees("DAMAGED line", "doctor --repair", "alpha")
        await user.confirm("D")
        await user.sees("memory.rbmem is damaged")
    assert path.read_bytes() == damaged


async def test_an_unreadable_file_does_not_look_like_an_empty_list():
    Path("memory.rbmem").mkdir()
    async with workbench() as user:
        await user.sees("The tools could not be read", "f5 retry")
        assert "No tools" not in user.screen()
        Path("memory.rbmem").rmdir()
        await user.sees("No tools in memory.rbmem")


async def test_a_failed_read_leaves_the_last_good_list_marked_stale(monkeypatch):
    def locked(_workspace):
        raise RBForgeError("the ledger is locked")

    forge("alpha")
    async with workbench() as user:
        await user.sees("alpha")
        with monkeypatch.context() as patch:
            patch.setattr(Workspace, "tools", locked)
            await user.press("f5")
            await user.sees("STALE the ledger is locked", "alpha")
        await user.press("f5")
        await user.sees_no("STALE")


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for rbmem is a shell script")
async def test_a_failing_rbmem_is_reported_and_the_tools_stay():
    forge("alpha")
    script = Path("rbmem").absolute()
    script.write_text("#!/bin/sh\nprintf 'no [/bold] \\033[8m luck' >&2\nexit 3\n")
    script.chmod(0o755)
    async with workbench(size=WIDE, rbmem_cli=str(script)) as user:
        await user.sees("alpha v1", "rbmem failed", "rbmem did not answer", "STALE", "f5 retry")
        await user.press("L")
        await user.sees("exit 3: no [/bold] <U+001B>[8m luck")


async def test_health_reports_the_file_the_ledger_and_the_sandbox():
    forge("alpha")
    async with workbench(size=WIDE) as user:
        await user.sees("alpha")
        await user.press("H")
        await user.sees("No problem was found.", "ledger", "of 100", "containment")


async def test_the_list_at_80_by_24():
    forge("count_words")
    forge("git_summary", "{'commits': 0}", category="shell")
    Workspace().run("count_words", {"text": ""})
    async with workbench() as user:
        await user.sees("file ok", "Review(1)", "contained")
        assert [row for row in user.rows() if row] == [
            "[1 Registry] 2 Review(1)  3 Sandbox  4 Traces  5 Strand  memory.rbmem contained",
            " 1 of 2 tools can run. 1 waits for you in Review (+).",
            " / name, cat:shell, state:changed                                      2 tools",
            "   NAME                               STATE      CATEGORY         RUNS  FAILED",
            ">  count_words                        active     analysis            1       0",
            " + git_summary                        queued     shell               0       0",
            " file ok · 4 sections                                                 H health",
            "─" * 80,
            " enter open  t test  v review  u revoke  g go to  / filter  ? help",
        ]


async def test_a_run_names_the_worker_that_made_it():
    forge("alpha")
    Workspace().run("alpha", {"text": "abc"}, Control(origin=Origin(worker="w1@build")))
    async with workbench(address="tool:alpha") as user:
        await user.sees("[Overview]", "ARGUMENTS")
        await user.press("h")
        await user.sees("on w1@build", "worker    w1@build")
