import subprocess
import threading
from pathlib import Path

import pytest

from rbforge_core.workspace import Workspace
from rbforge_tui.actions import PANES
from tests.app.driving import workbench
from tests.app.tools import forge


async def test_each_pane_opens_by_its_key_with_a_footer_that_fits():
    async with workbench() as user:
        for key, pane in enumerate(PANES, 1):
            await user.press(str(key))
            await user.sees(f"[{key} {pane.title()}]")
            await user.idle()
            footer = user.rows()[-1]
            assert footer.endswith(" help") and len(footer.strip().split("  ")) <= 7
            assert "memory.rbmem" in user.rows()[0]
            await user.press("ctrl+o", "1")
            await user.sees("[1 Registry]")


async def test_the_registry_is_drawn_while_every_subprocess_hangs(monkeypatch):
    forge("alpha")
    released, start = threading.Event(), subprocess.Popen.__init__

    def held(*arguments, **options):
        released.wait()
        start(*arguments, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", held)
    try:
        async with workbench(size=(120, 30)) as user:
            await user.sees("alpha v1", "Asking rbmem")
            released.set()
            await user.sees("registered_in")
    finally:
        released.set()


async def test_letters_in_a_field_are_only_text_and_the_footer_says_so():
    forge("alpha")
    async with workbench() as user:
        await user.sees("alpha")
        await user.type("/q2?[")
        await user.sees("/ q2?[", "f1 help", "[1 Registry]")
        await user.press("f1")
        await user.sees("Clear the filter")


async def test_help_and_the_palette_list_a_disabled_action_with_its_reason():
    forge("alpha")
    async with workbench(size=(120, 40)) as user:
        await user.sees("alpha v1")
        await user.press("?")
        await user.sees("REGISTRY", "(not now: no earlier version")
        await user.press("escape", "ctrl+p")
        await user.type("roll back")
        await user.sees("Roll back to the selected", "no earlier version")


async def test_the_palette_runs_actions_finds_tools_and_takes_addresses():
    forge("alpha")
    forge("beta", "{'b': 1}")
    forge("beta", "{'b': 2}")
    run = Workspace().run("alpha", {"text": ""})
    async with workbench() as user:
        await user.press("ctrl+p", *"beta", "enter")
        await user.sees("beta v2")
        await user.press("ctrl+p", *"tool:beta@1", "enter")
        await user.sees("beta v1 · earlier")
        await user.press("ctrl+p", *"tool:gamma", "enter")
        await user.sees("There is no tool named gamma")
        await user.press("ctrl+p", *"alpha")
        await user.sees(f"run:{run.id}")
        await user.press("ctrl+u", *"Revoke", "enter")
        await user.sees("Revoke beta v2")


async def test_history_returns_with_the_filter_tab_and_scroll():
    forge("alpha", "[\n" + "".join(f"        {number},\n" for number in range(80)) + "    ]")
    forge("beta")
    async with workbench(size=(120, 24)) as user:
        await user.sees("alpha v1")
        await user.press("/", *"alp", "enter", "enter", "l")
        await user.sees("def run")
        await user.press("pagedown", "pagedown")
        await user.sees(" 40 │")
        await user.idle()
        before = user.rows()[2:-3]
        await user.press("ctrl+p", *"tool:beta", "enter")
        await user.sees("beta v1", "2 tools")
        await user.press("[")
        await user.until(lambda: user.rows()[2:-3] == before)
        await user.sees("/ alp")
        await user.press("]")
        await user.sees("beta v1")


async def test_links_say_what_was_not_recorded():
    forge("alpha")
    run = Workspace().run("alpha", {"text": ""})
    async with workbench() as user:
        await user.sees("alpha")
        await user.press("g")
        await user.sees("the trace step that forged it", "not recorded", f"run:{run.id}")
        await user.press("end", *"run", "enter")
        await user.sees("[3 Sandbox]")
        await user.press("ctrl+o", "1")
        await user.sees("[1 Registry]")


async def test_jump_labels_work_from_inside_a_field():
    forge("alpha")
    async with workbench(size=(120, 30)) as user:
        await user.sees("alpha v1")
        await user.press("/", "ctrl+o")
        await user.sees("fSource")
        await user.press("f")
        await user.sees("[Source]", "def run")
        await user.press("ctrl+o", "s")
        assert user.app.focused is user.pane.list.rows


async def test_copying_spells_out_hidden_characters_unless_raw_is_asked_for():
    forge("alpha", "'a\u202eb'", category="shell")
    async with workbench(address="tool:alpha") as user:
        await user.sees("alpha v1")
        await user.press("y")
        await user.sees("1 hidden character spelled out")
        assert "'a<U+202E>b'" in user.app.clipboard
        await user.press("Y", *"raw", "enter")
        assert "'a\u202eb'" in user.app.clipboard


async def test_saving_writes_the_original_and_overwrites_nothing():
    forge("alpha", "'é'")
    async with workbench(address="tool:alpha") as user:
        await user.sees("alpha v1")
        await user.press("Y", "enter", "enter")
        await user.sees("Saved")
        assert Path("alpha.py").read_text(encoding="utf-8") == "def run(text):\n    return 'é'\n"
        Path("alpha.py").write_text("mine")
        await user.press("Y", "enter", "enter")
        await user.sees("alpha.py exists")
    assert Path("alpha.py").read_text() == "mine"


@pytest.mark.parametrize("bell", [True, False])
async def test_an_arrival_sets_the_title_and_rings_if_asked(state_home, bell):
    (state_home / "settings.yaml").write_text(f"bell: {bell}")
    forge("alpha", category="shell")
    async with workbench() as user:
        rings = []
        user.app.bell = lambda: rings.append(1)
        await user.sees("Review(1)")
        assert user.app.title == "(1) memory.rbmem - RBForge"
        forge("beta", "{'b': 1}", category="shell")
        await user.sees("Review(2)")
        assert user.app.title.startswith("! 1 new tool to review - (2)")
        assert len(rings) == bell
        await user.press("j")
        assert user.app.title == "(2) memory.rbmem - RBForge"


async def test_a_hostile_file_name_is_harmless_in_the_top_line_and_the_title():
    async with workbench("[b]\x1b]2;x\x07.rbmem", size=(120, 24)) as user:
        await user.sees("[b]<U+001B>]2;x<U+0007>.rbmem")
        await user.until(lambda: user.app.title == "[b]<U+001B>]2;x<U+0007>.rbmem - RBForge")


async def test_a_tiny_terminal_does_not_crash_it():
    forge("alpha")
    async with workbench(size=(8, 3)) as user:
        await user.idle()
        await user.press("enter", "l", "l", "l", "G", "?", "G", "escape", "ctrl+p", "a", "escape", "u")
        await user.press("escape")
        await user.resize(80, 24)
        await user.sees("alpha v1")


async def test_the_palette_finds_traces_by_their_goal_or_file():
    forge("alpha")
    goal = Workspace().goals.create("Find the flaky test", {"model": "mock"})
    Path("flaky.jsonl").touch()
    async with workbench(size=(120, 30)) as user:
        await user.press("ctrl+p", *"flaky")
        await user.sees("trace of Find the flaky test", f"trace:{goal.goal_id[:8]}", "flaky.jsonl")


async def test_a_click_on_the_top_line_shows_that_pane():
    async with workbench() as user:
        await user.sees("No tools")
        await user.pilot.click(offset=(user.rows()[0].index("Review"), 0))
        await user.sees("[2 Review]", "Nothing waiting")
