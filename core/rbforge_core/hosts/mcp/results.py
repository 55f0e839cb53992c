"""An answer as an MCP result that every client can take."""

import base64
from collections.abc import Callable

from mcp import types

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.clipping import clip_json
from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError, error_text
from rbforge_core.base.limits import size_text
from rbforge_core.base.private_calls import PrivateCalls
from rbforge_core.hosts.answer_text import answer_text
from rbforge_core.ledger.retention import run_folder
from rbforge_core.tools.offering.toolbox import Toolbox
from rbforge_core.tools.runs.images import split_images

# The TypeScript SDK drops the connection at 10 MiB. Its buffer may also hold the start of the next message.
LARGEST_MESSAGE = 9 * 1024 * 1024
_CUT_TO_CHARACTERS = 50_000
# What model APIs accept in one message.
_MOST_IMAGES, _IMAGE_BYTES = 20, 3_500_000


def tool_result(answer: Json, *, is_error: bool, keep_whole: Callable[[], str]) -> types.CallToolResult:
    """`keep_whole` is called if the answer has to be cut, and says where the whole of it is."""
    # A model reads the content, so an image is not spelled out there. A program gets the whole answer.
    noted, images = split_images(answer.get("result"), _MOST_IMAGES, _IMAGE_BYTES)
    readable = answer | {"result": noted} if images else answer
    pictures = [
        types.ImageContent(data=base64.b64encode(image.data).decode(), mime_type=image.media_type)
        for image in images
    ]

    def result(content: Json, structure: Json) -> types.CallToolResult:
        text, escaped = answer_text(content)
        return types.CallToolResult(
            content=[types.TextContent(text=text), *pictures],
            structured_content=None if escaped else structure,
            is_error=is_error,
        )

    whole = result(readable, answer)
    size = message_size(whole)
    if size <= LARGEST_MESSAGE:
        return whole
    clipped = clip_json(readable, _CUT_TO_CHARACTERS)
    changed = ", ".join(key for key in answer if clipped.get(key) != answer[key])
    note = f"The whole message would take {size_text(size)}, more than clients accept, so {changed} was cut."
    cut = {"cut": ""} | clipped | {"cut": f"{note} {keep_whole()}"}
    return result(cut, cut)


def message_size(part: types.CallToolResult | types.Tool) -> int:
    return len(part.model_dump_json(by_alias=True, exclude_none=True).encode())


def keep_whole(toolbox: Toolbox, name: str, arguments: Json, answer: Json) -> str:
    """Save a run's answer among that run's files, so that purging the run erases it too."""
    if not answer.get("run_id"):
        return "Ask for less to see the rest."
    try:
        private = PrivateCalls(toolbox.schema_of)
        private.learn(name, arguments)
        path = run_folder(toolbox.registry.ledger.db, answer["run_id"]) / "answer.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        text = answer_text(private.values.mask(answer, keys=True))[0]
        write_atomic(path, text.encode(), mode=0o600, durable=False)
    except (RBForgeError, OSError) as error:
        return f"The whole could not be saved: {error_text(error)}"
    return f"The whole is in {path}"
