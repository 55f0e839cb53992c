import inspect
import pkgutil
import re
from importlib import import_module

import pytest

import rbforge_screens
import rbforge_tui
import rbforge_widgets
from rbforge_core.base.errors import InputError
from rbforge_tui.actions import table
from rbforge_tui.settings import Settings, check_keymap, read_keymap, read_settings, save_settings
from rbforge_widgets.actions import key_label
from tests.app.driving import workbench
from tests.app.tools import forge
from tests.support import ROOT, SAVED_FORMS


def classes_with_actions():
    for package in (rbforge_tui, rbforge_screens, rbforge_widgets):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if ".cli" not in module.name:
                members = inspect.getmembers(import_module(module.name), inspect.isclass)
                yield from (kind for _, kind in members if "ACTIONS" in vars(kind))


def test_every_action_is_in_the_table_and_has_a_method():
    names = table()
    for kind in set(classes_with_actions()):
        for action in kind.ACTIONS.rows:
            assert kind.ACTIONS.name(action) in names
            assert all(hasattr(one, f"action_{action.verb}") for one in kind.__subclasses__() or [kind])


def test_the_manual_gives_the_keys_of_the_table():
    names = table()
    manual = (ROOT / "docs/workbench.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*?) \| .* \| (`\w+\.\w+`.*) \|$", manual, re.MULTILINE)
    assert len(rows) > 15
    for keys, actions in (row for row in rows if row[0] != "`1` to `5`"):
        bound = [key for name in re.findall("`(.+?)`", actions) for key in names[name].keys.split()]
        assert re.findall("`(.+?)`", keys) == [key_label(key) for key in bound]


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_both_files_read_the_same_however_they_were_saved(state_home, form):
    (state_home / "keymap.yaml").write_bytes(SAVED_FORMS[form]("app.quit: [é, Ctrl+X]\napp.review: 7\n"))
    (state_home / "settings.yaml").write_bytes(SAVED_FORMS[form]("theme: light\nbell: true\n"))
    assert read_keymap() == {"app.quit": ("é", "ctrl+x"), "app.review": ("7",)}
    assert read_settings() == Settings("light", bell=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("registry.revok: x", "did you mean registry.revoke"),
        ("registry.revoke: t", "both have the key t"),
        ("registry.revoke: control-x", "is not a key"),
        ("- x", "name: value"),
        ("version: 2", "newer release"),
    ],
)
def test_a_bad_keymap_names_its_fault(state_home, text, cause):
    (state_home / "keymap.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        check_keymap(read_keymap())


@pytest.mark.parametrize("text", ["theme: pink", "bell: 3", "colour: true", "theme: [dark"])
def test_bad_settings_are_refused_and_not_written_over(state_home, text):
    (state_home / "settings.yaml").write_text(text)
    with pytest.raises(InputError, match=r"settings\.yaml"):
        save_settings(Settings())
    assert (state_home / "settings.yaml").read_text() == text


async def test_the_keymap_changes_keys_footer_and_hints(state_home):
    (state_home / "keymap.yaml").write_text("registry.forge: F\nregistry.demo:\napp.help: f2")
    async with workbench() as user:
        await user.sees("F    forge one", "F forge", "f2 help")
        assert "d demo" not in user.screen()
        await user.press("f2")
        await user.sees("Keys")


async def test_bad_preferences_are_reported_and_the_app_still_opens(state_home):
    (state_home / "keymap.yaml").write_text("app.help: f2\napp.qit: x")
    async with workbench(size=(120, 24)) as user:
        await user.sees("did you mean app.quit?", "? help", "No tools")


async def test_a_theme_chosen_in_the_palette_is_kept():
    async with workbench() as user:
        await user.press("ctrl+p", *"light", "enter")
        await user.until(lambda: read_settings().theme == "light")
    async with workbench() as user:
        assert not user.app.current_theme.dark


async def test_ascii_mode_draws_only_ascii(state_home):
    (state_home / "settings.yaml").write_text("ascii: true")
    forge("alpha", description="Mesure un texte accentué.")
    async with workbench(size=(120, 30)) as user:
        await user.sees("accentu<U+00E9>", "> registered_in")
        assert user.screen().isascii()


async def test_no_color_draws_no_colour_and_keeps_the_cursor(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    forge("alpha")
    async with workbench(size=(120, 30)) as user:
        await user.sees(">  alpha", "[Overview]")
        styles = [segment.style for strip in user.strips() for segment in strip if segment.style]
        assert all(
            colour is None or colour.is_default for one in styles for colour in (one.color, one.bgcolor)
        )
        assert any(one.reverse for one in styles)
