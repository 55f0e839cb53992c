"""The doctor's report, as the Registry shows it."""

from typing import Any

from rbforge_core.base.limits import size_text
from rbforge_screens.registry.listing import rbmem_warnings
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, heading, labelled, line
from rbforge_widgets.text import counted, safe

_WIDTH = 13
_WARNINGS_SHOWN = 100
_CAUSES = {
    "stale_sections": "stale sections",
    "orphaned_edges": "links to no section",
    "conflicts": "conflicts",
}
_CONTAINS = {"fs": "files", "net": "network", "cpu": "CPU time"}


def health_lines(report: dict[str, Any]) -> list[Line]:
    file, containment, diagnosis = report["memory_file"], report["containment"], report["rbmem_doctor"]
    contains = ", ".join(_CONTAINS.get(word, word) for word in containment["summary"].split())
    tools = f"{report['forged_tools']:,}, of which {report['validated_tools']:,} active"
    lines = [
        _verdict(len(report["problems"])),
        *(_row("PROBLEM", problem, tones.BAD) for problem in report["problems"]),
        *(_row("note", note, tones.WARN) for note in report["notes"]),
        Line(),
        heading("Memory file"),
        _row("path", report["memory_path"]),
        _row("size", size_text(file["size_bytes"])),
        _row("tools", f"{tools}; {report['waiting']:,} waiting in Review"),
        _row("ledger", report["ledger_path"]),
        Line(),
        heading("rbmem, the program that checks the file"),
        _row("version", report["rbmem_cli_version"] or "it did not answer"),
        *(_diagnosis(diagnosis) if diagnosis else ()),
        Line(),
        heading("Sandbox"),
        _row("containment", f"{containment['backend']}: {contains}"),
    ]
    return lines + [_row("known gap", gap) for gap in containment["gaps"]]


def _verdict(problems: int) -> Line:
    if problems:
        return line((f"{counted(problems, 'problem')} to mend. `rbforge doctor` says more.", tones.BAD))
    return line(("No problem was found. The figures below are only for your information.", tones.GOOD))


def _diagnosis(report: dict[str, Any]) -> list[Line]:
    document, figures, warnings = report["document"], report.get("health"), rbmem_warnings(report)
    lines = [_row("sections", f"{document.get('sections')}, with {document.get('graph_edges')} links")]
    if isinstance(figures, dict) and isinstance(score := figures.get("score"), int | float):
        counts = ", ".join(f"{figures.get(name)} {words}" for name, words in _CAUSES.items())
        lines.append(_row("score", f"{score:.0f} of 100: {counts}"))
    lines += [_row("warning", warning, tones.WARN) for warning in warnings[:_WARNINGS_SHOWN]]
    if (left := len(warnings) - _WARNINGS_SHOWN) > 0:
        lines.append(
            _row("", f"{counted(left, 'more warning')}; `rbforge doctor --format json` has them all")
        )
    return lines


def _row(label: str, text: str, tone: str = "") -> Line:
    return labelled(label, safe(text, tone, limit=2000), width=_WIDTH)
