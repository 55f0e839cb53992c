import threading

import pytest

from rbforge_core.workspace import Workspace
from rbforge_screens.common import type_ahead
from tests.app.driving import workbench
from tests.tools.making import queued, states


@pytest.fixture
def evidence_arrives(monkeypatch):
    """Reading a version's evidence hangs until the event is set."""
    released, read = threading.Event(), Workspace.evidence

    def held(*arguments, **options):
        released.wait()
        return read(*arguments, **options)

    monkeypatch.setattr(Workspace, "evidence", held)
    yield released
    released.set()


async def test_a_key_that_waits_too_long_is_dropped_and_never_acts_later(evidence_arrives, monkeypatch):
    digest = queued()["digest"]
    async with workbench(address="review:measure") as user:
        await user.sees("Reading the evidence")
        with monkeypatch.context() as patch:
            patch.setattr(type_ahead, "_READY_TIMEOUT_SECONDS", 0.1)
            await user.press("a")
        await user.sees("Still reading")
        evidence_arrives.set()
        await user.sees(digest[:8])
        await user.press("ctrl+y")
        await user.sees("opens the grant sheet")
    assert states() == {"measure": "queued"}


async def test_the_keys_behind_a_dropped_one_are_dropped_too(monkeypatch):
    queued("alpha")
    digest = queued("bravo")["digest"]
    async with workbench(address="review:bravo", size=(120, 40)) as user:
        await user.sees(digest[:8])
        monkeypatch.setattr(type_ahead, "_READY_TIMEOUT_SECONDS", 0.5)
        user.pane.ready_for = lambda verb: verb != "skip"
        await user.press("s", "a", "ctrl+y")
        await user.sees("Still reading")
        await user.idle()
    assert states() == {"alpha": "queued", "bravo": "queued"}


async def test_a_pane_that_is_not_ready_can_still_be_left():
    async with workbench(address="review:measure") as user:
        user.pane.ready_for = lambda _verb: False
        await user.press("1")
        await user.sees("[1 Registry]")


@pytest.mark.parametrize("patience", ["_PAUSE_SECONDS", "_BURST_WAIT_SECONDS"])
async def test_a_pane_can_be_left_from_behind_a_key_that_waits(evidence_arrives, monkeypatch, patience):
    monkeypatch.setattr(type_ahead, "_READY_TIMEOUT_SECONDS", 600)
    monkeypatch.setattr(type_ahead, patience, 0)
    queued()
    async with workbench(address="review:measure") as user:
        await user.sees("Reading the evidence")
        await user.press("a", "ctrl+y", "1")
        await user.sees("[1 Registry]")
        evidence_arrives.set()
        await user.idle()
        assert user.app.screen is user.app.main_screen
    assert states() == {"measure": "queued"}
