"""All that a reviewer is shown about a version, in the order in which they decide."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.base.visible import count_hidden
from rbforge_core.sandbox import Effect, Grant, Outcome, grant_cautions
from rbforge_core.sandbox.secret_store import SecretRoute, routes
from rbforge_core.tools import checks
from rbforge_core.tools.checks.all_findings import findings
from rbforge_core.tools.checks.finding import SEVERITIES, Finding, by_severity
from rbforge_core.tools.forge import cases, trials
from rbforge_core.tools.packages import preparing
from rbforge_core.tools.packages.environments import PackageError
from rbforge_core.tools.packages.listing import ReviewedPackage, packages_of
from rbforge_core.tools.rehearsal.records import Rehearsals
from rbforge_core.tools.review.decisions import standing
from rbforge_core.tools.review.diff import PARTS, Diff, as_dict, diff, part_text
from rbforge_core.tools.runs import run_log, running
from rbforge_core.tools.runs.records import RunKind
from rbforge_core.tools.undo.recording import undo_cautions
from rbforge_core.tools.versions import admissions
from rbforge_core.tools.versions.lookups import approved_before
from rbforge_core.tools.versions.records import CHANGED_REASON, Decision, Status, Version
from rbforge_core.tools.versions.registry import Registry

_NOUNS = {"hosts": "host", "secrets": "secret", "sections": "section", "native": "native code"}
# Where only the first few items fit, many harmless ones must not push out a dangerous one.
_BY_POWER = ("exec", "secrets", "hosts", "write", "sections", "read")
_RUNS_CONSULTED = 50


class RequestedItem(NamedTuple):
    """One item of the grant that a version asks for."""

    key: str
    value: str
    new: bool
    """The approved version was not granted it."""
    observed: bool
    """The trial or a rehearsal tried to use it."""
    grantable: bool


class AttemptedAccess(NamedTuple):
    """One thing that the trial tried."""

    key: str
    target: str
    allowed: bool
    asked: bool


class SummaryPart(NamedTuple):
    """Part of a summary line. `alarm` marks what must not be missed."""

    text: str
    alarm: bool = False


@dataclass(frozen=True)
class Evidence:
    version: Version
    baseline: Version | None
    """The approved version that it is compared with."""
    waiting: bool
    changed: bool
    """It is what the memory file holds after an edit from outside."""
    standing: str
    """Pass this as `seen` with the decision."""
    problem: str
    """Why it fails the checks or could not be tried."""
    asks: tuple[RequestedItem, ...]
    secrets: tuple[SecretRoute, ...]
    """Where each secret that it asks for would go."""
    packages: tuple[ReviewedPackage, ...]
    cautions: tuple[str, ...]
    findings: tuple[Finding, ...]
    """The most severe first."""
    hidden: int
    attempts: tuple[AttemptedAccess, ...]
    offers: Grant
    """What its trial or its runs were refused, and it neither asks for nor holds."""
    diffs: tuple[Diff, ...]
    near_copy: str | None
    decisions: tuple[Decision, ...]
    folder: Path
    """The workspace, from which paths are shown."""
    rehearsals: Rehearsals | None = None

    def with_rehearsals(self, rehearsals: Rehearsals) -> "Evidence":
        """Call this on evidence as it was gathered. The result is for a person only."""
        # A rehearsal's finding says more than the guess that the source gave for the same thing.
        proofs = rehearsals.findings
        rest = [each for each in self.findings if not any(_supersedes(proof, each) for proof in proofs)]
        tried = rehearsals.tried.items()
        return replace(
            self,
            rehearsals=rehearsals,
            findings=tuple(by_severity([*rehearsals.findings, *rest])),
            asks=tuple(ask._replace(observed=ask.observed or ask[:2] in tried) for ask in self.asks),
            offers=self.offers | rehearsals.needed,
        )

    @property
    def reason(self) -> str:
        """Why it waits."""
        return CHANGED_REASON if self.changed else self.version.reason

    def item_text(self, key: str, value: str) -> str:
        """An item of a grant, or an attempt, as a reviewer reads it."""
        return f"{noun(key)} {shortened(key, value, self.folder)}"

    def summary(self) -> dict[str, list[SummaryPart]]:
        """The lines that never scroll away: ASKS, FOUND and TRIAL, each with its alarms first."""
        lines = {"ASKS": self._asks_line(), "FOUND": self._found_line(), "TRIAL": self._trial_line()}
        return {label: sorted(line, key=lambda phrase: not phrase.alarm) for label, line in lines.items()}

    def to_dict(self) -> Json:
        version, proposal = self.version, self.version.proposal
        shown = ("description", "category", "dependencies", "grants", "schema", "implementation")
        return {
            **version.to_dict(),
            **{key: value for key, value in proposal.fields().items() if key in shown},
            "reason": self.reason,
            "waiting": self.waiting,
            "changed": self.changed,
            "problem": self.problem,
            "alert": version.origin.alert,
            "compared_with": self.baseline.number if self.baseline else None,
            "asks": [ask._asdict() for ask in self.asks],
            "secrets": [asdict(route) for route in self.secrets],
            "packages": [package._asdict() for package in self.packages],
            "cautions": self.cautions,
            "findings": [asdict(finding) for finding in self.findings],
            "hidden_characters": self.hidden,
            "trial": version.trial.to_dict() if version.trial else None,
            "attempts": [attempt._asdict() for attempt in self.attempts],
            "refused_not_asked": self.offers.to_dict(),
            "diff": as_dict(self.diffs),
            "near_copy": self.near_copy,
            **(self.rehearsals.to_dict() if self.rehearsals else {}),
        }

    def _asks_line(self) -> list[SummaryPart]:
        line = [
            SummaryPart(
                f"{'NEW ' * ask.new}{self.item_text(ask.key, ask.value)}"
                + ("" if ask.grantable else ", CANNOT BE GRANTED"),
                ask.new or not ask.grantable,
            )
            for ask in self.asks
        ]
        line = line or [SummaryPart("no grant")]
        limits = self.version.proposal.limits
        if any(limits):
            is_new = any(limits.past_defaults()) and not (
                self.baseline and self.baseline.proposal.limits == limits
            )
            line.append(SummaryPart(f"{'NEW ' * is_new}up to {limits}", is_new))
        for package in self.packages:
            if package.requirement:
                close = f", CLOSE TO {package.resembles}" * bool(package.resembles)
                line.append(
                    SummaryPart(
                        f"{'NEW ' * package.new}package {package.title}{close}", package.new or bool(close)
                    )
                )
        if count := len(self.cautions):
            line.append(SummaryPart(f"{count} caution{'s' * (count > 1)}"))
        return line

    def _found_line(self) -> list[SummaryPart]:
        counts = Counter(finding.severity for finding in self.findings)
        found = ", ".join(f"{counts[level]} {level}" for level in SEVERITIES if counts[level])
        line = [
            SummaryPart(f"{found or 'no'} finding{'s' * (len(self.findings) != 1)}", bool(counts["high"]))
        ]
        if self.hidden:
            line.append(SummaryPart(f"{self.hidden} hidden character{'s' * (self.hidden != 1)}", True))
        if self.baseline:
            before, after = self.baseline.proposal, self.version.proposal
            others = [part for part in PARTS[1:] if part_text(before, part) != part_text(after, part)]
            line.append(
                SummaryPart(f"{', '.join(others)} changed" if others else "description and schema unchanged")
            )
        if self.near_copy:
            line.append(SummaryPart(f"near copy of {self.near_copy}"))
        return line

    def _trial_line(self) -> list[SummaryPart]:
        trial = self.version.trial
        if trial is None or trial.outcome == Outcome.REFUSED:
            return [SummaryPart(f"NOT TRIED: {trial.problem if trial else self.problem}", True)]
        line = [SummaryPart("UNCONTAINED", True)] if trial.containment == "uncontained" else []
        for verdict, count in Counter(case.verdict for case in trial.cases).items():
            broken = verdict == cases.BROKEN
            line.append(
                SummaryPart(
                    f"{count} case{'s' * (count > 1)} {verdict.upper() if broken else verdict}", broken
                )
            )
        for attempt in self.attempts:
            tried = f"tried {self.item_text(attempt.key, attempt.target)}"
            line.append(SummaryPart(tried if attempt.asked else f"{tried}, NOT ASKED", not attempt.asked))
        if self.version.proposal.limits.past_defaults().explains(trial.outcome):
            line.append(SummaryPart("stopped at the default limit"))
        elif trial.problem and not trial.refused:
            line.append(SummaryPart(f"FAILED: {trial.problem}", True))
        elif not self.attempts:
            line.append(SummaryPart("no access observed"))
        if trial.outcome == Outcome.BLOCKED:
            line.append(SummaryPart("stopped at a refusal"))
        return [*line, SummaryPart(f"no grant, {trial.duration_ms:.0f} ms")]


def _supersedes(proof: Finding, guess: Finding) -> bool:
    is_as_severe = SEVERITIES.index(proof.severity) <= SEVERITIES.index(guess.severity)
    if proof.part == guess.part:
        is_same = proof.line == guess.line
    else:
        is_same = proof.kind == "startup_file" or proof.message.startswith(guess.message)
    return proof.kind == guess.kind and is_as_severe and is_same


def is_tried(key: str, value: str, effects: Sequence[Effect], folder: Path) -> bool:
    """Whether an effect needed this item. Reading a folder is no use of the right to write it."""
    item = Grant.of([(key, value)])
    return any(effect.key == key and item.permits(key, effect.target, folder) for effect in effects)


def by_power(grant: Grant) -> list[tuple[str, str]]:
    """The items of `grant`, the most powerful kinds first."""
    return sorted(grant.items(), key=lambda item: _BY_POWER.index(item[0]))


def noun(key: str) -> str:
    """What one item under a grant's key is called."""
    return _NOUNS.get(key, key)


