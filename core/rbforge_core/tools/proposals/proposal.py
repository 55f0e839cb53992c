"""What an agent proposes, and the digest that names it."""

import hashlib
import json
import re
import reprlib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rbforge_core.base.data import Json, to_json
from rbforge_core.base.errors import InputError
from rbforge_core.base.limits import Limit
from rbforge_core.base.private_arguments import PrivateArguments
from rbforge_core.base.private_values import PrivateValues
from rbforge_core.sandbox import Grant
from rbforge_core.tools.proposals.lock import LOCK_KEY, PackageLock
from rbforge_core.tools.proposals.requested_limits import RequestedLimits
from rbforge_core.tools.proposals.requirements import normal_requirement

WEB_CATEGORIES = ("web_bubble", "web_research", "social_monitor")
REVIEW_CATEGORIES = ("filesystem", "memory", "shell", *WEB_CATEGORIES)
DEFAULT_FORGER = "rbforge-agent"

_NAME = re.compile(r"[a-z][a-z0-9_]{2,63}")
_REQUIRED = ("name", "description", "schema", "implementation", "category")
_OPTIONAL = ("dependencies", "language", "expected_args", "expected_output_keys", "review_required")
FIELDS = (*_REQUIRED, *_OPTIONAL, "forged_by", "grants", "packages", "limits")
_LONGEST_LABEL = 200
_MOST_LABELS = 200


