"""A watch stepped by hand, to see it part of the way through verifying."""

from pathlib import Path

import pytest

from rbforge_screens.strand import watch as watch_module
from rbforge_screens.strand.scene import Wanted
from rbforge_screens.strand.watch import Watch
from tests.app.strand.strands import write

PATH = Path("run.strand")


@pytest.fixture
def watch(monkeypatch):
    monkeypatch.setattr(watch_module, "_CATCH_UP_SECONDS", 0)
    monkeypatch.setattr(watch_module, "_SLICE_SECONDS", 0)
    write("." * 20 + "f" + "." * 280, checkpoint_every=100)
    return Watch(PATH)


def test_the_newest_event_is_shown_before_the_replay_reaches_it(watch):
    scene = watch.scene(Wanted(PATH), 10)
    assert scene.view.row.n == 301
    assert scene.view.detail.why
    assert scene.overview.replay_to == 0
    progress = []
    while watch.work():
        progress.append(watch.scene(Wanted(PATH), 10).overview.progress)
    assert progress == sorted(progress)
    assert progress[0] < 0.1
    assert progress[-1] == 1


def test_a_search_that_ran_ahead_of_the_replay_is_made_again(watch):
    wanted = Wanted(PATH, filter="approach=diagnose")
    early = watch.scene(wanted, 10)
    assert early.searching
    assert not early.rows
    while watch.work():
        pass
    late = watch.scene(wanted, 10)
    assert not late.searching
    assert list(late.rows) == [20]
