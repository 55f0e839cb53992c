"""The items of a grant while the reviewer chooses them, and a preview of what approving would save."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rbforge_core.base.errors import InputError, RBForgeError
from rbforge_core.sandbox import KEYS, Grant
from rbforge_core.tools.review.evidence import Evidence, by_power, noun, shortened
from rbforge_core.tools.versions.records import Decision
from rbforge_core.workspace import Workspace
from rbforge_widgets import tones
from rbforge_widgets.text import Part, Text, dotted

ASKED, HELD, REFUSED, TYPED = "asked", "held", "refused", "typed"
GrantPair = tuple[str, str]


class GrantItem(NamedTuple):
    key: str
    value: str
    ticked: bool
    origin: str

    @property
    def pair(self) -> GrantPair:
        return self.key, self.value


class GrantPreview(NamedTuple):
    """What approving the ticked items would do."""

    saved: Grant
    """Exactly what would be stored."""
    refusals: Sequence[str]
    cautions: Sequence[str]
    remarks: Mapping[GrantPair, Text]


def last_approval(evidence: Evidence) -> Decision | None:
    """The last approval of this exact version, even if it has since expired or been revoked."""
    own = (one for one in evidence.decisions if one.digest == evidence.version.digest)
    latest = next((one for one in own if one.kind in ("approved", "rolled_back", "removed")), None)
    return latest if latest and latest.kind != "removed" else None


def first_items(evidence: Evidence) -> list[GrantItem]:
    """Tick the earlier grant if there is one, else what was asked for. Refused accesses follow, unticked."""
    asks, earlier = evidence.version.proposal.asks, last_approval(evidence)
    if earlier:
        items = offered(evidence, [], by_power(earlier.grant), HELD)
        denied = [pair for pair in by_power(asks) if not earlier.grant.covers(*pair, evidence.folder)]
        items = offered(evidence, [item._replace(ticked=True) for item in items], denied, ASKED)
    else:
        items = [item._replace(ticked=True) for item in offered(evidence, [], by_power(asks), ASKED)]
    return offered(evidence, items, by_power(evidence.offers), REFUSED)


def offered(
    evidence: Evidence, items: Sequence[GrantItem], pairs: Iterable[GrantPair], origin: str
) -> list[GrantItem]:
    """`items`, followed by an unticked item for each of `pairs` that is not among them."""
    known = {item.pair for item in items}
    short = dict.fromkeys((key, shortened(key, value, evidence.folder)) for key, value in pairs)
    return [*items, *(GrantItem(*pair, False, origin) for pair in short if pair not in known)]


def typed_item(text: str, key: str | None = None) -> GrantItem:
    """A ticked item from a value or, without `key`, from text such as `read ./logs`."""
    if key is None:
        word, _, text = text.strip().partition(" ")
        key = next((one for one in KEYS if word.lower() in (one, noun(one))), None)
        if key is None or not text:
            raise InputError(f"Start with {', '.join(map(noun, KEYS))}; then a space and the item.")
    return GrantItem(*Grant.parse({key: text.strip()}).items()[0], True, TYPED)


def preview_grant(workspace: Workspace, evidence: Evidence, items: Sequence[GrantItem]) -> GrantPreview:
    saved, grantable, refusals, remarks = Grant(), [], [], {}
    for item in items:
        try:
            resolved = workspace.resolve_grant(Grant.of([item.pair]))
        except RBForgeError as error:
            remarks[item.pair] = dotted(("CANNOT BE GRANTED", tones.ALARM))
            refusals += [str(error)] if item.ticked else []
            continue
        remarks[item.pair] = dotted(*_remarks(evidence, item))
        if item.ticked:
            saved |= resolved
            grantable.append(item.pair)
    return GrantPreview(saved, refusals, workspace.cautions(Grant.of(grantable)), remarks)


def _remarks(evidence: Evidence, item: GrantItem) -> Iterable[Part]:
    folder, alone = evidence.folder, Grant.of([item.pair])
    asked = evidence.version.proposal.asks.covers(*item.pair, folder)
    if item.origin == HELD:
        yield ("as approved", tones.QUIET)
    elif not asked:
        yield ("NOT ASKED", tones.ALARM)
    elif item.origin == TYPED:
        yield ("narrowed", tones.GOOD)
    elif evidence.baseline and not evidence.baseline.grant.covers(*item.pair, folder):
        yield ("NEW", tones.ALARM)
    if item.origin == REFUSED:
        yield ("was refused", tones.WARN)
    elif any(alone.covers(attempt.key, attempt.target, folder) for attempt in evidence.attempts):
        yield ("tried in the trial", tones.QUIET)
    else:
        yield ("not observed", tones.WARN)
