"""The doctor's report, as the Registry shows it."""

from typing import Any

from rbforge_core.base.limits import size_text
from rbforge_screens.registry.listing import rbmem_warnings
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, heading, labelled
from rbforge_widgets.text import counted, safe

_WIDTH = 13
_WARNINGS_SHOWN = 100


def health_lines(report: dict[str, Any]) -> list[Line]:
    file, containment, diagnosis = report["memory_file"], report["containment"], report["rbmem_doctor"]
    tools = f"{report['forged_tools']:,}, of which {report['validated_tools']:,} active"
    lines = [
        *(_row("PROBLEM", problem, tones.BAD) for problem in report["problems"]),
        *([] if report["problems"] else [_row("verdict", "No problem was found.", tones.GOOD)]),
        *(_row("note", note, tones.WARN) for note in report["notes"]),
        Line(),
        heading("Memory file"),
        _row("path", report["memory_path"]),
        _row("size", size_text(file["size_bytes"])),
        _row("tools", f"{tools}; {report['waiting']:,} waiting in Review"),
        _row("ledger", report["ledger_path"]),
        Line(),
        heading("rbmem"),
        _row("version", report["rbmem_cli_version"] or "it did not answer"),
        *(_diagnosis(diagnosis) if diagnosis else ()),
        Line(),
        heading("Sandbox"),
        _row("containment", f"{containment['backend']}: {containment['summary']}"),
    ]
    return lines + [_row("known gap", gap) for gap in containment["gaps"]]


def _diagnosis(report: dict[str, Any]) -> list[Line]:
    document, figures, warnings = report["document"], report.get("health"), rbmem_warnings(report)
    lines = [_row("sections", f"{document.get('sections')}, with {document.get('graph_edges')} graph edges")]
    if isinstance(figures, dict) and isinstance(score := figures.get("score"), int | float):
        causes = ("stale_sections", "orphaned_edges", "conflicts")
        counts = ", ".join(f"{figures.get(name)} {name.replace('_', ' ')}" for name in causes)
        lines.append(_row("score", f"{score:.0f} of 100: {counts}"))
    lines += [_row("warning", warning, tones.WARN) for warning in warnings[:_WARNINGS_SHOWN]]
    if (left := len(warnings) - _WARNINGS_SHOWN) > 0:
        lines.append(
            _row("", f"{counted(left, 'more warning')}; `rbforge doctor --format json` has them all")
        )
    return lines


def _row(label: str, text: str, tone: str = "") -> Line:
    return labelled(label, safe(text, tone, limit=2000), width=_WIDTH)
