"""Telling whether two spellings of a path name the same file."""


def same_file(one: str, other: str) -> bool:
    """True if either is the end of the other, whichever slashes they use."""
    short, long = sorted((_parts(one), _parts(other)), key=len)
    return bool(short) and long[-len(short) :] == short


def _parts(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").split("/") if part not in ("", ".", "..")]
