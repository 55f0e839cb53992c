"""Decoding an untrusted image in a process of its own, so that a bad one cannot hang or crash the app.

That process runs this file, with the image on standard input.
"""

import io
import resource
import struct
import subprocess
import sys
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

# The process is not in the sandbox, so only the most common decoders see the bytes.
_FORMATS = ("PNG", "JPEG", "GIF")
_MOST_PIXELS = 25_000_000
_MOST_MEMORY = 1 << 30
_MOST_CPU_SECONDS = 2
_MOST_SECONDS = 15
_LARGEST = (400, 400)
_SIZES = struct.Struct("4I")


class Thumbnail(NamedTuple):
    full_size: tuple[int, int]
    size: tuple[int, int]
    rgb: bytes
    """Empty if the image has too many pixels to decode."""


@lru_cache(maxsize=8)
def thumbnail_of(data: bytes) -> Thumbnail | None:
    """None if the image is damaged, is in another format, or takes too much time or memory."""
    # With -P, nothing is imported from this file's folder or from the workspace.
    command = [sys.executable, "-P", __file__]
    try:
        done = subprocess.run(command, input=data, capture_output=True, check=True, timeout=_MOST_SECONDS)
        sizes = _SIZES.unpack_from(done.stdout)
    except (OSError, subprocess.SubprocessError, struct.error):
        return None
    return Thumbnail(sizes[:2], sizes[2:], done.stdout[_SIZES.size :])


def _decode(data: bytes) -> bytes:
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = None
    with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
        if image.width * image.height > _MOST_PIXELS:
            return _SIZES.pack(*image.size, 0, 0)
        small = image.convert("RGBA")
        small.thumbnail(_LARGEST, Image.Resampling.BOX)
        on_white = Image.alpha_composite(Image.new("RGBA", small.size, "white"), small)
        return _SIZES.pack(*image.size, *small.size) + on_white.convert("RGB").tobytes()


if __name__ == "__main__":
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_CPU: _MOST_CPU_SECONDS,
        resource.RLIMIT_AS: _MOST_MEMORY,
    }
    for kind, most in limits.items():
        # A lower limit may be in force already, and macOS cannot limit memory.
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (most, most))
    sys.stdout.buffer.write(_decode(sys.stdin.buffer.read()))
