"""The images in a result: whole PNG, JPEG, GIF or WebP files, in base64 or as data URLs."""

import binascii
import re
from typing import Any, NamedTuple

from rbforge_core.base.limits import size_text

_START = re.compile(r"(?:data:image/[\w.+-]{1,20};base64,)?(?=iVBORw0KGgo|/9j/|R0lGOD|UklGR)")
# How each file begins and ends. A model's server refuses a whole conversation for one image that is cut off.
_FORMATS = {
    "png": (b"\x89PNG\r\n\x1a\n", b"IEND\xaeB`\x82"),
    "jpeg": (b"\xff\xd8\xff", b"\xff\xd9"),
    "gif": (b"GIF8", b"\0;"),
}


class ResultImage(NamedTuple):
    format: str
    data: bytes

    @property
    def media_type(self) -> str:
        return f"image/{self.format}"

    def __str__(self) -> str:
        return f"{self.format.upper()} image, {size_text(len(self.data))}"


def image_in(value: object) -> ResultImage | None:
    if not isinstance(value, str) or not (start := _START.match(value)):
        return None
    try:
        data = binascii.a2b_base64("".join(value[start.end() :].split()), strict_mode=True)
    except ValueError:
        return None
    if data[8:12] == b"WEBP" and int.from_bytes(data[4:8], "little") == len(data) - 8:
        return ResultImage("webp", data)
    whole = (name for name, (head, tail) in _FORMATS.items() if data.startswith(head) and data.endswith(tail))
    return next((ResultImage(name, data) for name in whole), None)


def split_images(result: Any, most: int, room: float) -> tuple[Any, list[ResultImage]]:
    """The result with a note in place of each image, and those images: at most `most`, in `room` bytes."""
    images: list[ResultImage] = []

    def replaced(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: replaced(part) for key, part in value.items()}
        if isinstance(value, list):
            return [replaced(part) for part in value]
        image = image_in(value) if len(images) < most else None
        if image is None or sum(len(one.data) for one in (*images, image)) > room:
            return value
        images.append(image)
        return f"[image {len(images)}: {image}]"

    return replaced(result), images
