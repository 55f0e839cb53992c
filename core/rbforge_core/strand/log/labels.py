"""Labels that say who writes a strand. They live beside it, and verifying never reads them."""

import os
import re
import unicodedata
from collections.abc import Mapping

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.data import parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath, decode_text
from rbforge_core.strand.canonical import canon
from rbforge_core.strand.log.lines import BLOCK, open_file, sidecar

_SUFFIX = ".labels.json"
_MOST = 8
_KEY = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def check_labels(labels: object) -> dict[str, str]:
    if not isinstance(labels, Mapping):
        raise InputError("labels must map names to text")
    if len(labels) > _MOST:
        raise InputError(f"a strand takes at most {_MOST} labels, not {len(labels)}")
    for key, value in labels.items():
        if not isinstance(key, str) or not _KEY.fullmatch(key):
            raise InputError(f"a label's name must be 1 to 64 letters, digits or _.- and {key!r:.80} is not")
        if not isinstance(value, str) or not 1 <= len(value) <= 64 or any(map(_is_control, value)):
            raise InputError(f"the label {key} must be 1 to 64 characters, none a control character")
    return dict(labels)


def read_labels(strand: StrPath) -> dict[str, str]:
    """A strand's labels; none if their file is missing or damaged."""
    try:
        with open_file(sidecar(strand, _SUFFIX)) as file:
            return check_labels(parse_json(decode_text(file.read(BLOCK), "labels"), "labels"))
    except InputError:
        return {}


def merged_labels(strand: StrPath, labels: Mapping[str, str]) -> dict[str, str] | None:
    """The strand's labels with these added, or None if that changes nothing."""
    current = read_labels(strand)
    return None if labels.items() <= current.items() else check_labels({**current, **labels})


def write_labels(strand: StrPath, labels: Mapping[str, str]) -> None:
    path = sidecar(strand, _SUFFIX)
    # The user never named this file, so a link left in its place must not lead the write elsewhere.
    if os.path.islink(path):
        os.unlink(path)
    write_atomic(path, f"{canon(labels)}\n".encode(), durable=False)


def _is_control(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cs")
