"""A preview of an image, as lines for a text view. Each cell shows two pixels, one above the other."""

from textual.content import Content

from rbforge_widgets import tones
from rbforge_widgets.lines import BAR, Line, line
from rbforge_widgets.text import safe
from rbforge_widgets.thumbnail import thumbnail_of

_FEWEST_ROWS = 8


def picture_view(data: bytes, width: int, height: int) -> list[Line]:
    """The image's size in pixels, then a picture of at most `width` by `height` cells."""
    from PIL import Image

    if not (thumbnail := thumbnail_of(data)):
        return [line(("This image cannot be previewed.", tones.WARN))]
    full_width, full_height = thumbnail.full_size
    size = Line(safe(f"{full_width:,} × {full_height:,} pixels", tones.QUIET), BAR, BAR)
    if not thumbnail.rgb:
        return [size, line(("Too large to preview.", tones.WARN))]
    scale = min(max(1, width - BAR.cell_length) / full_width, 2 * max(height, _FEWEST_ROWS) / full_height)
    columns, row_count = max(1, int(full_width * scale)), max(1, int(full_height * scale) // 2)
    image = Image.frombytes("RGB", thumbnail.size, thumbnail.rgb)
    small = image.resize((columns, 2 * row_count), Image.Resampling.BOX)
    pixels = small.tobytes()

    def colour(x: int, y: int) -> str:
        start = 3 * (y * small.width + x)
        return f"#{pixels[start : start + 3].hex()}"

    rows = (
        Content.assemble(*(("▄", f"{colour(x, y + 1)} on {colour(x, y)}") for x in range(small.width)))
        for y in range(0, small.height, 2)
    )
    return [size, *(Line(row, BAR, BAR, words=False) for row in rows)]
