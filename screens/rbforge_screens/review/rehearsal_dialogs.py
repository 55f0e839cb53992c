"""Review's dialogs about rehearsals: reading them all, and agreeing to live reads."""

from rbforge_core.sandbox import Grant
from rbforge_core.tools.review.evidence import Evidence
from rbforge_screens.common.dialogs import Confirm, TextDialog
from rbforge_screens.review import effects_tab
from rbforge_screens.review.actions import REHEARSALS
from rbforge_screens.review.page import EvidencePage
from rbforge_screens.review.tab_lines import trial_lines
from rbforge_screens.review.wording import grant_words
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, labelled, line
from rbforge_widgets.text import safe

_LONGEST = 200


class RehearsalsDialog(TextDialog):
    """Every rehearsal in full. Those that end while it is open are added."""

    ACTIONS = REHEARSALS

    def __init__(self, page: EvidencePage) -> None:
        self._version = version = page.evidence.version
        super().__init__(f"What {version.name} v{version.number} would do", ())
        self._page = page

    def on_mount(self) -> None:
        self.update(self._page)

    def update(self, page: EvidencePage) -> None:
        if page.evidence.version.id == self._version.id:
            self.load("lines", lambda: _lines(page), lambda lines: self.view.show(lines, keep_place=True))

    def ready_for(self, verb: str) -> bool:
        return bool(self.view.lines or self.failures)

    def action_next_rehearsal(self) -> None:
        self._jump(1)

    def action_previous_rehearsal(self) -> None:
        self._jump(-1)

    def _jump(self, step: int) -> None:
        top, lines = self.view.place[0], self.view.lines
        ahead = range(top + step, len(lines) if step > 0 else -1, step)
        # A mark in a diff has a gutter, and a title has none.
        if (title := next((at for at in ahead if lines[at].mark and not lines[at].gutter), None)) is not None:
            self.view.restore((title, 0))


def _lines(page: EvidencePage) -> list[Line]:
    trial = effects_tab.title_line("The trial, with no grant")
    return [*effects_tab.in_full(page.evidence, page.progress), trial, *trial_lines(page.evidence)]


def confirm_live_reads(evidence: Evidence, *, outside: bool) -> Confirm:
    asks = evidence.version.proposal.asks
    about = [
        line("Its GET and HEAD requests will really be sent. All others are still kept back."),
        labelled("to", safe(", ".join(asks.hosts), tones.STRONG, limit=_LONGEST)),
        *(labelled("secret", str(route)) for route in evidence.secrets if route.is_set),
    ]
    if readable := Grant(read=asks.read, write=asks.write, sections=asks.sections):
        where = "" if outside else " (inside the workspace only)"
        warning = "A GET can carry out whatever this unapproved tool can read: "
        about.append(
            line((warning, tones.WARN), safe(grant_words(evidence, readable), limit=_LONGEST), where)
        )
    return Confirm("Rehearse with live reads?", about, verb="send them")
