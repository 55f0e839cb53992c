"""The record of what a run did, or what a rehearsal would do, as lines. Deletions always come first."""

import os
import posixpath
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from textual.content import Content

from rbforge_core.sandbox import Grant, RecordedRequest
from rbforge_core.tools.runs.records import Run, RunKind
from rbforge_screens.common.outcomes import outcome_sentence
from rbforge_widgets import tones
from rbforge_widgets.code import code_line, coloured, text_view
from rbforge_widgets.lines import Line, labelled, line
from rbforge_widgets.text import Part, counted, dotted, fit, safe, styled

EffectKind = Literal["deleted", "modified", "created", "restored", "request", "program"]


class _Wording(NamedTuple):
    verb: str
    present: str
    past: str
    tone: str


_WORDING: dict[EffectKind, _Wording] = {
    "deleted": _Wording("delete", "deletes", "deleted", tones.ALARM),
    "modified": _Wording("change", "changes", "changed", tones.WARN),
    "created": _Wording("make", "makes", "made", tones.GOOD),
    "restored": _Wording("restore", "restores", "restored", tones.GOOD),
    "request": _Wording("send", "sends", "sent", tones.ACCENT),
    "program": _Wording("start", "starts", "started", tones.ACCENT),
}
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
_SECTION = "section:"
_LABEL = 9
_LONGEST_SUBJECT = 300
# Without details, a longer list of files is packed several to a row, and then grouped by folder.
_MOST_ON_OWN_ROWS, _MOST_UNGROUPED = 4, 16
_MOST_NAMED_IN_GROUP = 3
_MOST_GROUPS = 6
# One or two changed files each show their first removed and added lines.
_MOST_EXCERPTED, _EXCERPT_LINES, _EXCERPT_WIDTH = 2, 2, 64
_DIFF_SHOWN, _ALL_DIFFS_SHOWN = 20_000, 400_000


class EffectItem(NamedTuple):
    """One file, request or program of a record. `subject` is its path, address or command line."""

    kind: EffectKind
    subject: str
    diff: str | None = None
    request: RecordedRequest | None = None

    @property
    def key(self) -> tuple[EffectKind, str]:
        return self.kind, self.subject


def effect_items(run: Run) -> list[EffectItem]:
    """Deletions, then requests, which cannot be undone, then the other files and the programs."""
    files = [EffectItem(change.change, change.path, change.diff) for change in run.changes]
    if run.kind is RunKind.UNDO:
        files = [item._replace(kind="restored") if item.kind == "created" else item for item in files]
    return [
        *(item for item in files if item.kind == "deleted"),
        *(EffectItem("request", f"{one.method} {one.url}", request=one) for one in run.requests),
        *(item for kind in ("modified", "created", "restored") for item in files if item.kind == kind),
        *(EffectItem("program", shlex.join(argv)) for argv in run.programs),
    ]


def effects_clause(items: Sequence[EffectItem], *, past: bool = False) -> Content:
    """Such as `delete 3 files and send 2 POST requests`. Empty if there is nothing to count."""
    counts = Counter((item.kind, _noun(item)) for item in items if not _was_stopped(item))
    parts = [
        safe(f"{words.past if past else words.verb} {counted(count, noun)}", f"{words.tone} bold")
        for wanted, words in _WORDING.items()
        for (kind, noun), count in counts.items()
        if kind == wanted
    ]
    if len(parts) < 2:
        return Content("").join(parts)
    return Content(", ").join(parts[:-1]) + " and " + parts[-1]


def effects_sentence(run: Run) -> Content:
    """How the run ended, unless it ended well, and what it did or would do."""
    rehearsed = run.kind is RunKind.REHEARSAL
    clause = effects_clause(effect_items(run), past=not rehearsed)
    ending = outcome_sentence(run.outcome, is_held=run.is_held)
    if run.staging == "none":
        unknown = " This machine cannot rehearse, so it had no grant and its effects are not known."
        return styled(ending, (unknown, tones.WARN))
    if run.ok and rehearsed:
        return styled("It would ", clause or "change no file and send no request", ".")
    if run.ok and run.kind is RunKind.UNDO:
        return styled("This undid an earlier run", styled(": it ", clause) if clause else "", ".")
    if run.ok and clause:
        return styled("It ", clause, ".")
    if run.ok and run.grant:
        return styled(ending, " No change to a file and no request was recorded.")
    before = (
        styled(" Before that it would " if rehearsed else " Before that it ", clause, ".") if clause else ""
    )
    return styled(ending, before)


