import json

import pytest

from rbforge_core.sandbox import Effect, Execution, Grant, Outcome, PathChange, RecordedRequest


def test_an_execution_survives_json():
    execution = Execution(
        Outcome.BLOCKED,
        result={"lines": [1, 2]},
        error="blocked by the sandbox",
        line=3,
        traceback="Traceback",
        stdout="out",
        stderr="err",
        effects=(Effect("exec", "/bin/ls", False, "ls -l"),),
        missing=Grant(exec=("/bin/ls",)),
        containment="landlock+seccomp",
        duration_ms=1.5,
        peak_memory=4096,
        returncode=1,
        changes=(PathChange("a.txt", "created", "+a"), PathChange("b.bin", "deleted")),
        requests=(RecordedRequest("POST", "https://api.test/", {"Accept": "*/*"}, "{}", 200),),
        programs=(("ls", "-l"),),
        skipped=(".env",),
        staging="copy",
        caveats=("a.txt has another name",),
    )
    restored = Execution.from_dict(json.loads(json.dumps(execution.to_dict())))
    assert restored == execution
    assert restored.outcome is Outcome.BLOCKED


def test_stored_details_may_omit_fields_and_hold_other_keys():
    stored = {
        "outcome": "ok",
        "line": None,
        "duration_ms": 2.0,
        "grant": {"read": ["/a"]},
        "result_kept": True,
    }
    assert Execution.from_dict(stored) == Execution(Outcome.OK, duration_ms=2.0)


def test_an_unknown_outcome_is_refused():
    with pytest.raises(ValueError, match="splendid"):
        Execution.from_dict({"outcome": "splendid"})
