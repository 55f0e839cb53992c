"""Driving the workbench as a user does: press keys, wait for text, read the screen."""

import asyncio
import time
from contextlib import asynccontextmanager
from pathlib import Path

from textual import events
from textual._context import visible_screen_stack

from rbforge_core.base.addresses import parse_address
from rbforge_core.base.visible import count_hidden
from rbforge_tui.app import Workbench

HOSTILE = "a[/bold]b args[path] [/ \x1b[8mhid \u202eflip \u200b \U000e0068\U000e0069 \x9b31m é 漢字"


class User:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def pane(self):
        return self.app.switcher.pane

    def strips(self):
        # Without this, what lies behind a dialog is drawn and cached as blank.
        visible_screen_stack.set(self.app._background_screens)
        return self.app.screen._compositor.render_strips()

    def rows(self):
        """The screen, one string for each row."""
        return [strip.text.rstrip() for strip in self.strips()]

    def screen(self):
        return "\n".join(self.rows())

    async def press(self, *keys):
        """Keys as the action table spells them, typed without a pause between them."""
        for key in keys:
            character = " " if key == "space" else key if len(key) == 1 else None
            self.app.post_message(events.Key(key, character))
        await self.settle()

    async def confirm(self, *keys, then="ctrl+y"):
        """Press `keys`, wait until the sheet in front is painted, and only then confirm it."""
        await self.press(*keys)
        await self.until(lambda: getattr(self.app.screen, "painted_at", None))
        await self.press(then)

    async def type(self, text):
        await self.press(*("space" if character == " " else character for character in text))

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.settle()

    async def settle(self):
        """Wait until the keys are handled and drawn. Engine calls may still be running: use `sees`."""
        handled = asyncio.Event()
        if self.app.is_running and self.app.call_later(handled.set):
            await self.until(lambda: handled.is_set() or not self.app.is_running)
            await self.pilot.pause(0)

    async def idle(self):
        """Wait until no engine call is running."""
        await self.until(lambda: not any(worker.group == "engine" for worker in self.app.workers))
        await self.settle()

    async def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert not self.app.faults, self.app.faults[0]
            assert self.app._exception is None, "the app crashed"
            assert time.monotonic() < deadline, f"it never happened; the screen:\n{self.screen()}"
            await asyncio.sleep(0.01)
        return value

    async def sees(self, *texts):
        """Wait until all of `texts` are on the screen."""
        await self.until(lambda: (screen := self.screen()) and all(text in screen for text in texts))
        assert_harmless(self.screen())

    async def sees_no(self, text):
        await self.until(lambda: text not in self.screen())

    async def resize(self, width, height):
        await self.pilot.resize_terminal(width, height)
        await self.settle()


def assert_harmless(screen):
    """No character on the screen is one that a terminal would obey or hide."""
    assert count_hidden(screen) == 0


@asynccontextmanager
async def workbench(memory="memory.rbmem", address=None, *, size=(80, 24), rbmem_cli=None):
    """The real app on a real memory file. A fault in any engine call fails the test."""
    start = parse_address(address) if isinstance(address, str) else address
    app = Workbench(Path(memory), address=start, rbmem_cli=rbmem_cli)
    async with app.run_test(size=size) as pilot:
        user = User(pilot)
        await user.settle()
        yield user
        assert not app.faults, app.faults[0]
