"""Receipts: for each event, what was read, what was decided, and whether the replay agrees with the log."""

import os
from collections.abc import Iterator

from rbforge_core.base.data import Json
from rbforge_core.base.files import StrPath
from rbforge_core.base.visible import visible
from rbforge_core.strand.canonical import canon, without
from rbforge_core.strand.log.lines import open_file
from rbforge_core.strand.log.replay import ReplayedLine
from rbforge_core.strand.log.verify import Verifier, describe, held_to_ledger, with_probbit_fallback


def receipts(path: StrPath, *, head: str | None = None, known_head: str | None = None) -> Json:
    """The events up to and including the first that differs. `skipped` counts the other lines among them."""
    events: list[Json] = []
    skipped = 0

    def note(step: ReplayedLine, matches: bool) -> None:
        nonlocal skipped
        if step.stance:
            events.append(_receipt(step.entry.record, step.stance, matches))
        else:
            skipped += 1

    with open_file(path) as file:
        verifier = Verifier(file, head)
        verdict = held_to_ledger(verifier.verdict(note), path, known_head)
    header = verifier.header
    return {
        "strand": os.fspath(path),
        "engine": header.engine if header else None,
        "persona": header.name if header else None,
        "seed": header.seed if header else None,
        "events": events,
        "verify": with_probbit_fallback(verdict, path),
        "all_match": verdict["ok"],
        "skipped": skipped,
    }


def receipt_lines(report: Json) -> Iterator[str]:
    """`receipts` as text that is safe to print."""
    verdict = report["verify"]
    who = (
        f"{report['persona']} seed {report['seed']}, written by {report['engine']}: "
        if report["engine"]
        else ""
    )
    yield visible(f"{report['strand']}: {who}{describe(verdict)}")
    for event in report["events"]:
        inputs = without(event["inputs"], "elapsed_hours")
        yield visible(
            f"#{event['n']} +{event['inputs'].get('elapsed_hours', 0)}h in {canon(inputs)} -> "
            f"{_levels(event['stance'])} | mood {_levels(event['mood'])} | "
            f"habits {', '.join(event['habits']['active']) or '-'} | {event['line']} | "
            f"state {event['state'].removeprefix('sha256:')[:12]} {'ok' if event['matches'] else 'DIFFERS'}"
        )
        yield visible(f"    why: {event['why']}")
    if report["all_match"]:
        yield f"chain: intact, {verdict['events']} replayed, last line {verdict['last_line']}"
    else:
        yield visible(f"chain: {describe(verdict).removeprefix('chain ')}")


def _receipt(record: Json, stance: Json, matches: bool) -> Json:
    return {
        "n": record["n"],
        "inputs": record["inputs"],
        "line": stance["line"],
        **{
            key: {name: chosen["level"] for name, chosen in stance[key].items()} for key in ("stance", "mood")
        },
        "habits": {key: stance["habits"][key] for key in ("active", "bound")},
        "noticed": stance.get("noticed"),
        "why": stance["why"],
        "status": stance["status"],
        "state": stance["state_digest"],
        "logged_state": record["state"],
        "matches": matches,
        "prev": record["prev"],
    }


def _levels(levels: Json) -> str:
    return ", ".join(f"{name} {level}" for name, level in levels.items()) or "-"
