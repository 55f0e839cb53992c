"""Writing a tool in the editor, when the first try does not forge."""

from rbforge_core.workspace import Workspace
from rbforge_screens.common.forging import forge_in_editor
from tests.app.driving import workbench
from tests.app.sandbox.support import editor
from tests.tools.making import forged, states


def kept(state_home):
    return [path.read_text() for path in state_home.glob("unforged/*/*/*")]


async def test_text_that_does_not_forge_outlives_the_session(monkeypatch, tmp_path, state_home):
    forged()
    editor(monkeypatch, tmp_path, "len(text)}", "len(text) * 2, oops}")
    async with workbench(address="sandbox:measure") as user:
        await user.sees("sends")
        await user.press("escape", "e")
        await user.sees("validation failed", "line 2", "is kept in")
    assert "oops" in kept(state_home)[0]
    editor(monkeypatch, tmp_path, ", oops", "")
    async with workbench(address="sandbox:measure") as user:
        await user.sees("sends")
        await user.press("escape", "e")
        await user.sees("An earlier text did not forge")
        await user.press("enter")
        await user.sees("measure v2 · active")
    assert Workspace().run("measure", {"text": "ab"}).result == {"length": 4}
    assert kept(state_home) == []


async def test_a_failed_test_can_be_mended_at_once(monkeypatch, tmp_path):
    forged()
    editor(monkeypatch, tmp_path, "len(text)", "len(text) // 0")
    async with workbench(address="sandbox:measure") as user:
        await user.sees("sends")
        await user.press("escape", "e")
        await user.sees("sandbox failed", "ZeroDivisionError")
        editor(monkeypatch, tmp_path, "// 0", "// 2")
        await user.press("e")
        await user.sees("measure v3 · active")


async def test_kept_text_goes_only_when_the_user_deletes_it(monkeypatch, tmp_path, state_home):
    forged()
    editor(monkeypatch, tmp_path, "return", "retur n")
    async with workbench(address="sandbox:measure") as user:
        await user.sees("sends")
        await user.press("escape", "e")
        await user.sees("validation failed")
        editor(monkeypatch, tmp_path, "absent", "")
        for choice, left in (("Start", 1), ("Delete", 0)):
            await user.press(*(["escape"] if left else []), "e")
            await user.sees("An earlier text")
            await user.press(*choice, *(["space", *"from"] if left else []), "enter")
            await user.sees("Nothing was changed")
            assert len(kept(state_home)) == left


async def test_the_template_takes_a_free_name_and_asks_before_forging_unchanged(monkeypatch, tmp_path):
    forged("my_tool")
    editor(monkeypatch, tmp_path, "absent", "")
    async with workbench(address="sandbox:my_tool") as user:
        await user.sees("sends")
        await user.press("escape", "n")
        await user.sees("The template is unchanged")
        await user.confirm()
        await user.sees("my_tool_2 v1")
    assert len(Workspace().versions("my_tool")) == 1


async def test_an_edit_made_under_review_waits_even_with_a_new_name(monkeypatch, tmp_path):
    forged()
    editor(monkeypatch, tmp_path, "measure", "renamed")
    async with workbench(address="sandbox:measure") as user:
        results = []
        forge_in_editor(
            user.pane, Workspace().version("measure").proposal.fields(), results.append, review=True
        )
        await user.until(lambda: results)
    assert states()["renamed"] == "queued"