@dataclass(frozen=True)
class Proposal:
    """A tool as proposed. The digest covers the fields up to `asks`, and `packages` and `limits`."""

    name: str
    description: str
    schema: Json
    source: str
    category: str
    dependencies: tuple[str, ...] = ()
    asks: Grant = field(default_factory=Grant)
    expected_args: Json | None = None
    expected_output_keys: tuple[str, ...] = ()
    review_required: bool = False
    forged_by: str = DEFAULT_FORGER
    packages: tuple[str, ...] = ()
    """As they were written. `checks/requirements.py` adds those that are named in other ways."""
    limits: RequestedLimits = field(default_factory=RequestedLimits)
    lock: PackageLock | None = None
    """Never given by the proposer. It may be made as late as the approval, so the digest leaves it out."""

    @cached_property
    def digest(self) -> str:
        # Stored approvals are bound to this exact computation, so it can never change.
        shown = [self.name, self.description, self.schema, self.source, self.category, self.dependencies]
        shown.append(self.asks.to_dict())
        if needs := self.packages_and_limits():
            shown.append(needs)
        text = json.dumps(["rbforge.digest.v1", *shown], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()

    def packages_and_limits(self) -> Json:
        """Only those that it has, so that a proposal with neither is stored and named as 0.1.0 did it."""
        needs = {"packages": list(self.packages), "limits": self.limits.to_dict()}
        return {key: value for key, value in needs.items() if value}

    @property
    def high_impact(self) -> bool:
        return self._plain_category in REVIEW_CATEGORIES

    @property
    def is_web(self) -> bool:
        return self._plain_category in WEB_CATEGORIES

    @property
    def wants_power(self) -> bool:
        """Whether the source may use modules and calls that give power."""
        return self.high_impact or bool(self.asks)

    @property
    def _plain_category(self) -> str:
        return unicodedata.normalize("NFKC", self.category).strip().casefold()

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> "Proposal":
        """From `forge_tool`'s keywords. Checks their types and lengths, not the source or the schema."""
        if unknown := [str(key) for key in fields if key not in FIELDS]:
            raise InputError(f"unknown field {unknown[0][:60]!r}; a proposal has {', '.join(FIELDS)}")
        if absent := [key for key in _REQUIRED if fields.get(key) is None]:
            raise InputError(f"the proposal lacks {', '.join(absent)}")
        given = {key: value for key, value in fields.items() if value is not None}
        if given.get("language", "python") != "python":
            raise InputError(f"language must be 'python', not {reprlib.repr(given['language'])}")
        if not isinstance(given.get("review_required", False), int):
            raise InputError(
                f"review_required must be true or false, not {reprlib.repr(given['review_required'])}"
            )
        return cls(
            name=_name(given["name"]),
            description=_text(given["description"], "description", 12),
            schema=_object(given["schema"], "schema", Limit.SCHEMA),
            source=_text(given["implementation"], "implementation", 10),
            category=_text(given["category"], "category", 2, _LONGEST_LABEL),
            dependencies=_labels(given.get("dependencies", ()), "dependencies"),
            asks=Grant.parse(given.get("grants")),
            expected_args=_object(given.get("expected_args", {}), "expected_args", Limit.ARGUMENTS) or None,
            expected_output_keys=_labels(given.get("expected_output_keys", ()), "expected_output_keys"),
            review_required=bool(given.get("review_required")),
            forged_by=_text(given.get("forged_by", DEFAULT_FORGER), "forged_by", 0, _LONGEST_LABEL),
            packages=_packages(given.get("packages", ())),
            limits=RequestedLimits.parse(given.get("limits", {})),
        )

    @classmethod
    def from_trusted(cls, fields: Mapping[str, Any]) -> "Proposal":
        """The inverse of `stored`, with no checks, so that a limit lowered later cannot hide a version."""
        return cls(
            name=fields["name"],
            description=fields["description"],
            schema=fields["schema"],
            source=fields["implementation"],
            category=fields["category"],
            dependencies=tuple(fields["dependencies"]),
            asks=Grant.from_dict(fields["grants"]),
            expected_args=fields["expected_args"],
            expected_output_keys=tuple(fields["expected_output_keys"]),
            review_required=fields["review_required"],
            forged_by=fields["forged_by"],
            packages=tuple(fields.get("packages", ())),
            limits=RequestedLimits(**fields.get("limits", {})),
            lock=PackageLock.from_trusted(fields[LOCK_KEY]) if LOCK_KEY in fields else None,
        )

    def stored(self) -> str:
        """As the ledger holds it."""
        return json.dumps(self.fields() | ({LOCK_KEY: self.lock.to_dict()} if self.lock else {}))

    def fields(self) -> Json:
        """As `forge_tool`'s keywords, fit to store: the test's private arguments are masked."""
        test = PrivateArguments(self.schema).masked(self.expected_args)
        return {
            "name": self.name,
            "description": self.description,
            "category": self.category,
            "dependencies": list(self.dependencies),
            "grants": self.asks.to_dict(),
            **self.packages_and_limits(),
            "schema": self.schema,
            "expected_args": PrivateValues.of(self.schema, self.expected_args).mask(test),
            "expected_output_keys": list(self.expected_output_keys),
            "review_required": self.review_required,
            "forged_by": self.forged_by,
            "implementation": self.source,
        }


def _name(value: object) -> str:
    if not isinstance(value, str) or not _NAME.fullmatch(value):
        raise InputError(
            f"name must be snake_case: a lower-case letter, then 2 to 63 lower-case letters, digits or "
            f"underscores; {reprlib.repr(value)} is not"
        )
    return value


def _text(value: object, what: str, shortest: int, longest: int | None = None) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} must be text, not {reprlib.repr(value)}")
    if len(value) < shortest:
        raise InputError(f"{what} must have at least {shortest} characters; {value!r} has {len(value)}")
    if longest and len(value) > longest:
        raise InputError(f"{what} may have at most {longest} characters; it has {len(value):,}")
    Limit.SOURCE.check(len(value.encode(errors="surrogatepass")), what)
    return value


def _object(value: object, what: str, limit: Limit) -> Json:
    if not isinstance(value, dict):
        raise InputError(f"{what} must be a JSON object, not {reprlib.repr(value)}")
    # A copy through JSON: what is tested must equal what is stored, whatever the caller does next.
    copy: Json = json.loads(to_json(value, what, limit))
    return copy


def _packages(value: object) -> tuple[str, ...]:
    packages = _labels(value, "packages")
    for text in packages:
        normal_requirement(text, "packages")
    return packages


def _labels(value: object, what: str) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or len(value) > _MOST_LABELS:
        raise InputError(
            f"{what} must be a list of at most {_MOST_LABELS} strings, not {reprlib.repr(value)}"
        )
    return tuple(_text(item, f"each of {what}", 0, _LONGEST_LABEL) for item in value)
