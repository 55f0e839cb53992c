"""Filling the form by keys alone."""

import json
from pathlib import Path

import pytest
from textual import events

from rbforge_core.workspace import Workspace
from tests.app.driving import HOSTILE, workbench
from tests.app.sandbox.support import echo, keys, obj, ran, sends
from tests.support import shared
from tests.tools.making import forged

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}

# For each reference case: the keys that make its valid object, and the rows flagged for its invalid one.
REFERENCE = {
    "nullable-text": ("'2048'", ["branch"]),
    "explicit-null": ("ctrl+n", ["max_depth"]),
    "required-empty-string": ("'DEBUG_' down ctrl+n", ["replacement"]),
    "optional-stays-omitted": ("'disk_full' tab '5' backspace", ["top", "levels"]),
    "signed-numbers": ("'-7' enter '-0.05'", ["shift"]),
    "falsy-over-default": ("'0' tab 'f'", ["fold_case"]),
    "enum-behind-ref": ("enter 'wa' enter", ["floor"]),
    "nested-object": ("down '4' down down '0.5'", ["seconds"]),
    "list-of-objects": ("down down 'cli' tab 'core' tab '2' tab enter 'core' tab 'store'", ["to"]),
    "several-choices": ("down space down down space", ["markers"]),
    "multiline-text": (
        "backspace f2 '__step_[/build]' enter tab 'KeyError:_row[name]' enter escape",
        ["log"],
    ),
    "root-union": ("right down down 'main'", ["line"]),
}


def flagged(user):
    return [row[2:].split()[0] for row in user.rows() if row[1:2] == "!"]


@pytest.mark.parametrize("name", REFERENCE)
async def test_a_reference_case_is_sent_exactly_and_its_invalid_twin_is_flagged(name):
    cases = map(json.loads, shared("data/schemas/forms.jsonl").read_text().splitlines())
    case = next(case for case in cases if case["id"] == name)
    script, wrong = REFERENCE[name]
    echo(case["schema"])
    async with workbench(address="sandbox:echo", size=(120, 30)) as user:
        await user.sees("sends")
        await keys(user, script)
        assert json.dumps((await ran(user)).result["got"]) == json.dumps(case["valid"])
        user.pane.tester.arguments.set_arguments(case["invalid"])
        await user.until(lambda: flagged(user) == wrong)


async def test_the_three_states_show_and_each_control_fills_its_part():
    schema = obj(
        a={"type": ["string", "null"]},
        b={"type": ["string", "null"]},
        c=TEXT,
        level={"enum": ["note", "warn"]},
        ids={"type": "array", "items": {"type": ["string", "integer"]}},
        env={"type": "object", "additionalProperties": WHOLE},
        free={},
    )
    echo(schema)
    async with workbench(address="sandbox:echo", size=(120, 30)) as user:
        await user.sees("sends {}")
        await keys(user, "down ctrl+n down ctrl+n")
        await user.sees("(omitted)", "(null)", '"" (empty)')
        await keys(user, "down left down enter enter right down '7' down down enter enter 'N' enter '-1'")
        await keys(user, "down down '[1.0,true]' escape + 'extra' enter 'null'")
        expected = {"b": None, "c": "", "level": "warn", "ids": [7], "env": {"N": -1}, "free": [1.0, True]}
        assert json.dumps((await ran(user)).result["got"]) == json.dumps(expected | {"extra": None})


async def test_letters_in_a_field_are_text_and_replace_only_a_suggestion():
    echo(obj(["text"], text=TEXT | {"default": "old"}))
    async with workbench(address="sandbox:echo") as user:
        await user.sees('{"text":"old"}')
        await keys(user, "'q1e?' escape enter '/n'")
        await user.sees('{"text":"q1e?/n"}')
        await keys(user, "ctrl+z end 'er'")
        await user.sees('{"text":"older"}')


