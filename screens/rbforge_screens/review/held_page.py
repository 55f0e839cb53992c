"""What a person reads before allowing a held call."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from textual.content import Content

from rbforge_core.base.clock import local_time
from rbforge_core.base.errors import NotFoundError
from rbforge_core.conversations.held import HeldCall
from rbforge_core.conversations.records import HoldCause
from rbforge_core.tools.runs.records import Run, RunKind
from rbforge_core.workspace import Workspace
from rbforge_screens.common.effects import effect_items, effects_clause, effects_lines
from rbforge_widgets import tones
from rbforge_widgets.code import json_text, text_view
from rbforge_widgets.lines import Line, heading, labelled, line
from rbforge_widgets.text import counted, safe, styled

_WHY = {
    HoldCause.PAUSED: "its agent is paused",
    HoldCause.ASK: "you asked to allow each call of this tool",
    HoldCause.REQUEST: "you asked to allow each call of this tool",
    HoldCause.ALERT: "an agent here read text that looks like planted instructions",
}
_ONE_LINE = 200
_ANSWER_SHOWN = 2000


class HeldPage(NamedTuple):
    call: HeldCall
    summary: Content
    """One row that names the call."""
    lines: Sequence[Line]


def read_held(workspace: Workspace, before: Sequence[HeldPage]) -> list[HeldPage]:
    """The calls that wait, oldest first. A held call never changes, so those read `before` are kept."""
    known, pages = {page.call.call_id: page for page in before}, []
    for call_id in workspace.held_calls.ids():
        try:
            pages.append(known.get(call_id) or _page(workspace, workspace.held_calls.get(call_id)))
        except NotFoundError:
            # It has just been purged.
            continue
    return pages


def _page(workspace: Workspace, call: HeldCall) -> HeldPage:
    run = workspace.past_run(call.run_id) if call.run_id else None
    arguments = json.dumps(call.arguments, ensure_ascii=False)
    summary = styled((call.tool, tones.STRONG), " ", safe(arguments, limit=_ONE_LINE))
    lines = [Line(_opening(call, run))]
    if run and run.ok and call.changes and not call.request:
        lines.append(line("No file has changed yet. If you allow it, exactly the changes below are made."))
    lines.append(labelled("why held", _WHY[call.cause]))
    if call.conversation_id:
        conversation = workspace.conversations.get(call.conversation_id)
        title = safe(f": {conversation.title}" if conversation.title else "", limit=_ONE_LINE)
        lines.append(labelled("agent", conversation.host, title))
        if alert := workspace.conversations.standing_alert(call.conversation_id):
            lines.append(labelled(safe("alert", tones.ALARM), alert.text))
    lines.append(labelled("deadline", f"{local_time(call.deadline)}, when it is denied"))
    lines += [heading("Arguments"), *_argument_lines(call.arguments)]
    if run:
        lines += _effect_lines(call, run, workspace.registry.folder)
    return HeldPage(call, summary, lines)


def _opening(call: HeldCall, run: Run | None) -> Content:
    if call.request:
        send = safe(f"send a {call.request.method} request", f"{tones.ACCENT} bold")
        return styled("Allowing it will ", send, ". That cannot be undone.")
    if not run:
        return styled("Allowing it lets the call run. It was not rehearsed, so its effects are not known.")
    if not run.ok:
        return styled(("The tool failed.", tones.WARN), " Allowing it returns the error and changes nothing.")
    files = effects_clause(effect_items(replace(run, requests=(), programs=())))
    if not files:
        return styled("Allowing it returns the result below and changes no file.")
    return styled("Allowing it will ", files, ". So far it was only rehearsed.")


def _argument_lines(arguments: object) -> Iterator[Line]:
    """Text is shown as text, so that a command or a file's content can be read. Nothing is left out."""
    if not isinstance(arguments, dict):
        yield from text_view(json_text(arguments), "json", limit=None)
        return
    if not arguments:
        yield line(("none", tones.QUIET))
    for name, value in arguments.items():
        if isinstance(value, str) and "\n" in value:
            yield line((f"{name}:", tones.QUIET))
            yield from text_view(value, limit=None)
        else:
            yield line((f"{name}: ", tones.QUIET), json.dumps(value, ensure_ascii=False))


def _effect_lines(call: HeldCall, run: Run, folder: Path) -> Iterator[Line]:
    if request := call.request:
        yield heading("The request")
        yield from effects_lines(
            replace(run, kind=RunKind.REHEARSAL, requests=(request,)), folder, details=True
        )
        if request.unshown_bytes:
            more = counted(request.unshown_bytes, "more byte")
            yield line((f"It will also send {more} of its body, too many to show.", tones.ALARM))
        return
    if effects := effects_lines(replace(run, changes=tuple(call.changes), requests=()), folder, details=True):
        yield heading("Effects")
        yield from effects
    if sent := [one for one in run.requests if one.sent]:
        yield heading("Already sent")
        yield from (line(safe(f"{one.method} {one.url}", limit=_ONE_LINE)) for one in sent)
    yield heading("What the caller gets")
    if not run.ok:
        yield from text_view(run.error, limit=_ANSWER_SHOWN)
    elif run.result_kept:
        yield line(safe(json.dumps(run.result, ensure_ascii=False), limit=_ANSWER_SHOWN))
    else:
        yield line(("A result that is too large to show.", tones.WARN))
