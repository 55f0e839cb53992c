"""`RbmemStore`."""

import pytest

from rbforge_core.base.errors import InputError
from rbforge_core.rbmem import DamagedError, RbmemError, RbmemStore
from tests.rbmem.samples import ORCHARD, memory


def test_doctor_creates_the_file():
    store = RbmemStore("new/m.rbmem")
    assert store.read_registry() == [] and not store.memory_path.exists()
    assert store.rbmem_version().startswith("rbmem ")
    assert store.doctor()["hermes_load"]["status"] == "ok"
    assert store.validate() == ["document contains no sections"]


def test_records_are_written_read_and_found():
    store, record = RbmemStore("m.rbmem"), {"description": "Weigh plums. [END SECTION]"}
    store.update_section("tools.custom.weigh", "json", record)
    store.update_section("tools.registry", "json", '{"tools": [{"name": "weigh"}, 7]}')
    assert (store.load_tool_record("weigh"), store.read_registry()) == (record, [{"name": "weigh"}])
    assert store.context("plum", minified=False)["sections"][0]["path"] == "tools.custom.weigh"
    assert store.context_preview("weigh", limit=70) == store.read_minified()[:70]
    with pytest.raises(KeyError, match="weig"):
        store.load_tool_record("weig")


def test_writes_and_exact_reads_need_no_program():
    store = RbmemStore("m.rbmem", "/no/such/rbmem")
    store.hermes_save({"sections": [{"path": "a", "content": line, "mode": "append"} for line in ("x", "y")]})
    [saved] = store.hermes_load()["sections"]
    assert (saved["content"], saved["source"]["kind"]) == ("x\ny", "hermes")
    with pytest.raises(RbmemError, match="rbmem CLI not found"):
        store.rbmem_version()


@pytest.mark.parametrize(
    "bad", [{"type": "json", "content": "{"}, {"type": "hermes:memory", "mode": "replace"}, {"mode": "x"}]
)
def test_a_bad_payload_saves_nothing(bad):
    store = RbmemStore(memory().path)
    with pytest.raises(InputError):
        store.hermes_save({"sections": [{"path": "good"}, {"path": "bad", **bad}]})
    assert store.memory_path.read_bytes() == ORCHARD.encode()


def test_a_tool_past_the_damage_is_not_called_unknown():
    with pytest.raises(DamagedError, match="line"):
        RbmemStore(memory(ORCHARD[:-30]).path).load_tool_record("weigh")
