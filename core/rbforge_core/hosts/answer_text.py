"""A tool's answer as text that every client accepts."""

import json

from rbforge_core.base.data import Json
from rbforge_core.tools.offering.portable import SURROGATE


def answer_text(answer: Json) -> tuple[str, bool]:
    """`answer` as JSON, and whether it holds a lone surrogate, which can only travel as an escape."""
    text = json.dumps(answer, ensure_ascii=False)
    escaped = not text.isascii() and bool(SURROGATE.search(text))
    return json.dumps(answer) if escaped else text, escaped
