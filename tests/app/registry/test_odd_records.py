import pytest

from rbforge_core.rbmem import MemoryFile
from tests.app.driving import HOSTILE, workbench
from tests.app.tools import fields
from tests.tools.making import MEMORY, put

ODD = {
    "not an object": [1, 2],
    "empty": {},
    "odd properties": fields(
        "odd", status="validated", schema={"properties": {HOSTILE: 3, "b": {"type": [{}]}}}
    ),
    "surrogates": fields("odd", status="validated", description="\ud800", implementation="'\udfff\r\x00'"),
    "one long line": fields("odd", "[" + "1," * 5000 + "]", status="candidate"),
}


@pytest.mark.parametrize("record", ODD.values(), ids=ODD)
async def test_no_record_from_elsewhere_can_crash_the_pane(record):
    put("tools.custom.odd", record)
    before = MemoryFile(MEMORY).read().raw("tools.custom.odd")
    async with workbench(address="tool:odd") as user:
        for tab in ("Overview", "Source", "Schema", "Versions", "Runs"):
            await user.until(lambda tab=tab: (page := user.pane.detail.page) and page.query.tab == tab)
            await user.sees("odd v1", f"[{tab}]")
            await user.press("G", "n", "y", "l")
    assert MemoryFile(MEMORY).read().raw("tools.custom.odd") == before