def effects_lines(run: Run, folder: Path, *, details: bool = False) -> list[Line]:
    """The whole record. With `details`, each file has its diff and each request its headers and body."""
    items, past = effect_items(run), run.kind is not RunKind.REHEARSAL
    listed = _detailed(items, past) if details else item_lines(items, past=past)
    return [*listed, *remark_lines(run, folder)]


def item_lines(items: Sequence[EffectItem], *, past: bool = False) -> Iterator[Line]:
    """A short list. Every deletion is named, or counted in a group of files from one folder."""
    for kind in dict.fromkeys(item.kind for item in items):
        same = [item for item in items if item.kind == kind]
        if kind in ("request", "program"):
            for text, count in Counter(_row(item, past) for item in same).items():
                times = safe(f"  {count:,} times", tones.WARN) if count > 1 else ""
                yield Line(text.text + times, text.gutter)
        elif kind == "modified" and len(same) <= _MOST_EXCERPTED:
            for item in same:
                yield from (_row(item, past), *_excerpt(item.diff or ""))
        elif len(same) <= _MOST_ON_OWN_ROWS:
            yield from (_row(item, past) for item in same)
        else:
            label = _label(same[0], past)
            yield from (labelled(label, text, width=_LABEL) for text in _packed(same))


def remark_lines(run: Run, folder: Path) -> Iterator[Line]:
    """What the run was refused or kept from, and where a rehearsal may differ from a real run."""
    for key, value in run.missing.items():
        yield labelled(safe("refused", tones.WARN), _subject(access_text(key, value, folder)), width=_LABEL)
    if run.skipped:
        why = ("  hidden, so the tool was kept from it", tones.QUIET)
        yield labelled("skipped", dotted(*map(_subject, run.skipped)), why, width=_LABEL)
    if run.overlapped:
        overlap = "Another run wrote to the same paths meanwhile, so some of these changes may be its work."
        yield labelled("note", (overlap, tones.WARN), width=_LABEL)
    if run.no_undo:
        yield labelled("note", (f"It cannot be undone: {run.no_undo}.", tones.WARN), width=_LABEL)
    for caveat in run.caveats:
        yield labelled("note", (caveat, tones.QUIET), width=_LABEL)


def access_text(key: str, value: str, folder: Path) -> str:
    """An item of a grant, with its path named from the workspace `folder` as a record names it."""
    from rbforge_core.sandbox.changes import shown_path

    shown = shown_path(value, os.path.realpath(folder)) if key in ("read", "write") else value
    return f"{key.removesuffix('s')} {shown}"


def grant_text(grant: Grant, folder: Path) -> str:
    return ", ".join(access_text(*item, folder) for item in grant.items()) or "none"


def compared_lines(new: Run, approved: Run) -> Iterator[Line]:
    """Two rehearsals side by side. Within each kind of effect, what differs comes first."""
    now, before = ({item.key: item for item in effect_items(run)} for run in (new, approved))

    def row(left: Part, right: Part, *text: Part) -> Line:
        return Line(styled(*text), fit(styled(left), 13) + fit(styled(right), 13))

    def cell(item: EffectItem | None) -> Content:
        return _label(item, past=False) if item else safe("does not", tones.QUIET)

    if not (now or before):
        return
    yield row((f"v{approved.number} approved", tones.QUIET), (f"v{new.number} this one", tones.QUIET))
    for kind in ("deleted", "request", "modified", "created", "program"):
        pairs = [(before.get(key), now.get(key), key[1]) for key in now | before if key[0] == kind]
        alike = []
        for old, item, subject in sorted(pairs, key=lambda pair: pair[0] is not None):
            if old and item and _content(old) == _content(item):
                alike.append(item)
            else:
                remark = "  NEW" if not old else "  other contents" if item else ""
                yield row(cell(old), cell(item), _subject(subject), (remark, tones.ALARM))
                if item and kind == "modified" and len(pairs) <= _MOST_EXCERPTED:
                    yield from _excerpt(item.diff or "")
        texts = _packed(alike) if alike and kind not in ("request", "program") else None
        for text in texts or (_subject(item.subject) for item in alike):
            yield row(cell(alike[0]), cell(alike[0]), text)


def _noun(item: EffectItem) -> str:
    if item.request:
        return f"{item.request.method} request" if item.request.method in _METHODS else "request"
    if item.kind == "program":
        return "program"
    return "memory section" if item.subject.startswith(_SECTION) else "file"


def _was_stopped(item: EffectItem) -> bool:
    """Whether it is a request that the gateway refused, or could not deliver."""
    return item.request is not None and bool(item.request.error) and not item.request.sent


def _content(item: EffectItem) -> str | None:
    return item.request.body if item.request else item.diff


