"""What must hold for any bytes given to a parser of ours, with sound samples to start from."""

import json
import random
from contextlib import suppress
from pathlib import Path

import yaml

from rbforge_core.base.errors import RBForgeError
from rbforge_core.guardrails import TextResponse
from rbforge_core.rbmem import Edit, RbmemError, Snapshot, hermes_doctor
from rbforge_core.rbmem.search import search
from rbforge_core.strand import StanceHost, control, load_persona, receipts, verify
from rbforge_core.strand.monitor import StrandReader
from tests.guardrails.test_bad_input import CALLS, survives
from tests.rbmem.samples import HUMAN, ORCHARD, contents
from tests.strand.lives import guide, rewrite, tiny, tour, visits

ODD = [None, True, 0, -1, 2**63, 1e308, -1e308, 1e-320, 0.5, "", "a", "\ud800", [], {}, [[]], [None], {"": 1}]


def memory_file(data):
    snapshot = Snapshot.parse(data)
    before = contents(snapshot)
    hermes_doctor(snapshot, "fuzzed.rbmem")
    search(snapshot, "pears")
    if snapshot.damage:
        return
    edit = Edit(snapshot)
    edit.put_json("fuzz.added", {"a": 1})
    try:
        written = edit.result()
    except RbmemError as error:
        assert "in one style" in str(error)
        return
    after = contents(Snapshot.parse(written.data))
    assert json.loads(after.pop("fuzz.added")) == {"a": 1}
    assert after == before


def reply(data):
    survives(TextResponse(data.decode(errors="replace")))


def persona_text(data):
    Path("persona.yaml").write_bytes(data)
    _live("persona.yaml")


def persona_values(data):
    document = guide()
    _bend(document, data)
    _live(document)


def strand_text(data):
    Path("run.strand").write_bytes(data)
    _read_strand()


def strand_values(data):
    """With the chain mended, so that the change reaches the replay."""
    path = Path("run.strand")
    path.write_bytes(_strand())
    number = 1 + (data[0] if data else 0) % _strand().count(b"\n")
    with suppress(UnicodeEncodeError):
        rewrite(path, number, lambda record: _bend(record, data[1:]))
    _read_strand()


def _live(source):
    """A persona that loads can take events, and what it writes replays."""
    path = Path("lived.strand")
    path.unlink(missing_ok=True)
    try:
        host = StanceHost(load_persona(source), strand=path, checkpoint_every=2)
    except RBForgeError:
        return
    logged = 0
    for event in ({}, *visits(2)):
        with suppress(RBForgeError):
            host.block(host.event(event))
            logged += 1
    if logged or path.exists():
        assert verify(path)["ok"]


def _read_strand():
    for read in (verify, lambda path: list(receipts(path)), _browse, _carry_on):
        with suppress(RBForgeError):
            read("run.strand")


def _browse(path):
    reader = StrandReader(path)
    reader.poll()
    while reader.work():
        pass
    reader.overview()
    for index in range(len(reader.rows(0, 20))):
        reader.view(index)


def _carry_on(path):
    StanceHost(guide(), strand=path, lock_wait=0).event({})


def _bend(document, data):
    """Each three bytes pick a place in the document, and drop it or put another value there."""
    for high, low, choice in zip(data[0:12:3], data[1::3], data[2::3], strict=False):
        if places := list(_places(document)):
            parent, key = places[(high * 256 + low) % len(places)]
            other, its_key = places[choice * 7 % len(places)]
            if choice % 8 == 0:
                del parent[key]
            else:
                value = other[its_key] if choice > 160 else ODD[choice % len(ODD)]
                parent[key] = json.loads(json.dumps(value))


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])


def _strand(kept=[]):  # noqa: B006
    if not kept:
        tour("sample.strand", 4, checkpoint_every=2)
        for verb in ("pause", "resume"):
            control("sample.strand", verb, by="human", reason="to look")
        kept.append(Path("sample.strand").read_bytes())
    return kept[0]


def _choices():
    return [random.Random(seed).randbytes(4 + seed % 2 * 3) for seed in range(50)]


SAMPLES = {
    memory_file: lambda: [ORCHARD.encode(), HUMAN.encode()],
    reply: lambda: [call.encode() for call in CALLS],
    persona_text: lambda: [
        *(yaml.safe_dump(document, width=999).encode() for document in (tiny(), guide())),
        json.dumps(tiny()).encode(),
    ],
    persona_values: _choices,
    strand_text: lambda: [_strand()],
    strand_values: _choices,
}