async def test_a_problem_stops_the_run_until_it_is_sent_anyway():
    echo(obj(note=TEXT, top=WHOLE | {"minimum": 1}))
    async with workbench(address="sandbox:echo") as user:
        await user.sees("sends")
        await keys(user, "down '0' up ctrl+r")
        await user.sees(">!top", "^ 0 is less than the minimum of 1", "ctrl+g sends it anyway")
        assert Workspace().runs() == []
        assert (await ran(user, "ctrl+g")).outcome == "bad_arguments"
        await user.sees("BAD ARGUMENTS")


async def test_a_paste_survives_the_form_and_json_and_stays_harmless():
    text = f"  {HOSTILE}\n\tline\u2028two\x0c\n"
    echo(obj(["text"], text=TEXT))
    async with workbench(address="sandbox:echo") as user:
        await user.sees("sends")
        await user.paste(text.replace("\n", "\r"))
        await user.press("ctrl+t")
        await user.sees("[JSON]", "\\u202eflip")
        await keys(user, "space ctrl+t f2")
        await user.sees("[Form]", "a box would change this text")
        assert (await ran(user)).result == {"got": {"text": text}}
        await user.sees("<U+202E>")


async def test_unfinished_json_is_kept_and_never_run():
    echo(obj(top=WHOLE))
    async with workbench(address="sandbox:echo") as user:
        await user.sees("sends")
        await user.press("ctrl+t", "delete", "delete", *'{"top":', "ctrl+r")
        await user.sees("Not run", "is not JSON")
        await user.press("ctrl+t")
        await user.sees("[JSON]", "Mend it first")
    async with workbench(address="sandbox:echo") as user:
        await user.sees("[JSON]", '{"top":')
        await user.press("end", "3", "}", "ctrl+t")
        await user.sees("[Form]", 'sends {"top":3}')
    assert Workspace().runs() == []


async def test_an_object_pasted_into_fresh_json_replaces_it():
    echo(obj(["text"], text=TEXT))
    async with workbench(address="sandbox:echo") as user:
        await user.sees("sends")
        await user.press("ctrl+t")
        await user.paste('{"text":\r"a\u2028b"}')
        assert (await ran(user)).result == {"got": {"text": "a\u2028b"}}


async def test_a_large_log_loads_by_completion_and_never_enters_a_text_widget():
    Path("my logs").mkdir()
    Path("my logs/app.log").write_text("ERROR é\r\n" * 300_000, encoding="utf-16")
    Workspace().forge(
        {
            "name": "lines",
            "description": "Count the lines of a log.",
            "category": "analysis",
            "schema": obj(["log"], log=TEXT, top=WHOLE),
            "implementation": "def run(log, top=0):\n    return [log.count('ERROR é\\n'), top]\n",
        }
    )
    async with workbench(address="sandbox:lines") as user:
        await user.sees("sends")
        await user.press("ctrl+f", "m", "y", "tab", "tab", "enter", "ctrl+r")
        await user.sees("300000")
        await user.press("ctrl+t")
        await user.sees("<large value 1")
        assert len(user.app.focused.text) < 200
        await user.press("end", *'"top":2,')
        assert (await ran(user)).result == [300_000, 2]
    assert len(Workspace().draft("lines")) < 1000
    async with workbench(address="sandbox:lines") as user:
        await user.sees("app.log 2,400,000 characters")


@pytest.mark.parametrize("here", [False, True])
async def test_a_file_is_found_in_the_working_folder_and_then_in_the_workspace(tmp_path, monkeypatch, here):
    echo(obj(["text"], text=TEXT))
    memory, elsewhere = Path("memory.rbmem").absolute(), tmp_path / "elsewhere"
    for folder, text in [(memory.parent, "from the workspace"), (elsewhere, "from here")][: 1 + here]:
        (folder / "logs").mkdir(parents=True)
        (folder / "logs" / "shop.log").write_text(text)
    elsewhere.mkdir(exist_ok=True)
    monkeypatch.chdir(elsewhere)
    async with workbench(memory, address="sandbox:echo") as user:
        await user.sees("sends")
        await user.press("ctrl+f", "l", "o", "tab", "tab", "enter")
        await user.sees("from here" if here else "from the workspace")


