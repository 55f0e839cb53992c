"""The engine's diff of two versions, as lines for a text view."""

from collections.abc import Iterator, Mapping, Sequence

from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.review.diff import Diff, part_text
from rbforge_widgets import tones
from rbforge_widgets.code import Notes, code_line, coloured, note_lines
from rbforge_widgets.lines import Line
from rbforge_widgets.syntax import Language
from rbforge_widgets.text import safe, styled

LANGUAGES: Mapping[str, Language] = {"source": "python", "schema": "json"}


def diff_view(diffs: Sequence[Diff], new: Proposal, notes: Mapping[str, Notes] | None = None) -> list[Line]:
    """Each part under its name. Hunks, notes and hidden characters are marks. `notes` is keyed by part."""
    lines = []
    for diff in diffs:
        counts = (f"  +{diff.count('+')}", tones.GOOD), (f" -{diff.count('-')}", tones.BAD)
        lines.append(Line(styled((diff.part.upper(), f"{tones.QUIET} bold"), *counts)))
        lines += _part(diff, new, (notes or {}).get(diff.part, {}))
    return lines


def _part(diff: Diff, new: Proposal, notes: Notes) -> Iterator[Line]:
    language = LANGUAGES.get(diff.part, "text")
    # Coloured as a whole, so that a hunk inside a long string does not pass for code, or the reverse.
    rows = coloured(part_text(new, diff.part), language)
    digits = max(3, len(str(len(rows))))
    in_hunk = False
    for sign, number, text in diff.lines:
        if sign == "@":
            yield Line(safe(text, f"{tones.QUIET} italic"), safe(f"{'…':>{digits}}   ", tones.QUIET))
        else:
            row = rows[number - 1] if number else next(iter(coloured(text, language)), safe(""))
            starts_hunk = sign != " " and not in_hunk
            yield code_line(row, number, sign=sign, digits=digits, words=language == "text", mark=starts_hunk)
            yield from note_lines(notes.get(number or 0, ()), digits)
        in_hunk = sign in "+-"
