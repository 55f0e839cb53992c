"""Telling whether two spellings of a path name the same file."""

from unicodedata import normalize


def same_file(one: str, other: str) -> bool:
    """True if either is the end of the other, whichever slashes they use."""
    short, long = sorted((_parts(one), _parts(other)), key=len)
    return bool(short) and long[-len(short) :] == short


def plain(path: str) -> str:
    """With forward slashes, and accents composed: macOS may write them apart."""
    return normalize("NFC", path).replace("\\", "/")


def _parts(path: str) -> list[str]:
    return [part for part in plain(path).split("/") if part not in ("", ".", "..")]
