"""Taking private arguments out of a draft before it is stored."""

import json
from collections.abc import Iterable

from rbforge_core.base.private_arguments import PrivateArguments
from rbforge_core.tools.form.field_specs import FieldKind


def without_private(text: str, schemas: Iterable[object]) -> str:
    """A stored draft with nothing that any of a tool's `schemas` marks as private."""
    for private in filter(None, map(PrivateArguments, schemas)):
        stored = json.loads(text)
        stored["value"] = private.omitted(stored["value"])
        # There is no telling what is in JSON as it was typed, which may not parse.
        stored["unfinished"] = None
        stored["typed"] = [
            [place, typed, kind, fault]
            for place, typed, kind, fault in stored["typed"]
            if kind != FieldKind.JSON.name and not private.covers(tuple(place))
        ]
        stored["files"] = [entry for entry in stored["files"] if not private.covers(tuple(entry[0]))]
        text = json.dumps(stored)
    return text
