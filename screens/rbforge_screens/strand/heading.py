"""The heading: what happened, which agent this is, and how far its strand is verified."""

from collections.abc import Iterator

from textual.content import Content

from rbforge_core.strand.monitor import Change, Overview
from rbforge_screens.log_viewer.panel import NOTICE, file_change_notice, indented
from rbforge_screens.strand import words
from rbforge_screens.strand.rail import as_listed
from rbforge_screens.strand.snapshot import StrandSnapshot
from rbforge_widgets import tones
from rbforge_widgets.charts import meter
from rbforge_widgets.text import counted, dotted, safe, spread, styled

_PROGRESS_WIDTH = 10
_LOST_HEAD = "✗ ALTERED: the last line that the ledger saw written is gone"


def heading_rows(
    snapshot: StrandSnapshot, sentence: Content, new_rows: int | None, width: int
) -> list[Content]:
    """`new_rows` is None while following."""
    overview, width = snapshot.overview, width - 2
    rows = [spread(sentence, "", width)] if snapshot.conversation or overview.events else []
    rows.append(spread(_name(snapshot), _following(snapshot, new_rows), width))
    if snapshot.has_strand:
        verdict = (
            safe(_LOST_HEAD, tones.ALARM)
            if snapshot.lacks_head and not overview.broken
            else _verdict(overview)
        )
        rows.append(spread(styled(("log: ", tones.QUIET), verdict), "", width))
    return indented([*rows, *(spread(notice, "", width) for notice in _notices(snapshot))])


def _name(snapshot: StrandSnapshot) -> Content:
    agent = as_listed(snapshot)
    about = dotted(agent.strand.path.name, words.labels(agent.strand.labels)) if agent.strand else ""
    return styled((agent.name, tones.STRONG), "  ", safe(about, tones.QUIET))


def _following(snapshot: StrandSnapshot, new_rows: int | None) -> Content:
    if new_rows is not None:
        noun = "new call" if snapshot.query.by_call else "new event"
        return dotted(("○ VIEW FROZEN", NOTICE), counted(new_rows, noun) if new_rows else None)
    active = as_listed(snapshot).active_at
    last = (f"active {words.ago(active)} ago", tones.QUIET) if active else None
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
    sound = f"✓ no damage up to event {overview.replay_to:,}"
    return dotted((sound, tones.GOOD), _unfinished(overview))


def _unfinished(overview: Overview) -> Content | None:
    return safe("the last line is unfinished", tones.WARN) if overview.unfinished else None


def _notices(snapshot: StrandSnapshot) -> Iterator[Content]:
    overview = snapshot.overview
    if (overview.broken or overview.unsupported) and (unfinished := _unfinished(overview)):
        yield unfinished
    if snapshot.ledger_problem:
        yield safe(f"Its calls are not shown: {snapshot.ledger_problem}", tones.BAD)
    if overview.status != "active":
        yield styled((f" STRAND {overview.status.upper()} ", f"{NOTICE} reverse"), " ", snapshot.halt)
    if notice := snapshot.file_change:
        kind = "recreated" if notice.change == Change.APPEARED else notice.change
        before = f"; it had {counted(notice.events_before, 'event')}" if notice.events_before else ""
        yield file_change_notice(kind, f"{words.ago(notice.at)} ago: ") + before
