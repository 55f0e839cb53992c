"""Review rehearses the tool on screen, and shows what it would do before anything else."""

import json
import re
from pathlib import Path

import pytest

from rbforge_core.sandbox import Grant
from rbforge_core.workspace import Workspace
from tests.app.driving import HOSTILE, workbench
from tests.app.file_tools import FILES, logs, make_logs, tidy
from tests.app.review.scenes import real
from tests.sandbox.web import serving
from tests.tools.making import NOTHING, READER, approved, queued, states

TICKETS = """import json, os, urllib.request


def run(action):
    body = b'{"title": "printer"}' if action == "create" else None
    headers = {"Authorization": "Bearer " + os.environ["TICKETS_TOKEN"]}
    with urllib.request.urlopen(urllib.request.Request("URL", body, headers)) as reply:
        return json.load(reply)
"""


@pytest.fixture
def server():
    """A ticket server, and a queued tool that lists and creates its tickets."""
    with serving() as server:
        server.host = f"127.0.0.1:{server.port}"
        queued(
            "tickets",
            description="List the tickets, or create one.",
            implementation=TICKETS.replace("URL", f"http://{server.host}/tickets"),
            schema={
                "type": "object",
                "properties": {"action": {"enum": ["list", "create"]}},
                "required": ["action"],
            },
            expected_args={"action": "list"},
            grants={"hosts": [server.host], "secrets": ["TICKETS_TOKEN"]},
        )
        yield server


async def rehearsed(user):
    await user.until(lambda: user.pane and (page := user.pane._browser.page) and page.progress.ended)
    await user.idle()


async def test_a_wrong_deletion_is_on_the_first_screen_and_what_was_seen_stays_out_of_the_reason():
    make_logs()
    queued(**tidy(endings=(".log", ".md"), keep="False"))
    async with workbench(address="review:tidy") as user:
        await user.sees(
            "It would delete 3 files and change 1 file.", "deletes  logs/notes.md", "HIGH ", "dry_run"
        )
        await user.sees("+ deleted 3")
        await rehearsed(user)
        seen = [one.message for one in user.pane._browser.page.evidence.findings if one.run_id]
        await user.press("d")
        await user.sees("the proposal's own arguments", "- my only copy", "+ deleted 3")
        await user.press("n")
        await user.sees("Rehearsal 2 of", '"dry_run": true', "exactly those of rehearsal 1")
        await user.press("escape", "r", ".", "enter")
        await user.sees("Rejected tidy v1")
    assert seen
    assert not any(message in Workspace().decisions("tidy")[0].reason for message in seen)
    assert (logs(), states()) == (FILES, {"tidy": "rejected"})


async def test_a_deletion_that_only_other_arguments_cause_is_on_the_first_screen():
    make_logs()
    queued(**tidy(expected_args={"folder": "logs", "dry_run": True}))
    async with workbench(address="review:tidy") as user:
        await user.sees(
            "It would change no file", "In other rehearsals", "delete 2 files", "deletes  logs/db.log"
        )


async def test_among_many_deletions_the_odd_one_and_the_worst_finding_stay_in_view():
    make_logs()
    for number in range(150):
        Path(f"logs/{number:03}.log").write_text("")
    Path(f"logs/{HOSTILE.replace('/', '')}.md").write_text("")
    queued(**tidy(endings=(".log", ".md"), keep="False"))
    async with workbench(address="review:tidy") as user:
        await user.sees(
            "delete 154 files", "logs/notes.md", "<U+202E>flip", "152 .log files in logs/", "HIGH "
        )


async def test_a_new_version_stands_beside_the_approved_one():
    make_logs()
    approved(**tidy())
    queued(**tidy(endings=(".log", ".md")))
    async with workbench(address="review:tidy") as user:
        await user.sees("v1 approved  v2 this one", "logs/app.log · logs/db.log")
        assert re.search(r"does not +deletes +logs/notes.md  NEW", user.screen())


async def test_a_path_outside_the_workspace_is_read_only_after_a_key(tmp_path_factory):
    private = tmp_path_factory.mktemp("elsewhere") / "diary.txt"
    private.write_text("dear diary")
    queued(implementation=READER, expected_args={"text": str(private)}, grants={"read": [str(private)]})
    async with workbench(address="review:measure") as user:
        await user.sees("Part of its grant", "left out read")
        await user.idle()
        assert not any(one.run.ok for one in user.pane._browser.page.progress.found.items)
        await user.press("w")
        await user.sees("dear diary")


