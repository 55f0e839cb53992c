"""A proposal that asks for more time or memory."""

import pytest

from rbforge_core.workspace import Workspace
from tests.tools.making import NOTHING, forged

SLEEPS = "import time\n\ndef run():\n    time.sleep(1.2)\n    return 'done'\n"
GROWS = "def run():\n    return len(bytes(600 << 20))\n"


def approve(result):
    Workspace().review("test").approve(result["name"], result["digest"])


def test_a_timeout_says_how_to_ask_and_only_an_approval_gives_the_time(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_RUN_SECONDS", "1")
    failed = forged(schema=NOTHING, implementation=SLEEPS, status="sandbox_failed")
    assert 'forge it with limits={"seconds": 60}' in failed["error"]

    asking = forged(schema=NOTHING, implementation=SLEEPS, limits={"seconds": 60}, status="review_queued")
    assert "it asks for 60 seconds" in asking["message"]
    approve(asking)
    assert Workspace().run("measure", {}).result == "done"


def test_memory_is_shown_to_the_reviewer_and_withheld_until_approved():
    assert (
        'limits={"memory_mb": 2048}'
        in forged(schema=NOTHING, implementation=GROWS, status="sandbox_failed")["error"]
    )
    asking = forged(schema=NOTHING, implementation=GROWS, limits={"memory_mb": 1024}, status="review_queued")
    asks = Workspace().evidence("measure").summary()["ASKS"]
    assert ("NEW up to 1 GB of memory", True) in asks
    for call in (Workspace().trial, Workspace().rehearse):
        assert "once a person approves it" in call("measure", {}).error
    approve(asking)
    for call in (Workspace().run, Workspace().rehearse):
        assert call("measure", {}).result == 600 << 20


def test_limits_within_the_defaults_need_no_review_and_still_bind():
    forged(body="return len(bytes(int(text) << 20))", expected_args={"text": "1"}, limits={"memory_mb": 200})
    assert "went over the 200 MB that it asked for" in Workspace().run("measure", {"text": "300"}).error


def test_a_tool_admitted_by_rule_never_passes_the_defaults_of_the_day(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_RUN_MEMORY", "2GB")
    forged(schema=NOTHING, implementation=GROWS, limits={"memory_mb": 1024})
    monkeypatch.delenv("RBFORGE_LIMIT_RUN_MEMORY")
    assert Workspace().run("measure", {}).outcome == "memory_limit"


@pytest.mark.parametrize("limits", [{"seconds": 60}, {"memory_mb": 1024}])
def test_asking_for_more_excuses_no_other_failure(limits):
    forged(body="return 1 / 0", limits=limits, status="sandbox_failed")
