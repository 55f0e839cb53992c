"""What checking arguments and reading a proposal cost."""

import random
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from jsonschema import Draft202012Validator

from benchmarks.measure import BARE_START, Figure, bare_start, ratio
from rbforge_core.tools.checks import check_source, fingerprint, near_copy
from rbforge_core.tools.checks.all_findings import findings
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.schema import check_schema, problems, sample_arguments

_HELPER = """
def read_{n}(folder, name):
    lines = (Path(folder) / name).read_text().splitlines()
    return [line.strip() for line in lines if line.startswith("ERROR {n}")]
"""
_edits = count()


def figures(folder: Path) -> Iterator[Figure]:
    for scale in (1, 10):
        yield _validation(3 * scale)
        yield _checks(3 * scale, folder)
        yield _search(1_000 * scale)


def _validation(size: int) -> Figure:
    properties = {f"p{n}": {"type": "integer", "minimum": 0} for n in range(size)}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    arguments, stock = dict.fromkeys(properties, 1), Draft202012Validator(schema)
    value = ratio(lambda: problems(schema, arguments), lambda: stock.is_valid(arguments), rounds=300)
    return Figure(f"Checking {size} valid arguments", value, against="a cached jsonschema validator")


def _checks(helpers: int, folder: Path) -> Figure:
    def work() -> None:
        proposal = _proposal(helpers)
        check_schema(proposal.schema)
        check_source(proposal)
        sample_arguments(proposal.schema)
        findings(proposal, folder)
        fingerprint(proposal)

    lines = _proposal(helpers).source.count("\n")
    return Figure(f"All checks and findings, {lines} lines", ratio(work, bare_start), against=BARE_START)


def _search(tools: int) -> Figure:
    bits, proposal = random.Random(0), _proposal(3)
    others = [(f"tool_{n}", f"1:{bits.getrandbits(256):064x}") for n in range(tools)]
    value = ratio(lambda: near_copy(proposal, others), bare_start)
    return Figure(f"Seeking a near copy among {tools:,} tools", value, against=BARE_START)


def _proposal(helpers: int) -> Proposal:
    """New source each time, so that no cache answers."""
    body = "".join(_HELPER.format(n=n) for n in range(helpers))
    source = (
        f"from pathlib import Path\n{body}\ndef run(name):\n    return read_0('logs{next(_edits)}', name)\n"
    )
    schema = {"type": "object", "properties": {"name": {"type": "string"}}}
    return Proposal("read_errors", "List the errors in a log file.", schema, source, "filesystem")