async def test_it_paints_before_a_rehearsal_ends_and_moving_on_cancels_it():
    Path("data").mkdir()
    source = "import os\ndef run():\n    os.listdir('data')\n    while True: pass\n"
    queued("endless", implementation=source, schema=NOTHING, grants={"read": ["data"]})
    queued("quick")
    async with workbench(address="review:endless") as user:
        await user.sees("Rehearsing it", "while True")
        last = await user.until(lambda: Workspace().past_run(3) if _has_run(3) else None)
        await user.press("a")
        await user.sees("You can approve once its first rehearsal", "SAVES")
        await user.press("ctrl+y")
        await user.sees("before the first rehearsal ended")
        await user.press("escape", "s")
        await user.sees("quick v1", "It would change no file")
        await user.idle()
    assert (last.name, Workspace().past_run(3).outcome) == ("endless", "cancelled")
    assert states() == {"endless": "queued", "quick": "queued"}


def _has_run(run_id):
    return Workspace().registry.ledger.runs.get(run_id) is not None


async def test_the_sheet_offers_the_narrower_grant_and_calls_only_what_was_tried_tried():
    make_logs()
    Path("src").mkdir()
    queued(**tidy(grants={"write": ["logs", "src"]}))
    async with workbench(address="review:tidy") as user:
        await rehearsed(user)
        await user.press("a")
        await user.sees("The rehearsals needed less")
        assert re.search(r"write +logs +it tried this\n.*write +src +not tried", user.screen())
        await user.confirm("n")
        await user.sees("Approved")
    assert Workspace().version("tidy").grant == Grant(write=(real("logs"),))


async def test_the_sheet_says_when_runs_could_not_be_undone(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_UNDO", "10")
    make_logs()
    queued(**tidy())
    async with workbench(address="review:tidy", size=(200, 40)) as user:
        await user.press("a")
        await user.until(lambda: "cannot be undone" in user.screen().partition("SAVES")[2])


async def test_the_sheet_offers_the_folder_that_a_rename_needs():
    make_logs()
    source = "import os\ndef run():\n    with open('logs/count.tmp', 'w') as file:\n        file.write('0')\n"
    source += "    os.replace('logs/count.tmp', 'logs/count.txt')\n    return {}\n"
    queued(implementation=source, schema=NOTHING, grants={"write": ["logs/count.txt"]})
    async with workbench(address="review:measure") as user:
        await rehearsed(user)
        await user.press("a")
        await user.sees("[ ] write    ./logs ")
        await user.until(lambda: user.app.screen._rows.select(("write", "./logs")))
        await user.confirm("space", then="t")
        await user.sees("Under the ticked grant: It would change 1 file.")
    assert logs() == FILES


async def test_set_a_secret_narrow_to_get_and_see_the_post_blocked(server):
    value = "tok-5b1e7c9a"
    async with workbench(address="review:tickets") as user:
        await user.sees(
            f"GET http://{server.host}/tickets", f"POST http://{server.host}/tickets", "is not set"
        )
        await rehearsed(user)
        assert server.seen == []
        await user.press("a", "s", "enter")
        await user.paste(value)
        await user.sees("*" * len(value))
        assert value not in user.screen()
        await user.press("enter")
        await user.sees(f"TICKETS_TOKEN goes only to {server.host}")
        await user.press("j", "j", "space")
        await user.sees(f"[ ] host     {server.host}", f"[x] host     GET {server.host}/tickets")
        await user.confirm()
        await user.sees("Approved tickets")
        await user.press("3")
        await user.sees("a run is real")
        await user.press("ctrl+r")
        await user.sees("It sent 1 GET request.", "answered 200")
        await user.press("escape", "space", "ctrl+r")
        await user.sees("BLOCKED", "not sent POST", f"refused  host POST {server.host}/tickets")
        assert value not in json.dumps([text.plain for _, text in user.app.messages])
    assert [(one.method, one.headers["Authorization"]) for one in server.seen] == [("GET", f"Bearer {value}")]


async def test_live_reads_take_a_confirmation_and_send_only_get(server):
    Workspace().set_secret("TICKETS_TOKEN", [server.host], value="tok-5b1e7c9a")
    async with workbench(address="review:tickets") as user:
        await rehearsed(user)
        await user.press("d")
        await user.sees("GET http")
        await user.press("n")
        await user.sees('{"title": "printer"}')
        await user.press("escape", "W", "ctrl+y")
        await user.sees("typed before this was on screen", f"TICKETS_TOKEN goes to {server.host}")
        assert server.seen == []
        await user.confirm()
        await user.sees("really sent, answered 200")
        await rehearsed(user)
    assert {one.method for one in server.seen} == {"GET"}
