"""Payloads as typed records, from real events and from damaged ones."""

from dataclasses import replace

import pytest

from rbforge_core.agent import narrate, trace_entries
from rbforge_core.agent.state import GoalState
from rbforge_core.base.errors import InputError
from tests.agent.driving import DONE, drive

JUNK = (None, 3, "x", [[]], {"a": [1]})


@pytest.fixture
def events():
    return drive(["thinking", ("list_dir", {}), DONE]).events


def test_every_event_has_a_record_that_holds_its_plain_values(events):
    for event in events:
        plain = {key: value for key, value in event.payload.items() if isinstance(value, str | int | float)}
        record = event.data._asdict()
        assert all(record[key] == value for key, value in plain.items() if key in record)
    assert events[-1].data.details == events[-1].payload["details"] != ""


def test_a_damaged_payload_is_narrated_and_a_foreign_one_is_passed_over(events):
    for event in events:
        for key in event.payload:
            for junk in JUNK:
                lines = narrate(replace(event, payload=event.payload | {key: junk}))
                assert all(isinstance(line, str) for line in lines)
    foreign = replace(events[-1], type="from_a_later_version")
    assert (foreign.data, narrate(foreign), list(trace_entries([foreign]))) == (None, [], [])


@pytest.mark.parametrize("read", [GoalState, lambda events: list(trace_entries(events))])
@pytest.mark.parametrize(
    ("kind", "key"),
    [("goal", "guardrails"), ("tools", "removed"), ("guardrail", "calls"), ("tool_output", "ok")],
)
def test_a_resume_and_a_replay_refuse_an_event_that_they_would_misread(events, read, kind, key):
    damaged = [replace(e, payload=e.payload | {key: "x"}) if e.type == kind else e for e in events]
    with pytest.raises(InputError, match=f"is not a sound {kind} event"):
        read(damaged)
