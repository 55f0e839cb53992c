import shlex
import sys
from pathlib import Path

from rbforge_core.tools.versions.records import State
from rbforge_core.workspace import Workspace
from tests.app.driving import workbench
from tests.app.tools import forge


def use_editor(monkeypatch, *replacements):
    """An editor that makes the next of `replacements` each time it is opened."""
    Path("editor.py").write_text(
        "import sys, pathlib\n"
        "file, turns = pathlib.Path(sys.argv[1]), pathlib.Path('turns')\n"
        "turn = len(turns.read_text()) if turns.exists() else 0\n"
        "turns.write_text('x' * (turn + 1))\n"
        f"file.write_text(file.read_text().replace(*{replacements!r}[turn]))\n"
    )
    monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "editor.py"]))


async def test_revoking_stops_the_tool_and_versions_says_who_and_why():
    forge("alpha")
    async with workbench() as user:
        await user.sees("alpha")
        await user.type("uleaks paths")
        await user.press("enter")
        await user.sees("Revoked alpha v1", "revoked")
        await user.press("u")
        await user.sees("Cannot revoke: it is revoked")
        await user.press("enter", "h", "h")
        await user.sees("(workbench)", "because leaks paths")
    assert "leaks paths" in Workspace().run("alpha", {"text": ""}).error


async def test_a_revocation_of_a_version_that_has_been_replaced_is_refused():
    forge("alpha")
    async with workbench() as user:
        await user.sees("alpha")
        await user.press("u")
        forge("alpha", "{'new': 2}")
        await user.press("enter")
        await user.sees("is now 2")
    assert Workspace().tool("alpha").state is State.ACTIVE


async def test_any_two_versions_can_be_compared_and_one_rolled_back_to():
    for word in ("one", "two", "three"):
        forge("alpha", f"{{'{word}': 1}}")
    async with workbench(address="tool:alpha") as user:
        await user.sees("alpha v3")
        await user.press("h", "h")
        await user.sees("v2 → v3", "-     return {'two': 1}", "+     return {'three': 1}")
        await user.press("space", "j", "j")
        await user.sees("v3 → v1", "-     return {'three': 1}", "+     return {'one': 1}", "b roll back")
        await user.press("b", "enter", "y")
        await user.sees("Roll alpha back to v1?", "Press ctrl+y")
        assert Workspace().tool("alpha").number == 3
        await user.confirm()
        await user.sees("alpha is back at v1", "rolled back")
    assert Workspace().run("alpha", {"text": ""}).result == {"one": 1}


async def test_removal_asks_first():
    forge("alpha")
    async with workbench(address="tool:alpha") as user:
        await user.sees("alpha v1")
        await user.press("D", "escape", "b")
        await user.sees("no earlier version was ever active")
        await user.confirm("D")
        await user.sees("No tools in memory.rbmem")
    assert Workspace().tools() == []


async def test_a_record_edited_by_hand_shows_as_changed():
    forge("alpha")
    async with workbench(size=(120, 30)) as user:
        await user.sees("alpha v1")
        path = Path("memory.rbmem")
        path.write_text(path.read_text().replace("len(text)", "text * 9"))
        await user.sees("! alpha", "Its record in the file", "v2 is waiting in Review", "2 Review(1)")
        await user.press("enter", "h", "h")
        await user.sees("[Versions]", "on hold")
        await user.press("k")
        await user.sees("+     return {'length': text * 9}")


async def test_a_bad_edit_is_kept_for_another_try(monkeypatch):
    forge("alpha")
    use_editor(monkeypatch, ("len(text)", "len(text"), ("len(text", "2 * len(text)"))
    async with workbench() as user:
        await user.sees("alpha")
        await user.press("e")
        await user.sees("validation failed", "is kept in")
        await user.press("escape", "e")
        await user.sees("Carry on with the text")
        await user.press("enter")
        await user.sees("alpha v2")
    assert Workspace().run("alpha", {"text": "ab"}).result == {"length": 4}


async def test_a_first_tool_is_forged_from_the_template(monkeypatch):
    use_editor(monkeypatch, ("my_tool", "first_one"))
    async with workbench() as user:
        await user.sees("No tools")
        await user.press("f")
        await user.sees("first_one v1")


async def test_a_new_tool_does_not_take_the_name_of_an_earlier_one(monkeypatch):
    forge("my_tool")
    use_editor(monkeypatch, ("", ""))
    async with workbench() as user:
        await user.sees("my_tool")
        await user.press("f")
        await user.sees("The template is unchanged")
        await user.confirm()
        await user.sees("my_tool_2 v1")


async def test_an_editor_that_fails_changes_nothing(monkeypatch, state_home):
    monkeypatch.setenv("VISUAL", "no-such-editor --wait")
    async with workbench() as user:
        await user.sees("No tools")
        await user.press("f")
        await user.sees("cannot start the editor no-such-editor")
    assert list((state_home / "editing").iterdir()) == []


async def test_a_page_that_arrives_late_does_not_undo_a_move():
    for word in ("one", "two"):
        forge("alpha", f"{{'{word}': 1}}")
    async with workbench(address="tool:alpha") as user:
        await user.sees("alpha v2")
        await user.press("h", "h")
        await user.sees("v1 → v2")
        user.pane.detail.versions.action_down()
        user.pane.detail.move_cursors()
        await user.sees("alpha v1 · earlier")