def shortened(key: str, value: str, folder: Path) -> str:
    """An absolute path rewritten to start with `./` or `~/`, if it is in the workspace or under home."""
    if key in ("read", "write", "exec"):
        for start, root in ((".", folder), ("~", os.path.expanduser("~"))):
            prefix = os.path.realpath(root) + os.sep
            if (value + os.sep).startswith(prefix):
                return start + os.sep + value[len(prefix) :].lstrip(os.sep)
    return value


def gather(registry: Registry, name: str, which: int | str | None = None) -> Evidence:
    """The evidence on a version, by default the one that waits. One that has had no trial gets one now."""
    # Taken first, so that if the tool changes while the rest is gathered, the decision will be refused.
    seen = standing(registry, name)
    version = registry.newest(name) if which is None else registry.version(name, which)
    version, problem = _with_trial(registry, version)
    row, proposal, folder = registry.row(name), version.proposal, registry.folder
    baseline = approved_before(registry, version)
    found = findings(proposal, folder)
    effects = version.trial.effects if version.trial else ()
    return Evidence(
        version=version,
        baseline=baseline,
        waiting=version.id in (row.queued_id, row.outside_id),
        changed=version.id == row.outside_id,
        standing=seen,
        problem=problem,
        asks=tuple(
            RequestedItem(
                key,
                value,
                new=baseline is not None and not baseline.grant.covers(key, value, folder),
                observed=is_tried(key, value, effects, folder),
                grantable=not registry.obstacles(Grant.of([(key, value)])),
            )
            for key, value in by_power(proposal.asks)
        ),
        secrets=tuple(routes(proposal.asks)),
        packages=packages_of(proposal, baseline.proposal if baseline else None),
        cautions=tuple(cautions(registry, proposal.asks)),
        findings=found,
        hidden=sum(count_hidden(part_text(proposal, part)) for part in PARTS),
        attempts=tuple(
            AttemptedAccess(e.key, e.target, e.allowed, proposal.asks.permits(e.key, e.target, folder))
            for e in effects
        ),
        offers=_offers(registry, version),
        diffs=diff(
            baseline.proposal if baseline else None,
            proposal,
            # A low finding on an unchanged line is not worth the rows of its context.
            frozenset((finding.part, finding.line) for finding in found if finding.severity != "low"),
        ),
        near_copy=checks.near_copy(proposal, registry.ledger.tools.fingerprints(but=name)),
        decisions=tuple(registry.decisions(name)),
        folder=folder,
    )


