"""A run's record and its undo, in the Sandbox and in the Registry."""

import os
from pathlib import Path

from rbforge_core.sandbox import Outcome
from rbforge_core.workspace import Workspace
from rbforge_screens.common.outcomes import outcome_sentence
from tests.app.driving import workbench
from tests.app.file_tools import FILES, logs, make_logs, tidy
from tests.sandbox.web import serving
from tests.tools.making import NOTHING, approved, queued


async def test_rehearse_run_and_undo_in_the_sandbox():
    make_logs()
    approved(**tidy())
    async with workbench(address="sandbox:tidy") as user:
        await user.sees("a run is real")
        await user.press("f6")
        await user.sees(
            "nothing was real", "It would delete 2 files and change 1 file.", "deletes  logs/app.log"
        )
        assert logs() == FILES
        await user.press("U")
        await user.sees("nothing in a rehearsal is real")
        await user.press("ctrl+r")
        await user.sees("It deleted 2 files and changed 1 file.", "deleted  logs/app.log", "U undo")
        await user.press("d")
        await user.sees("- started", "+ deleted 2")
        await user.press("U", "ctrl+y")
        await user.sees("typed before this was on screen", "[x]  bring back    logs/app.log", "change back")
        assert "app.log" not in logs()
        await user.confirm()
        await user.sees("Undid run", "This undid an earlier run")
        await user.press("enter")
        await user.sees("this is an undo")
    assert logs() == FILES


async def test_comparing_a_rehearsal_with_the_active_version_makes_nothing_real():
    make_logs()
    approved(**tidy())
    queued(**tidy(endings=(".log", ".md")))
    async with workbench(address="sandbox:tidy@2") as user:
        await user.sees("sends")
        await user.press("f6")
        await user.sees("It would delete 3 files")
        await user.press("=", "enter")
        await user.sees("They differ")
    assert logs() == FILES


async def test_in_the_registry_a_file_edited_since_is_left_and_the_others_can_be_picked():
    make_logs()
    approved(**tidy())
    run = Workspace().run("tidy", {"folder": "logs"})
    Path("logs/count.txt").write_text("edited by hand\n")
    async with workbench(address="tool:tidy") as user:
        await user.sees("Overview")
        await user.press("h")
        await user.sees("It deleted 2 files and changed 1 file.", "deleted  logs/db.log")
        await user.press("U")
        await user.sees(f"Undo run {run.id}", "leave alone   logs/count.txt", "2 of 3 files")
        await user.press("space")
        await user.sees("would lose what it holds now")
        await user.confirm("j", "space")
        await user.sees("Undid run", "restored logs/db.log")
    assert logs() == {"db.log": "opened\n", "notes.md": "my only copy\n", "count.txt": "edited by hand\n"}


async def test_a_file_edited_while_the_sheet_is_open_stops_the_undo():
    make_logs()
    approved(**tidy())
    run = Workspace().run("tidy", {"folder": "logs"})
    async with workbench(address=f"run:{run.id}") as user:
        await user.sees("It deleted")
        await user.press("U")
        await user.sees("what the run did to 3 files")
        Path("logs/app.log").write_text("new\n")
        await user.confirm()
        await user.sees("nothing was changed, because logs/app.log")
    assert "db.log" not in logs()


async def test_the_confirmation_lists_the_requests_that_cannot_be_undone():
    os.mkdir("out")
    with serving() as server:
        url = f"http://127.0.0.1:{server.port}/notify"
        source = "import urllib.request\ndef run():\n    open('out/sent', 'w').close()\n"
        source += f"    urllib.request.urlopen({url!r}, b'done').close()\n    return {{}}\n"
        approved(
            implementation=source,
            schema=NOTHING,
            grants={"write": ["out"], "hosts": [f"127.0.0.1:{server.port}"]},
        )
        run = Workspace().run("measure", {})
    async with workbench(address=f"run:{run.id}") as user:
        await user.sees("It made 1 file and sent 1 POST request.")
        await user.press("U")
        await user.sees("remove        out/sent", "1 request, which cannot be undone", f"  POST {url}")
        await user.confirm()
        await user.sees("Undid run")
    assert os.listdir("out") == []


def test_no_two_outcomes_are_explained_alike():
    assert len({outcome_sentence(outcome).plain for outcome in Outcome}) == len(Outcome)
