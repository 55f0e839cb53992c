"""The items of a grant while the reviewer chooses them, and a preview of what approving would save."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rbforge_core.base.errors import InputError, RBForgeError
from rbforge_core.sandbox import KEYS, Grant
from rbforge_core.sandbox.grant import find_program, real_path
from rbforge_core.sandbox.secret_store import SecretRoute
from rbforge_core.tools.review.evidence import Evidence, RequestedItem, by_power, noun, shortened
from rbforge_core.tools.versions.records import Decision
from rbforge_core.workspace import Workspace
from rbforge_widgets import tones
from rbforge_widgets.text import Part, Text, dotted

ASKED, HELD, NARROWER, REFUSED, TYPED = "asked", "held", "narrower", "refused", "typed"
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
    secrets: Sequence[SecretRoute]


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
    return with_offers(evidence, items)


def with_offers(evidence: Evidence, items: Sequence[GrantItem]) -> list[GrantItem]:
    """`items`, then unticked the narrower ones that the rehearsals needed, and what was refused."""
    narrower = offered(evidence, items, by_power(narrower_grant(evidence) or Grant()), NARROWER)
    return offered(evidence, narrower, by_power(evidence.offers), REFUSED)


def narrower_grant(evidence: Evidence) -> Grant | None:
    return evidence.rehearsals.narrower if evidence.rehearsals else None


def narrowed(evidence: Evidence, items: Sequence[GrantItem]) -> list[GrantItem]:
    """`items` with only the narrower grant ticked. Nothing is ticked that the ticked items do not allow."""
    if (narrower := narrower_grant(evidence)) is None:
        return list(items)
    ticked = Grant.of(item.pair for item in items if item.ticked)
    wanted = {_canonical(evidence, pair) for pair in narrower.items()}

    def stays(item: GrantItem) -> bool:
        if _canonical(evidence, item.pair) in wanted:
            return item.ticked or ticked.covers(*item.pair, evidence.folder)
        if item.origin == HELD:
            return item.ticked and narrower.covers(*item.pair, evidence.folder)
        return item.ticked and item.origin in (REFUSED, TYPED)

    return [item._replace(ticked=stays(item)) for item in items]


def toggled(evidence: Evidence, items: Sequence[GrantItem], row: GrantItem) -> list[GrantItem]:
    """A narrower item that is ticked takes the place of the wider one, which would make it pointless."""

    def gives_way(item: GrantItem) -> bool:
        is_wider = item.key == row.key and Grant.of([item.pair]).covers(*row.pair, evidence.folder)
        return row.origin == NARROWER and not row.ticked and is_wider

    return [
        item._replace(ticked=not item.ticked if item == row else item.ticked and not gives_way(item))
        for item in items
    ]


def _canonical(evidence: Evidence, pair: GrantPair) -> GrantPair:
    """One spelling for the items that name the same file or program."""
    key, value = pair
    if key == "exec":
        return key, find_program(value, evidence.folder) or value
    return key, real_path(value, evidence.folder) if key in ("read", "write") else value


def offered(
    evidence: Evidence, items: Sequence[GrantItem], pairs: Iterable[GrantPair], origin: str
) -> list[GrantItem]:
    """`items`, followed by an unticked item for each of `pairs` that is not among them."""
    short = dict.fromkeys((key, shortened(key, value, evidence.folder)) for key, value in pairs)
    known = {_canonical(evidence, item.pair) for item in items}
    new = [pair for pair in short if _canonical(evidence, pair) not in known]
    return [*items, *(GrantItem(*pair, False, origin) for pair in new)]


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
    asks = {_canonical(evidence, ask[:2]): ask for ask in evidence.asks}
    for item in items:
        try:
            resolved = workspace.resolve_grant(Grant.of([item.pair]))
        except RBForgeError as error:
            remarks[item.pair] = dotted(("CANNOT BE GRANTED", tones.ALARM))
            refusals += [str(error)] if item.ticked else []
            continue
        remarks[item.pair] = dotted(*_remarks(evidence, item, asks))
        if item.ticked:
            saved |= resolved
            grantable.append(item.pair)
    secrets = workspace.secret_routes(saved)
    # The sheet has its own note on each secret, which names a key instead of a command.
    about_secrets = {f"secrets {route.name} {route.problem}" for route in secrets}
    cautions = [text for text in workspace.cautions(Grant.of(grantable)) if text not in about_secrets]
    return GrantPreview(saved, refusals, cautions, remarks, secrets)


def _remarks(evidence: Evidence, item: GrantItem, asks: Mapping[GrantPair, RequestedItem]) -> Iterable[Part]:
    folder, rehearsals = evidence.folder, evidence.rehearsals
    asked = evidence.version.proposal.asks.covers(*item.pair, folder)
    if item.origin == HELD:
        yield ("as approved", tones.QUIET)
    elif not asked:
        yield ("NOT ASKED", tones.ALARM)
    elif item.origin in (TYPED, NARROWER):
        yield ("narrower", tones.GOOD)
    elif evidence.baseline and not evidence.baseline.grant.covers(*item.pair, folder):
        yield ("NEW", tones.ALARM)
    if item.origin == REFUSED:
        yield ("was refused", tones.WARN)
    elif item.origin == NARROWER:
        yield ("was needed", tones.QUIET)
    elif (ask := asks.get(_canonical(evidence, item.pair))) is None:
        return
    elif ask.observed:
        yield ("it tried this", tones.QUIET)
    elif rehearsals and item.pair in rehearsals.left_out.items():
        yield ("not rehearsed", tones.WARN)
    else:
        yield ("not tried", tones.WARN)
