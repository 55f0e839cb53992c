from contextlib import asynccontextmanager

from textual import events
from textual.app import App

from rbforge_core.base.visible import count_hidden
from rbforge_tui.themes import themes
from rbforge_widgets.code import source_view
from rbforge_widgets.field import Field
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.text import safe
from rbforge_widgets.text_box import TextBox
from rbforge_widgets.viewer import TextView
from tests.app.driving import HOSTILE


@asynccontextmanager
async def alone(widget, size=(40, 10)):
    app = App()
    app.register_theme(themes()[0])
    app.theme = "dark"
    async with app.run_test(size=size) as pilot:
        await app.mount(widget)
        widget.focus()
        await pilot.pause()
        yield pilot


def rows_of(widget):
    return [widget.render_line(y).text.rstrip(" ▐") for y in range(widget.size.height)]


async def test_a_list_asks_only_for_the_rows_on_screen():
    asked = set()
    rows = RowList([Column("N")], lambda number: asked.add(number) or [str(number)])
    async with alone(rows):
        rows.show(range(1_000_000))
        rows.action_last()
        assert rows_of(rows)[-1] == "> 999999"
        assert len(asked) < 30


async def test_the_selection_follows_its_id_and_keeps_its_row_on_screen():
    rows = RowList([Column()], lambda name: [name])
    async with alone(rows):
        names = [f"m{number:02}" for number in range(40)]
        rows.show(names)
        rows.select("m20")
        row = rows_of(rows).index("> m20")
        rows.show(["a", "b", "c", *names])
        assert rows_of(rows)[row] == "> m20"
        rows.show(["a", "b", "c", *names[:20], *names[21:]])
        assert rows.selected == "m21"
        rows.show([])
        assert rows.selected is None


async def test_a_click_selects_a_row_and_narrow_lists_drop_columns():
    rows = RowList([Column("A"), Column("B", 4, needs=60)], lambda name: [name, "wide"])
    async with alone(rows) as pilot:
        rows.show(["x", "y"])
        await pilot.click(rows, offset=(3, 2))
        assert rows_of(rows)[:3] == ["  A", "  x", "> y"]


async def test_scrolling_a_view_passes_every_row_of_every_line():
    view = TextView(source_view("\n".join(f"{number:03}" * (1 + number % 3 * 20) for number in range(60))))
    async with alone(view):
        seen = []
        while not view.at_end:
            seen.append(rows_of(view)[0])
            view.action_down()
        text = "".join(row.partition("│ ")[2] for row in seen + rows_of(view))
        assert text == "".join(line.text.plain for line in view.lines)
        last = rows_of(view)
        view.action_first()
        view.action_last()
        assert rows_of(view) == last


async def test_marks_are_walked_in_both_directions():
    view = TextView(source_view("x\n" * 50 + "'\u200b'\n" + "x\n" * 50, notes={90: [safe("HIGH here")]}))
    async with alone(view):
        assert view.next_mark() and ">" + " 51 │ '<U+200B>'" in rows_of(view)
        assert view.next_mark() and ">    ^ HIGH here" in rows_of(view)
        assert view.next_mark(-1) and view.lines[view.marked].number == 51


async def test_a_field_keeps_what_was_pasted_and_shows_it_safely():
    field = Field()
    async with alone(field, (100, 3)) as pilot:
        field.post_message(events.Paste("a\x1b[8m\rb"))
        await pilot.press("left", "X", "end", "space", "y", "ctrl+w", "home", "delete")
        assert field.value == "\x1b[8m\nXb "
        assert rows_of(field) == ["<U+001B>[8m<U+000A>Xb"]


async def test_a_long_value_scrolls_to_keep_the_cursor_in_view():
    field = Field("漢" * 50 + "end")
    async with alone(field, (20, 3)):
        assert rows_of(field)[0].startswith("…") and rows_of(field)[0].endswith("end")


async def test_a_text_box_keeps_hidden_characters_but_does_not_draw_them():
    box = TextBox(HOSTILE)
    async with alone(box, (100, 3)):
        assert box.text == HOSTILE
        assert "a[/bold]b" in rows_of(box)[0] and count_hidden(rows_of(box)[0]) == 0
