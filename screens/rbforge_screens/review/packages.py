"""A version's packages in Review: how they are shown, and agreeing to trust them."""

from collections.abc import Iterator

from rbforge_core.tools.packages.listing import ReviewedPackage
from rbforge_core.tools.review.evidence import Evidence
from rbforge_screens.common.dialogs import Confirm
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, labelled, line
from rbforge_widgets.text import Part, dotted, safe, styled

_LABEL = 9


def untrusted(evidence: Evidence) -> list[str]:
    return [package.name for package in evidence.packages if package.requirement and not package.trusted]


def package_lines(evidence: Evidence, *, with_brought: bool = True) -> Iterator[Line]:
    for package in evidence.packages:
        if package.requirement:
            yield labelled(safe("PACKAGE", tones.KEY), _described(package), width=_LABEL)
        elif with_brought:
            yield labelled(safe("with", tones.QUIET), _described(package), width=_LABEL)


def trust_hint(evidence: Evidence, key: str) -> Iterator[Line]:
    if names := untrusted(evidence):
        yield labelled("", (key, tones.KEY), (f" trusts {', '.join(names)}.", tones.QUIET), width=_LABEL)


def sheet_lines(evidence: Evidence, key: str, *, trusting: bool) -> Iterator[Line]:
    """The packages, and whether approving also trusts them."""
    yield from package_lines(evidence, with_brought=False)
    if names := ", ".join(untrusted(evidence)):
        box = ("[x]", tones.GOOD) if trusting else ("[ ]", tones.QUIET)
        words = f" also trust {names}, so that other tools need no review for it. "
        step = (key, tones.KEY), (" unticks" if trusting else " ticks", tones.QUIET)
        yield labelled(safe("TRUST", tones.KEY), box, words, *step, width=_LABEL)


def confirm_trust(evidence: Evidence) -> Confirm:
    about = [
        *package_lines(evidence),
        Line(),
        line(
            "Trust covers every version, and what it brings, in all of your workspaces. A tool that needs "
            "only trusted packages and no grant is admitted without a review, even one that waits now."
        ),
        line(("`rbforge packages untrust` takes it back.", tones.QUIET)),
    ]
    return Confirm(f"Trust {', '.join(untrusted(evidence))}?", about, verb="trust")


def _described(package: ReviewedPackage) -> Part:
    is_named = bool(package.requirement)
    new = ("NEW " * package.new, tones.ALARM if is_named else tones.WARN)
    return dotted(
        styled(new, (package.title, tones.STRONG if is_named else "")),
        (f"CLOSE TO {package.resembles}", tones.ALARM) if package.resembles else None,
        ("trusted", tones.GOOD) if package.trusted else None,
        *((fact, tones.QUIET) for fact in package.facts()),
    )
