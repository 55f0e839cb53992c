from rbforge_core.sandbox import Grant
from rbforge_core.workspace import Workspace
from tests.app.driving import workbench
from tests.app.review.scenes import decisions, reader, real
from tests.tools.making import edit_record, queued, run, states


def held(name="read_doc"):
    return Workspace().version(name).grant


async def test_narrow_approve_read_be_refused_then_see_changed():
    reader(read=["docs"])
    async with workbench() as user:
        await user.press("2", "a", "e")
        await user.type("/public")
        await user.press("enter")
        await user.sees("narrower", "SAVES")
        assert real("docs/public") in "".join(row[10:] for row in user.rows())
        await user.confirm()
        await user.sees("Approved read_doc v1")
        assert run("read_doc", "docs/public/a.txt").result == {"content": "hello"}
        assert run("read_doc", "docs/private.txt").outcome == "blocked"
        edit_record("read_doc", description="Read anything that it likes.")
        await user.sees("CHANGED", "description changed", "+ Read anything")
    assert states() == {"read_doc": "CHANGED"}


async def test_what_the_trial_was_refused_is_offered_unticked():
    reader()
    async with workbench(address="review:read_doc") as user:
        await user.press("a")
        await user.sees("[ ] read     ./docs/public/a.txt", "NOT ASKED", "no grant: only")
        await user.confirm("space")
        await user.sees("Approved")
    assert held() == Grant(read=(real("docs/public/a.txt"),))


async def test_items_can_be_dropped_and_added_and_the_approval_can_end():
    reader(read=["docs"], write=["out"])
    async with workbench(address="review:read_doc") as user:
        await user.press("a")
        await user.sees("not tried", "it tried this")
        await user.press("space", "+")
        await user.type("host https://example.org")
        await user.press("enter")
        await user.sees("is a URL")
        await user.press("ctrl+u")
        await user.type("section notes.today")
        await user.press("enter", "x", "s", "enter")
        await user.sees("an expiry is like")
        await user.confirm("ctrl+u", "7", "d", "enter")
        await user.sees("Approved")
    assert held() == Grant(read=(real("docs"),), sections=("notes.today",))
    assert Workspace().version("read_doc").decision.expires_at


async def test_an_item_that_cannot_be_granted_blocks_approval_until_it_is_dropped():
    queued(grants={"write": ["./"]})
    async with workbench(address="review:measure") as user:
        await user.sees("write ./, CANNOT BE GRANTED")
        await user.confirm("a")
        await user.sees("covers the memory file", "Cannot approve")
        assert decisions("measure") == []
        await user.confirm("space")
        await user.sees("Approved")
    assert held("measure") == Grant()


async def test_a_retry_runs_under_the_ticked_grant_and_offers_what_it_is_refused():
    reader(read=["docs/public"])
    async with workbench(address="review:read_doc") as user:
        await user.confirm("a", then="t")
        await user.sees("Under the ticked grant: It would", '"hello"')
        await user.press("end", "e", "ctrl+u")
        await user.paste('{"text": "docs/private.txt"}')
        await user.press("enter", "t")
        await user.sees("It was stopped", "[ ] read     ./docs/private.txt")
        await user.press("home", "j", "space")
        await user.sees("Under an earlier grant")
        await user.press("t")
        await user.sees('"secret"')
        await user.press("escape")
        await user.sees_no("STALE")
    assert decisions("read_doc") == [("retried", 1)] * 3
    assert states() == {"read_doc": "queued"}


async def test_escape_stops_a_retry_before_it_closes_the_sheet():
    queued(body="while text == 'spin': pass\n    return {}")
    async with workbench(address="review:measure") as user:
        await user.confirm("a", then="end")
        await user.press("e", "ctrl+u")
        await user.paste('{"text": "spin"}')
        await user.press("enter", "t", "ctrl+y", "escape")
        await user.sees("It was cancelled", "SAVES")
    assert states() == {"measure": "queued"}


async def test_amending_starts_from_the_grant_held_and_offers_what_a_run_was_refused():
    digest = reader(read=["docs"])["digest"]
    Workspace().review("test").approve("read_doc", digest, grant=Grant(read=("docs/public",)), expires="2d")
    until = Workspace().version("read_doc").decision.expires_at
    assert not run("read_doc", "docs/private.txt").ok
    async with workbench(address="review:read_doc@1") as user:
        await user.sees("active", "granted read ./docs/public", "amend")
        await user.press("a")
        await user.sees("[x] read     ./docs/public", "[ ] read     docs ", "[ ] read     ./docs/private.txt")
        await user.confirm("j", "j", "space")
        await user.sees("Approved")
    assert held() == Grant(read=(real("docs/private.txt"), real("docs/public")))
    assert Workspace().version("read_doc").decision.expires_at == until


async def test_a_revoked_tool_comes_back_with_the_grant_that_it_had_and_no_more():
    digest = reader(read=["docs"])["digest"]
    review = Workspace().review("test")
    review.approve("read_doc", digest, grant=Grant(read=("docs/public",)))
    review.revoke("read_doc")
    async with workbench(address="review:read_doc@1") as user:
        await user.confirm("a")
        await user.sees("Approved")
    assert held() == Grant(read=(real("docs/public"),))


async def test_a_long_grant_counts_what_is_off_the_sheet():
    queued(grants={"read": [f"docs/{'long' * 20}{number}" for number in range(30)], "exec": ["sh"]})
    async with workbench(address="review:measure") as user:
        await user.sees("ASKS    exec sh", "more i")
        await user.press("a")
        await user.sees("[x] exec     sh", "31 of 31 items ticked", "more in the list", "more below")
        await user.press("tab", "end")
        await user.sees("exec is advisory")


async def test_limits_past_the_defaults_are_shown_before_approval():
    queued(limits={"seconds": 90})
    async with workbench(address="review:measure") as user:
        await user.sees("NEW up to 90 seconds")
        await user.press("a")
        await user.sees("Approving also gives each run up to 90 seconds")
