"""A preview of an image, as lines for a text view. Each cell shows two pixels, one above the other."""

import io

from textual.content import Content

from rbforge_widgets import tones
from rbforge_widgets.lines import BAR, Line, line
from rbforge_widgets.text import safe

# The bytes are untrusted and this is outside the sandbox, so only the most common decoders see them.
_DECODED = ("PNG", "JPEG", "GIF")
_MOST_PIXELS = 25_000_000
_FEWEST_ROWS = 8


def picture_view(data: bytes, width: int, height: int) -> list[Line]:
    """The image's size in pixels, then a picture of at most `width` by `height` cells."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data), formats=_DECODED) as image:
            size = Line(safe(f"{image.width:,} × {image.height:,} pixels", tones.QUIET), BAR, BAR)
            if image.width * image.height > _MOST_PIXELS:
                return [size, line(("Too large to preview.", tones.WARN))]
            room = (max(1, width - BAR.cell_length), 2 * max(height, _FEWEST_ROWS))
            scale = min(room[0] / image.width, room[1] / image.height)
            cells = (max(1, int(image.width * scale)), max(1, int(image.height * scale) // 2))
            small = image.convert("RGBA").resize((cells[0], 2 * cells[1]), Image.Resampling.BOX)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return [line(("This image cannot be previewed.", tones.WARN))]
    pixels = Image.alpha_composite(Image.new("RGBA", small.size, "white"), small).convert("RGB").tobytes()

    def colour(x: int, y: int) -> str:
        start = 3 * (y * small.width + x)
        return f"#{pixels[start : start + 3].hex()}"

    rows = (
        Content.assemble(*(("▄", f"{colour(x, y + 1)} on {colour(x, y)}") for x in range(small.width)))
        for y in range(0, small.height, 2)
    )
    return [size, *(Line(row, BAR, BAR, words=False) for row in rows)]
