"""`python -m scripts.screenshot` makes the manual's pictures from the real app, on the demo."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from rbforge_core.hosts.demo import FIRST_TOOL, MENDED_TOOL, LiveAgent, build_demo
from tests.app.driving import User, workbench

PICTURES = Path(__file__).resolve().parent.parent / "docs" / "pictures"
_SHOWN_FOLDER = "/home/you/bakery"


async def take_pictures(folder: Path) -> dict[str, str]:
    """Each picture's SVG by its name."""
    pictures = {}

    async def take(name: str, user: User, *texts: str) -> None:
        await user.sees(*texts)
        await user.idle()
        pictures[name] = _portable(user.app.export_screenshot(title="rbforge", simplify=True), folder)

    workspace = build_demo(folder)
    async with workbench(workspace.path, f"review:{FIRST_TOOL}") as user:
        await take("review", user, "bakery-orders.csv, though", "opens the diffs", "contained")
        await user.press("s")
        await user.sees("search_files v1", "opens the diffs")
        await user.press("a")
        await take("grant-sheet", user, "SAVES", str(folder))
        await user.press("escape", "3")
        await user.sees(MENDED_TOOL)
        await user.press("enter")
        await user.sees("sends")
        await user.press("ctrl+r")
        await take("sandbox", user, "It deleted 2 files", "U undo")
        await user.press("U")
        await take("undo", user, "bring back")
        await user.confirm()
        await user.sees("Undid run")
    with LiveAgent(workspace) as agent:
        agent.wait_until_held()
        async with workbench(workspace.path, agent.strand) as user:
            await take("strand", user, "ALERT", "HELD", "no damage")
            await user.press("2")
            await user.sees("waiting for you")
            await user.press("c")
            await take("held-call", user, "Held call 1 of 1")
    return pictures


def _portable(svg: str, folder: Path) -> str:
    # An image is not allowed to fetch fonts, so the links to them only add weight.
    svg = re.sub(r"@font-face\s*\{.*?\}\s*", "", svg, flags=re.S)
    # Some viewers would otherwise drop the spaces between columns.
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    # Text is stretched to the width that it had, so the stand-in is padded to the same length.
    padding = "&#160;" * (len(str(folder)) - len(_SHOWN_FOLDER))
    return re.sub(re.escape(str(folder)) + r"([\w/.-]*)", rf"{_SHOWN_FOLDER}\1{padding}", svg)


def main() -> None:
    with tempfile.TemporaryDirectory() as state, tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.environ["RBFORGE_HOME"] = state
        pictures = asyncio.run(take_pictures(Path(folder).resolve()))
    PICTURES.mkdir(exist_ok=True)
    for name, svg in pictures.items():
        if "/tmp" in svg or Path(state).name in svg:
            raise SystemExit(f"{name}.svg would show a path of this machine")
        (PICTURES / f"{name}.svg").write_text(svg, "utf-8")


if __name__ == "__main__":
    main()
