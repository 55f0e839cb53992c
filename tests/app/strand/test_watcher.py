"""A watcher stepped by hand, to see it part of the way through verifying."""

from pathlib import Path

import pytest

from rbforge_core.workspace import Workspace
from rbforge_screens.strand import watcher as watcher_module
from rbforge_screens.strand.selection import watcher_for
from rbforge_screens.strand.snapshot import StrandQuery
from rbforge_screens.strand.watcher import StrandWatcher
from tests.app.strand.strands import write

PATH = Path("run.strand")


@pytest.fixture
def watcher(monkeypatch):
    monkeypatch.setattr(watcher_module, "_CATCH_UP_SECONDS", 0)
    monkeypatch.setattr(watcher_module, "_SLICE_SECONDS", 0)
    write("." * 20 + "f" + "." * 280, checkpoint_every=100)
    return StrandWatcher(StrandQuery(PATH), Workspace())


def test_the_newest_event_is_shown_before_the_replay_reaches_it(watcher):
    snapshot = watcher.snapshot(10)
    assert snapshot.view.row.n == 301
    assert snapshot.view.detail.why
    assert snapshot.overview.replay_to == 0
    progress = []
    while watcher.work(in_front=True):
        progress.append(watcher.snapshot(10).overview.progress)
    assert progress == sorted(progress)
    assert progress[0] < 0.1
    assert progress[-1] == 1


def test_a_search_that_ran_ahead_of_the_replay_is_made_again(watcher):
    watcher = watcher_for(StrandQuery(PATH, filter="approach=diagnose"), watcher, Workspace())
    early = watcher.snapshot(10)
    assert early.searching
    assert not early.rows
    while watcher.work(in_front=True):
        pass
    late = watcher.snapshot(10)
    assert not late.searching
    assert list(late.rows) == [20]
