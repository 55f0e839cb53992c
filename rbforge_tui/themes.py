"""The three themes. Each gives a value to every tone in `rbforge_widgets.tones`."""

from dataclasses import replace

from textual.theme import BUILTIN_THEMES, Theme

_TONES = {
    # tone: (dark, light, terminal)
    "quiet": ("#8791a3", "#626b7a", "dim"),
    "accent": ("#7db4f5", "#1a5fb4", "ansi_cyan"),
    "good": ("#8ccf8f", "#1d7335", "ansi_green"),
    "warn": ("#e8bf6e", "#8f5800", "ansi_yellow"),
    "bad": ("#f58585", "#bd2230", "ansi_red"),
    "rule": ("#3f4859", "#b9c0cb", "dim"),
    "cursor": ("on #283a57", "on #d3e3fa", "ansi_default reverse not dim"),
    "resting": ("on #222936", "on #eaedf2", "bold"),
    "added": ("on #18301f", "on #e0f4e3", "ansi_green"),
    "removed": ("on #381f24", "on #fbe6e7", "ansi_red"),
    "keyword": ("#c5a0f0", "#7b3bb5", "ansi_magenta"),
    "string": ("#a5cf9a", "#2b6e3a", "ansi_yellow"),
    "number": ("#e9ab7c", "#a14a0c", "ansi_cyan"),
}


def _variables(column: int, rule: str) -> dict[str, str]:
    return {"rule": rule, **{f"tone-{tone}": values[column] for tone, values in _TONES.items()}}


def _rgb_theme(name: str, column: int, text: str, background: str, surface: str, panel: str) -> Theme:
    tone = {tone: values[column] for tone, values in _TONES.items()}
    return Theme(
        name=name,
        dark=name == "dark",
        primary=tone["accent"],
        success=tone["good"],
        warning=tone["warn"],
        error=tone["bad"],
        foreground=text,
        background=background,
        surface=surface,
        panel=panel,
        variables=_variables(column, tone["rule"]),
    )


def themes() -> list[Theme]:
    ansi = BUILTIN_THEMES["ansi-dark"]
    return [
        _rgb_theme("dark", 0, "#d5dae3", "#14181f", "#1a202a", "#202733"),
        _rgb_theme("light", 1, "#222833", "#fcfcfd", "#f3f5f8", "#e8ebf0"),
        replace(ansi, name="terminal", variables=ansi.variables | _variables(2, "ansi_bright_black")),
    ]
