"""A proposal as a file for a person to edit."""

import json
from contextlib import suppress

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import decode_text
from rbforge_core.tools.proposals.files.block import with_block
from rbforge_core.tools.proposals.files.reading import python_fields

_TEMPLATE = '''\
from collections import Counter
from typing import Annotated


def run(text: str, top: Annotated[int, {{"minimum": 1}}] = 5) -> dict:
    """List the commonest words in a text.

    Args:
        text: The text to read.
        top: How many words to list.
    """
    counts = Counter(text.lower().split())
    return {{"words": counts.most_common(top)}}


# /// rbforge
# # The docstring above is the description, and the type hints make the schema.
# name: {name}
# category: analysis
#
# # For the test when it is forged:
# # expected_args: {{text: to be or not to be}}
# # expected_output_keys: [words]
#
# # Files, programs, hosts and memory sections need a grant, and so a review:
# # grants: {{read: [./logs], write: [], exec: [git], hosts: [], sections: []}}
# ///
'''


def template(name: str = "my_tool") -> tuple[str, str]:
    """The file suffix and text of a small tool that forges as it stands."""
    return ".py", _TEMPLATE.format(name=json.dumps(name))


def editable(fields: Json) -> tuple[str, str]:
    """A file suffix and a text, to be saved as UTF-8, that `read_proposal` reads as exactly `fields`.

    It is Python unless a text file cannot carry the source, as with a bare CR or a lone surrogate.
    Then it is JSON, with one string for each line of the source.
    """
    source: str = fields["implementation"]
    stated = {key: value for key, value in fields.items() if key != "implementation"}
    # What the code already shows is left out of the block, so that editing the code changes it too.
    for shown in (("description", "schema"), ("schema",), ("description",), ()):
        text = with_block(source, {key: value for key, value in stated.items() if key not in shown})
        with suppress(InputError, UnicodeError):
            if _same(python_fields(decode_text(text.encode(), "draft"), "draft", ""), fields):
                return ".py", text
    return ".json", json.dumps(stated | {"implementation": source.splitlines(keepends=True)}, indent=2) + "\n"


def _same(one: Json, other: Json) -> bool:
    # As JSON, because Python holds 1, 1.0 and True equal.
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