def _subject(text: str) -> Content:
    return safe(text, limit=_LONGEST_SUBJECT)


def _label(item: EffectItem, past: bool) -> Content:
    if _was_stopped(item):
        return safe("not sent", tones.WARN)
    words = _WORDING[item.kind]
    return safe(words.past if past else words.present, words.tone)


def _row(item: EffectItem, past: bool, *, whole: bool = False) -> Line:
    remark = ""
    if (request := item.request) and request.error:
        remark = request.error
    elif request and request.sent:
        answer = f"answered {request.status}" if request.status else "no answer"
        remark = answer if past else f"really sent, {answer}"
    subject = safe(item.subject) if whole else _subject(item.subject)
    note = safe(f"  {remark}" if remark else "", tones.QUIET, limit=_LONGEST_SUBJECT)
    return labelled(_label(item, past), subject, note, width=_LABEL)


def _excerpt(diff: str) -> Iterator[Line]:
    lines, left = diff.partition("\n@@")[2].split("\n")[1:], 0
    for sign, tone in (("-", tones.BAD), ("+", tones.GOOD)):
        changed = [text[1:].removesuffix("\r") for text in lines if text.startswith(sign)]
        left += len(changed[_EXCERPT_LINES:])
        for text in changed[:_EXCERPT_LINES]:
            yield Line(fit(text.expandtabs(4), _EXCERPT_WIDTH), safe(f"{sign} ".rjust(_LABEL + 2), tone))
    if left:
        yield labelled("", (f"and {counted(left, 'more changed line')}", tones.QUIET), width=_LABEL)


def _packed(items: Sequence[EffectItem]) -> list[Content]:
    """Many paths in few rows. The files that are unlike the rest come first, as they are the ones to see."""
    if len(items) <= _MOST_UNGROUPED:
        return [dotted(*(_subject(item.subject) for item in items))]
    groups: dict[tuple[str, str], list[str]] = {}
    for item in items:
        folder, name = posixpath.split(item.subject)
        groups.setdefault((folder, posixpath.splitext(name)[1]), []).append(item.subject)
    odd = [path for paths in groups.values() if len(paths) <= _MOST_NAMED_IN_GROUP for path in paths]
    large = [(*key, paths) for key, paths in groups.items() if len(paths) > _MOST_NAMED_IN_GROUP]
    large.sort(key=lambda group: len(group[2]))
    rest = 0
    if items[0].kind != "deleted":
        rest = len(odd[_MOST_UNGROUPED:]) + sum(len(paths) for *_, paths in large[_MOST_GROUPS:])
        odd, large = odd[:_MOST_UNGROUPED], large[:_MOST_GROUPS]
    texts = [dotted(*map(_subject, odd))] if odd else []
    texts += [_group(*group) for group in large]
    return [*texts, safe(f"and {counted(rest, 'more file')}", tones.QUIET)] if rest else texts


def _group(folder: str, suffix: str, paths: Sequence[str]) -> Content:
    first, last = (_subject(posixpath.basename(path)) for path in (paths[0], paths[-1]))
    count = " ".join(filter(None, (f"{len(paths):,}", suffix, "files")))
    return styled(
        (count, tones.STRONG), " in ", _subject(f"{folder or '.'}/"), ", from ", first, " to ", last
    )


def _detailed(items: Iterable[EffectItem], past: bool) -> Iterator[Line]:
    room = _ALL_DIFFS_SHOWN
    for item in items:
        yield _row(item, past, whole=True)
        if request := item.request:
            headers = "".join(f"{name}: {value}\n" for name, value in request.headers.items())
            yield from text_view(headers + (f"\n{request.body}" if request.body else ""))
        elif item.kind == "program":
            continue
        elif item.diff is None:
            yield line(("  No diff was kept: the file is binary, very large or private.", tones.QUIET))
        else:
            shown = item.diff[: min(room, _DIFF_SHOWN)]
            room -= len(shown)
            yield from _diff_lines(shown)
            if left := len(item.diff) - len(shown):
                yield line((f"  {counted(left, 'more character')} of this diff are not shown.", tones.WARN))


def _diff_lines(diff: str) -> Iterator[Line]:
    in_hunk = False
    for text in diff.split("\n"):
        if text.startswith("@@"):
            if in_hunk:
                yield line(("   …", tones.QUIET))
            in_hunk = True
        elif in_hunk and text[:1] in ("+", "-", " "):
            for row in coloured(text[1:].removesuffix("\r"), "text") or [Content("")]:
                yield code_line(row, None, sign=text[0], digits=1)
        elif text and not text.startswith(("--- ", "+++ ")):
            yield line((f"  {text}", tones.QUIET))
