"""Random file operations give the same changes for real and in each staging, and can be taken back."""

import os

import pytest

from tests.sandbox import random_edits
from tests.sandbox.ordinary_user import NOBODY, run_as_nobody


def test_as_this_user(monkeypatch):
    monkeypatch.setenv("RBFORGE_STAGING", "")
    random_edits.check_seeds(range(1, 30))


@pytest.mark.skipif(os.getuid() != 0, reason="the other test already runs as an ordinary user")
def test_as_an_ordinary_user():
    done = run_as_nobody(random_edits, "30")
    assert done.stdout.startswith(str(NOBODY)), done.stderr
