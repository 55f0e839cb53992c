"""Writing or changing a tool in the user's editor, and forging it. The text is kept until it has forged."""

import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from textual.widget import Widget

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.clock import span
from rbforge_core.base.errors import InputError, RBForgeError
from rbforge_core.base.files import read_text
from rbforge_core.base.state import private_folder
from rbforge_screens.common.actions import FORGED
from rbforge_screens.common.dialog import Dialog
from rbforge_screens.common.dialogs import Choice, Confirm, Pick, ShortText
from rbforge_screens.common.editor import edit
from rbforge_screens.common.engine_client import ROUTE, cause_of
from rbforge_screens.common.pane import Pane
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, labelled, line
from rbforge_widgets.text import counted, styled

Forged = dict[str, Any]
"""`forge_tool`'s result."""


def forge_in_editor(
    pane: Pane, fields: Mapping[str, Any] | None, then: Callable[[Forged], object], *, review: bool = False
) -> None:
    """Edit a proposal's `fields`, or with None the template, and forge the outcome.

    `then` is called for each version that is stored as active or queued. With `review`, the outcome waits
    for a person whatever its text says.
    """
    imposed = {"forged_by": ROUTE} | ({"review_required": True} if review else {})
    _EditSession(pane, fields, then, imposed).start()


class _EditorText(NamedTuple):
    file_name: str
    text: str
    kept: Path | None = None
    """Where it lies on disk, once it holds the user's work."""


class _ForgeReport(Dialog[bool]):
    """Gives True to edit again."""

    ACTIONS = FORGED

    def __init__(self, result: Forged, kept: Path | None) -> None:
        self._ok = result["ok"]
        status = (result["status"].replace("_", " "), tones.WARN if self._ok else tones.ALARM)
        number = f" v{result['version']}" if "version" in result else ""
        super().__init__(styled(result["name"] or "The proposal", number, ": ", status))
        self._lines = _report_lines(result, kept)

    def body(self) -> Iterable[Widget]:
        yield ShortText(self._lines)

    def action_edit(self) -> None:
        self.dismiss(True)

    def action_accept(self) -> None:
        self.dismiss(None if self._ok else True)


class _EditSession:
    def __init__(
        self,
        pane: Pane,
        fields: Mapping[str, Any] | None,
        then: Callable[[Forged], object],
        imposed: dict[str, Any],
    ) -> None:
        self._pane, self._fields, self._then, self._imposed = pane, fields, then, imposed

    def start(self) -> None:
        self._pane.fetch(lambda: (self._fresh(), self._unforged()), lambda found: self._choose(*found))

    def _choose(self, fresh: _EditorText, unforged: list[tuple[_EditorText, str]]) -> None:
        if not unforged:
            self._edit(fresh)
            return
        choices = [
            Choice(f"Carry on with the text of {age} ago", text, text.file_name) for text, age in unforged
        ]
        afresh = Choice(f"Start from the {'stored version' if self._fields else 'template'}", fresh)
        # A copy, so that it can be told from `fresh`.
        delete = Choice("Delete what was kept, and start afresh", fresh._replace())

        def chosen(text: _EditorText) -> None:
            if text is delete.value:
                self._pane.act(lambda: shutil.rmtree(self._folder()), lambda _: self._edit(text))
            else:
                self._edit(text)

        self._pane.ask(Pick("An earlier text did not forge", [*choices, afresh, delete]), chosen)

    def _edit(self, before: _EditorText) -> None:
        try:
            text = edit(self._pane.app, before.text, before.file_name)
        except (RBForgeError, OSError) as error:
            self._pane.say(cause_of(error, self._pane.services), tones.BAD)
            return
        if text != before.text or before.kept:
            self._forge(before._replace(text=text))
        elif self._fields:
            self._pane.say("Nothing was changed, so nothing was forged.")
        else:
            question = Confirm("The template is unchanged", [line("Forge it as it stands?")], verb="forge")
            self._pane.ask(question, lambda _yes: self._forge(before))

    def _forge(self, text: _EditorText) -> None:
        self._pane.say("Forging…")
        self._pane.act(lambda: self._forged(text), lambda outcome: self._report(*outcome))

    def _report(self, result: Forged, text: _EditorText) -> None:
        if result["ok"]:
            self._fields = self._fields or {"name": result["name"]}
            self._then(result)
            cases = result["cases"]
            if not result["warnings"] and all(case["verdict"] == "passed" for case in cases):
                passed = f" {counted(len(cases), 'saved case')} passed." if cases else ""
                self._pane.say(f"{result['name']}: {result['message']}{passed}", tones.GOOD)
                return
        self._pane.say("")
        self._pane.ask(_ForgeReport(result, text.kept), lambda _again: self._edit(text))

    # On a thread.

    def _fresh(self) -> _EditorText:
        from rbforge_core.tools.proposals.files import editable, template

        if self._fields:
            suffix, text = editable(dict(self._fields))
            # A record from elsewhere may have any name.
            return _EditorText(
                (re.sub(r"\W", "_", self._fields["name"][:64], flags=re.A) or "tool") + suffix, text
            )
        taken = {tool.name for tool in self._pane.workspace.tools()}
        names = ("my_tool" if number == 1 else f"my_tool_{number}" for number in count(1))
        name = next(name for name in names if name not in taken)
        suffix, text = template(name)
        return _EditorText(name + suffix, text)

    def _folder(self) -> Path:
        subject = ascii((self._pane.workspace.path, self._fields and self._fields["name"]))
        return private_folder("unforged", hashlib.sha256(subject.encode()).hexdigest()[:12])

    def _unforged(self) -> list[tuple[_EditorText, str]]:
        """The texts that were left when a forge failed, newest first, each with its age."""
        ages = sorted((time.time() - path.stat().st_mtime, path) for path in self._folder().glob("*/[!.]*"))
        return [
            (_EditorText(path.name, read_text(path, lenient=True), path), span(age)) for age, path in ages
        ]

    def _forged(self, text: _EditorText) -> tuple[Forged, _EditorText]:
        from rbforge_core.tools.proposals.files import read_proposal

        path = text.kept or Path(tempfile.mkdtemp(prefix="", dir=self._folder()), text.file_name)
        write_atomic(path, text.text.encode("utf-8", "backslashreplace"), mode=0o600)
        try:
            result = self._pane.workspace.forge(read_proposal(path) | self._imposed)
        except InputError as error:
            cause = str(error).replace(f"{path.parent}{os.sep}", "")
            result = {"ok": False, "status": "validation_failed", "name": None, "error": cause}
        if result["ok"]:
            shutil.rmtree(path.parent)
        return result, text._replace(kept=None if result["ok"] else path)


def _report_lines(result: Forged, kept: Path | None) -> list[Line]:
    said = result["message" if result["ok"] else "error"].split("\n")
    label = "status" if result["ok"] else "cause"
    lines = [labelled("" if place else label, text) for place, text in enumerate(said)]
    for case in result.get("cases", ()):
        tone = {"passed": tones.GOOD, "broken": tones.ALARM}.get(case["verdict"], tones.WARN)
        verdict = case["verdict"] if case["verdict"] == "passed" else case["verdict"].upper()
        lines.append(
            labelled("case", (verdict, tone), " ", (case["name"], tones.STRONG), "  ", case["detail"])
        )
    lines += [labelled("warning", (warning, tones.WARN)) for warning in result.get("warnings", ())]
    if kept:
        lines.append(labelled("your text", "is kept in ", (str(kept), tones.QUIET)))
    return lines