async def test_a_paste_of_megabytes_is_held_whole():
    echo(obj(text=TEXT))
    async with workbench(address="sandbox:echo") as user:
        await user.sees("sends")
        await user.paste("x" * 2_000_000)
        await user.type("y")
        await user.sees("2,000,000 characters", "too large to edit here")
        await user.press("ctrl+t")
        await user.paste(json.dumps({"text": "z" * 100_000}))
        await user.sees("100,000 characters")
        assert sends(user) == json.dumps({"text": "z" * 100_000})


async def test_all_the_arguments_load_from_a_file_and_a_bad_file_changes_nothing():
    echo(obj(top=WHOLE))
    Path("good.yaml").write_text("top: 4\n")
    Path("bad.json").write_text("{")
    async with workbench(address="sandbox:echo") as user:
        await user.sees("sends")
        await keys(user, "ctrl+l 'nowhere' enter")
        await user.sees("There is no file")
        await keys(user, "ctrl+u 'good' enter")
        await user.sees('sends {"top":4}')
        await keys(user, "ctrl+l 'bad.json' enter")
        await user.sees("bad.json is not JSON", 'sends {"top":4}')


async def test_the_last_of_hundreds_of_properties_is_one_key_away():
    echo(obj(**{f"p{n}": WHOLE for n in range(600)}))
    async with workbench(address="sandbox:echo") as user:
        await user.sees("p0")
        await keys(user, "escape end enter '9'")
        await user.sees('sends {"p599":9}')


async def test_a_hostile_schema_is_only_text():
    part = {"enum": [HOSTILE, "[/"], "description": HOSTILE, "default": HOSTILE}
    union = {"anyOf": [TEXT | {"title": HOSTILE}, WHOLE]}
    echo(obj([HOSTILE], **{HOSTILE: part, "[/": union}), description=HOSTILE)
    async with workbench(address="sandbox:echo", size=(160, 30)) as user:
        await user.sees("sends", "a[/bold]b", "<U+001B>")
        await keys(user, "enter")
        await user.sees("type to narrow")
        await keys(user, "down enter down space down 'x'")
        assert (await ran(user)).result == {"got": {HOSTILE: "[/", "[/": "x"}}
        await user.sees("history")


async def test_a_long_form_scrolls_to_keep_the_cursor_and_its_problem_in_view():
    echo(obj(**{f"n{number:02}": {"type": "integer"} for number in range(60)}))
    async with workbench(address="sandbox:echo") as user:
        await user.sees("n00")
        view = user.pane.tester.arguments.editor.view
        await keys(user, "escape end enter 'x'")
        await user.sees("n59", "^ ")
        assert view.scroll_offset.y == view.max_scroll_y > 0
        view.post_message(events.MouseScrollUp(view, 0, 0, 0, 0, 0, False, False, False))
        await user.until(lambda: view.selected.label == "n56")
        assert view.scroll_offset.y == view.max_scroll_y
        await keys(user, "escape home")
        await user.sees("n00")


async def test_a_private_argument_is_masked_on_the_screen_and_left_out_of_the_draft():
    key = {"type": "string", "format": "password", "minLength": 9}
    schema = obj(["key", "user"], key=key, user=TEXT)
    forged("echo", schema=schema, implementation="def run(key, user):\n    return {'size': len(key)}\n")
    async with workbench(address="sandbox:echo", size=(120, 30)) as user:
        await user.sees("sends")

        async def hidden(shown):
            await user.until(lambda: shown in "".join(user.rows()))
            assert "hunter" not in "".join(user.rows())

        await keys(user, "'hunter2'")
        await hidden("too short")
        await keys(user, "'-Zq81' tab 'ann'")
        await hidden("•" * 12)
        user.pane.tester.arguments.switch()
        await hidden("<private value 1")
        run = await ran(user)
        assert (run.result, json.loads(run.arguments)) == ({"size": 12}, {"key": "[private]", "user": "ann"})
    assert json.loads(Workspace().draft("echo"))["value"] == {"user": "ann"}
    assert "hunter" not in Workspace().draft("echo")
