"""Turning "add these settings" and "take them out again" into a change of one config file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.base.limits import Limit
from rbforge_core.hosts.install.config import ExpectedTypes, HostConfig
from rbforge_core.hosts.install.plan import PlannedChange, read_bytes
from rbforge_core.hosts.install.receipts import InstallReceipt


@dataclass(frozen=True)
class ConfigEdit:
    """`add` and `strip` change the settings that they are given."""

    path: Path
    expected_types: ExpectedTypes
    add: Callable[[Json], None]
    strip: Callable[[Json], None]

    def change(self, *, uninstall: bool) -> PlannedChange | None:
        before = read_bytes(self.path)
        Limit.DOCUMENT.check(len(before or b""), str(self.path))
        config = self._config(before)
        change = self._uninstall(config, before) if uninstall else self._install(config, before)
        return change if change.after != before else None

    def _config(self, data: bytes | None) -> HostConfig:
        return HostConfig(self.path, data or b"", self.expected_types)

    def _install(self, config: HostConfig, before: bytes | None) -> PlannedChange:
        after = config.rewritten_as(_changed(config.settings, self.add))
        again = _changed(config.settings, self.strip) != config.settings
        return PlannedChange(
            self.path, before, after, InstallReceipt.for_install(self.path, before, after, again=again)
        )

    def _uninstall(self, config: HostConfig, before: bytes | None) -> PlannedChange:
        receipt = InstallReceipt.of(self.path) or InstallReceipt(b"")
        wanted = _changed(config.settings, self.strip)
        if receipt.is_untouched(before):
            after = receipt.original
        elif wanted == config.settings:
            after = before
        else:
            original = self._config(receipt.original).settings
            _put_back(wanted, original, _changed(_changed(original, self.add), self.strip))
            after = config.rewritten_as(wanted)
            if receipt.original is None and after.strip() in (b"", b"{}"):
                after = None
        return PlannedChange(self.path, before, after, receipt.after_uninstall())


def mapping(settings: Json, *keys: str) -> Json:
    """The mapping under `keys`, made if it is missing or null."""
    for key in keys:
        settings[key] = settings.get(key) or {}
        settings = settings[key]
    return settings


def include(settings: Json, key: str, items: Iterable[Any]) -> None:
    had = settings.get(key) or []
    settings[key] = had + [item for item in items if item not in had]


def exclude(settings: Json, keys: tuple[str, ...], unwanted: Callable[[Any], bool]) -> None:
    """Drop the unwanted items of the list under `keys`, or the value itself, and all that this empties."""
    key, value = keys[0], settings.get(keys[0])
    if not value:
        return
    if len(keys) > 1:
        exclude(value, keys[1:], unwanted)
    elif isinstance(value, list):
        settings[key] = [item for item in value if not unwanted(item)]
    elif unwanted(value):
        settings[key] = None
    if not settings[key]:
        del settings[key]


def _changed(settings: Json, change: Callable[[Json], None]) -> Json:
    copy: Json = _unshared(settings)
    change(copy)
    return copy


def _unshared(value: Any) -> Any:
    """`deepcopy` would keep what YAML aliases share."""
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return list(map(_unshared, value)) if isinstance(value, list) else value


def _put_back(now: Json, original: Json, survivors: Json) -> None:
    """Restore what the user had that an install followed by a strip does not leave."""
    for key, had in original.items():
        left = survivors.get(key)
        if key in survivors and left == had:
            continue
        if isinstance(had, dict) and isinstance(now.get(key, {}), dict):
            _put_back(now.setdefault(key, {}), had, left or {})
        elif isinstance(had, list) and isinstance(now.get(key, []), list):
            now[key] = _with_items_back(now.get(key, []), had, left or [])
        else:
            now.setdefault(key, had)


def _with_items_back(now: list[Any], had: list[Any], left: list[Any]) -> list[Any]:
    """Each in its old place. An item that a strip only trims gives way to the whole one."""
    items = [item for item in now if item in had or item not in left]
    for at, item in enumerate(had):
        if item not in left and item not in items:
            items.insert(at, item)
    return items
