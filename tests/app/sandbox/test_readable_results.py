"""Tables, diffs and images in the Result tab."""

import base64
import difflib
import io
from pathlib import Path

import pytest
from PIL import Image
from textual.geometry import Size

from rbforge_screens.sandbox.readable import has_readable_form, readable_view
from rbforge_widgets import tones
from tests.app.driving import HOSTILE, workbench
from tests.tools.making import NOTHING, forged


def shown(value, width=40):
    return [one.text.plain.rstrip() for one in readable_view(value, Size(width, 10))]


def encoded(kind, mode="RGB", size=(40, 20), **options):
    file = io.BytesIO()
    Image.new(mode, size, "#ff0000").save(file, kind, **options)
    return base64.b64encode(file.getvalue()).decode()


def test_like_objects_are_a_table_and_the_rest_of_the_result_stays():
    rows = [{"name": "north", "units": 3, "note": None}, {"name": "south", "units": 12.5}]
    assert shown({"total": 15.5, "rows": rows}) == [
        "total: 15.5",
        "rows · 2 rows",
        "name   units  note",
        "─────  ─────  ────",
        "north      3  null",
        "south   12.5",
    ]


def test_a_wide_table_cuts_text_but_no_number_and_drops_no_column():
    row = {"text": "word " * 30, "hostile": HOSTILE} | {f"n{at}": 10**15 + at for at in range(5)}
    lines = shown([row, row])
    assert max(map(len, lines)) <= 38
    assert all(str(10**15 + at) in "".join(lines) for at in range(5))
    assert "".join(lines).isprintable()


@pytest.mark.parametrize(
    "value", [[], [{}, {}], [{"a": 1}, {"b": 1}, {"c": 1}], [1, 2], "@@ no", "/9j/", None]
)
def test_anything_else_is_json(value):
    assert not has_readable_form(value)


def test_a_diff_is_coloured_by_its_hunks_as_text_or_as_lines():
    diff = list(difflib.unified_diff(["same", "-- comment"], ["same", "new"], "a", "b", lineterm=""))
    for value in (diff * 2, "\n".join(diff * 2)):
        lines = readable_view(value, Size(40, 10))
        changed = [(one.text.plain, one.tone) for one in lines if one.tone]
        assert changed == [("-- comment", tones.REMOVED), ("new", tones.ADDED)] * 2


def test_an_image_that_cannot_be_decoded_says_so():
    data = base64.b64decode(encoded("PNG"))
    damaged = base64.b64encode(data[:40] + data[-12:]).decode()
    assert shown(damaged)[-1] == "This image cannot be previewed."
    assert "40 × 20 pixels" in shown(f"data:image/jpeg;base64,{encoded('JPEG')}")


def test_previews_are_bounded_in_formats_pixels_and_number():
    assert shown(encoded("WEBP"))[-1] == "This image cannot be previewed."
    assert shown(encoded("PNG", "1", (6000, 5000)))[1:] == ["6,000 × 5,000 pixels", "Too large to preview."]
    lines = shown([encoded("GIF")] * 10)
    assert lines.count("40 × 20 pixels") == 8
    assert lines[-1].endswith("not previewed")


def test_an_image_that_is_slow_to_decode_is_given_up():
    # Each scan of a progressive JPEG is a few bytes here, and another pass over every pixel.
    data = base64.b64decode(encoded("JPEG", "L", (4000, 4000), progressive=True))
    last_scan = data[data.rindex(b"\xff\xda") : -2]
    slow = base64.b64encode(data[:-2] + last_scan * 20_000 + data[-2:]).decode()
    assert shown(slow)[-1] == "This image cannot be previewed."


async def test_raw_json_is_one_key_away_and_an_image_can_be_saved():
    result = {"rows": [{"name": "north"}, {"name": "south"}], "chart": encoded("PNG")}
    forged(schema=NOTHING, implementation=f"def run():\n    return {result!r}\n")
    async with workbench(size=(120, 40)) as user:
        await user.press("3", "ctrl+r")
        await user.sees("rows · 2 rows", "chart · PNG image", "▄▄▄▄", "J raw JSON", "Y save image")
        await user.press("J")
        await user.sees('"name": "north"')
        await user.press("Y")
        await user.sees("Save image 1 to a file")
        await user.press("down", "down", "enter")
        await user.sees("Save image 1 as")
        await user.press("enter")
        await user.sees("Saved")
    assert next(Path().glob("run-*-1.png")).read_bytes() == base64.b64decode(result["chart"])