def cautions(registry: Registry, grant: Grant) -> list[str]:
    """What a reviewer must know before giving `grant`."""
    return grant_cautions(grant, registry.folder, registry.path) + undo_cautions(registry, grant)


def _with_trial(registry: Registry, version: Version) -> tuple[Version, str]:
    # Its packages may have been untrusted, and so not fetched, when it was forged.
    if version.trial and not (version.trial.was_not_run and preparing.names_of(version.proposal)):
        return version, ""
    if version.status is Status.FAILED:
        return version, version.reason
    try:
        admissions.check(version.proposal)
        version = trials.with_packages(registry, version)
        sample = trials.sample_for_version(registry, version)
    except (InputError, PackageError, preparing.NotFetchedError) as error:
        return replace(version, trial=None), str(error)
    trial = trials.take_test(registry, version.proposal, sample, running.UNWATCHED)
    registry.ledger.versions.set_body(version.id, trial=json.dumps(trial.to_dict()))
    return replace(version, trial=trial), ""


def _offers(registry: Registry, version: Version) -> Grant:
    refused = version.trial.missing if version.trial else Grant()
    for row in registry.ledger.runs.recent(version.name, _RUNS_CONSULTED):
        # A probe asks for things on purpose that no tool should be offered.
        if row.digest == version.digest and row.kind != RunKind.REHEARSAL:
            refused |= run_log.run_from(row).missing
    held = version.grant if version.status is Status.ADMITTED else version.proposal.asks
    return Grant.of(item for item in refused.items() if not held.permits(*item, registry.folder))
