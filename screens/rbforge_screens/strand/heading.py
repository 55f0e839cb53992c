"""The strand's heading: whose it is, whether it is followed, how far it is verified."""

from collections.abc import Iterator

from textual.content import Content

from rbforge_core.strand.monitor import Change, Overview, StrandFile
from rbforge_screens.log_viewer.panel import NOTICE, file_change_notice, indented
from rbforge_screens.strand import words
from rbforge_screens.strand.rail import as_listed
from rbforge_screens.strand.snapshot import StrandSnapshot
from rbforge_widgets import tones
from rbforge_widgets.charts import meter
from rbforge_widgets.text import counted, dotted, safe, spread, styled

_PROGRESS_WIDTH = 10


def heading_rows(snapshot: StrandSnapshot, new_events: int | None, width: int) -> list[Content]:
    """`new_events` is None while following."""
    overview, width = snapshot.overview, width - 2
    verdict, persona = _verdict(overview), safe(words.persona(overview), tones.QUIET)
    crowded = verdict.cell_length + persona.cell_length + 2 > width
    rows = [
        spread(_name(as_listed(overview)), _following(overview, new_events), width),
        spread(verdict, "" if crowded else persona, width),
        *(spread(notice, "", width) for notice in _notices(snapshot)),
    ]
    return indented(rows)


def _name(strand: StrandFile) -> Content:
    about = dotted(strand.path.name, words.labels(strand.labels))
    return styled((strand.name, tones.STRONG), "  ", safe(about, tones.QUIET))


def _following(overview: Overview, new_events: int | None) -> Content:
    if new_events is not None:
        return dotted(("○ VIEW PAUSED", NOTICE), counted(new_events, "new event") if new_events else None)
    last = (f"last {words.ago(overview.modified)} ago", tones.QUIET) if overview.modified else None
    return dotted(("● FOLLOWING", f"{tones.GOOD} bold"), last)


def _verdict(overview: Overview) -> Content:
    """The chain and the replay are separate claims, each with its own extent."""
    chain = f"chain ok to {overview.chain_to:,}"
    replay = f"replay ok to {overview.replay_to:,}"
    if broken := overview.broken:
        extents = (chain, replay if overview.replay_to else "not replayed") if overview.origin else ()
        return dotted(
            (f"✗ BROKEN at line {broken.line:,}", tones.ALARM), *extents, (broken.message, tones.BAD)
        )
    if not overview.origin:
        return safe("nothing to verify yet", tones.QUIET)
    if not overview.done:
        progress = styled(
            meter(overview.progress, 1, _PROGRESS_WIDTH), f" verifying {int(100 * overview.progress)}%"
        )
        return dotted(
            chain, "not replayed" if overview.unsupported and not overview.replay_to else replay, progress
        )
    if unsupported := overview.unsupported:
        rest = f"{replay}, the rest not replayed" if overview.replay_to else "not replayed"
        cause = (f"line {unsupported.line:,} uses {unsupported.message}", tones.QUIET)
        return dotted((f"✓ {chain}", tones.GOOD), (f"○ {rest}", tones.WARN), cause)
    return dotted((f"✓ {chain}", tones.GOOD), (f"✓ {replay}", tones.GOOD), _unfinished(overview))


def _unfinished(overview: Overview) -> Content | None:
    return safe("the last line is unfinished", tones.WARN) if overview.unfinished else None


def _notices(snapshot: StrandSnapshot) -> Iterator[Content]:
    overview = snapshot.overview
    if (overview.broken or overview.unsupported) and (unfinished := _unfinished(overview)):
        yield unfinished
    if overview.status != "active":
        yield styled((f" STRAND {overview.status.upper()} ", f"{NOTICE} reverse"), " ", snapshot.halt)
    if notice := snapshot.file_change:
        kind = "recreated" if notice.change == Change.APPEARED else notice.change
        before = f"; it had {counted(notice.events_before, 'event')}" if notice.events_before else ""
        yield file_change_notice(kind, f"{words.ago(notice.at)} ago: ") + before
