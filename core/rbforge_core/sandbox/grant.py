"""A grant: the only source of a tool's power."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rbforge_core.base.errors import InputError
from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.sandbox.host_rules import HostRule, covers_host, reaches_host

KEYS = ("read", "write", "exec", "hosts", "secrets", "sections")
_MOST_ITEMS = 200
_LONGEST_ITEM = 4096
# The sandbox sets these itself, or they change how a program starts.
_RESERVED_VARIABLES = (
    r"(?i)PATH|HOME|TMPDIR|LANG|NETRC|(?:LD|DYLD|XDG|SSL_CERT)_\w+|\w+_(?:PROXY|CA_BUNDLE|CA_CERTS|CAINFO)"
)


@dataclass(frozen=True)
class Grant:
    """Paths to read and write, programs to start, hosts to reach, and sections and secrets to use."""

    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    exec: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    sections: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()

    @classmethod
    def parse(cls, value: object) -> "Grant":
        """From None or a mapping of keys to lists. A lone string counts as a list of one."""
        if value is None:
            return cls()
        if isinstance(value, Grant):
            value = value.to_dict()
        if not isinstance(value, Mapping):
            raise InputError(f"grants must be a mapping with keys among {', '.join(KEYS)}")
        return cls.of((key, item) for key, items in value.items() for item in _checked(key, items))

    @classmethod
    def of(cls, items: Iterable[tuple[str, str]]) -> "Grant":
        """From (key, value) pairs, sorted and distinct."""
        groups: dict[str, set[str]] = {}
        for key, value in items:
            groups.setdefault(_known(key), set()).add(value)
        return cls(**{key: tuple(sorted(values)) for key, values in groups.items()})

    @classmethod
    def from_dict(cls, stored: Mapping[str, Iterable[str]]) -> "Grant":
        """The inverse of `to_dict`, for a stored grant. Use `parse` for one that somebody asks for."""
        return cls.of((key, value) for key, values in stored.items() for value in values)

    def items(self) -> list[tuple[str, str]]:
        return [(key, value) for key in KEYS for value in getattr(self, key)]

    def to_dict(self) -> dict[str, list[str]]:
        """Only the keys that have items."""
        return {key: list(values) for key in KEYS if (values := getattr(self, key))}

    def covers(self, key: str, value: str, workspace: Path) -> bool:
        """Whether this grant allows one item. Either side may be as asked or resolved; write covers read."""
        if "\0" in value:
            return False
        if key in ("read", "write"):
            path = real_path(value, workspace)
            roots = self.write + self.read if key == "read" else self.write
            return beneath(path, (real_path(root, workspace) for root in roots))
        if key == "exec":
            found = find_program(value, workspace)
            return any(own == value or (found and find_program(own, workspace) == found) for own in self.exec)
        if key == "hosts":
            return covers_host(self.hosts, value)
        if key == "secrets":
            return value in self.secrets
        return key == "sections" and covers_section(self.sections, value)

    def permits(self, key: str, target: str, workspace: Path) -> bool:
        """Whether something that a tool tried is allowed. A rule lets it connect to the rule's host."""
        return (key == "hosts" and reaches_host(self.hosts, target)) or self.covers(key, target, workspace)

    def __bool__(self) -> bool:
        return bool(self.read or self.write or self.exec or self.hosts or self.sections or self.secrets)

    def __or__(self, other: "Grant") -> "Grant":
        return Grant.of(self.items() + other.items())

    def __str__(self) -> str:
        return " | ".join(f"{key} {value}" for key, value in sorted(self.items())) or "no grant"


def real_path(path: str, workspace: Path) -> str:
    """Where a path in a grant leads now."""
    return os.path.realpath(os.path.join(workspace, os.path.expanduser(path)))


def find_program(name: str, workspace: Path) -> str | None:
    """The real path of a program: a bare name is looked up in the absolute entries of PATH."""
    import shutil

    if os.path.dirname(name):
        path = real_path(name, workspace)
        return path if os.path.isfile(path) and os.access(path, os.X_OK) else None
    search = os.pathsep.join(filter(os.path.isabs, [*os.get_exec_path(), *os.defpath.split(os.pathsep)]))
    found = shutil.which(name, path=search)
    if found and (meant := _behind_pyenv_shim(found)):
        found = meant
    return os.path.realpath(found) if found else None


def _behind_pyenv_shim(path: str) -> str | None:
    """A shim is a shell script that starts many others, so a grant names the program that it leads to."""
    folder, name = os.path.split(path)
    if os.path.basename(folder) != "shims":
        return None
    root = Path(folder).parent
    try:
        chosen = os.environ.get("PYENV_VERSION", "").replace(":", " ") or (root / "version").read_text()
    except (OSError, ValueError):
        return None
    programs = (root / "versions" / version / "bin" / name for version in chosen.split())
    return next((str(program) for program in programs if os.access(program, os.X_OK)), None)


def covers_section(granted: Iterable[str], path: str) -> bool:
    return not is_reserved_section(path) and any(f"{path}.".startswith(f"{own}.") for own in granted)


def is_reserved_section(path: str) -> bool:
    return path.partition(".")[0].strip().lower() == "tools"


def is_section_path(path: str) -> bool:
    return re.fullmatch(r"[\w-]+(?:\.[\w-]+)*", path) is not None


def check_secret_name(name: str) -> None:
    # The message leaves the name out, in case somebody gave the value in its place.
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,99}", name):
        raise InputError("a secret's name is that of an environment variable, such as API_TOKEN")
    if re.fullmatch(_RESERVED_VARIABLES, name):
        raise InputError(f"a secret cannot be called {name}: the sandbox needs that variable")


def placeholder(name: str) -> str:
    """What a tool finds in place of a secret's value."""
    return f"rbforge-secret-{name}-placeholder"


def _known(key: object) -> str:
    if not isinstance(key, str) or key not in KEYS:
        raise InputError(f"grants has the unknown key {str(key)[:40]!r}; the keys are {', '.join(KEYS)}")
    return key


def _checked(key: object, items: object) -> list[str]:
    name = _known(key)
    items = [] if items is None else [items] if isinstance(items, str | os.PathLike) else items
    if not isinstance(items, list | tuple | set | frozenset):
        raise InputError(f"grants.{name} must be a list of text, not {type(items).__name__}")
    if len(items) > _MOST_ITEMS:
        raise InputError(f"grants.{name} has more than {_MOST_ITEMS} items")
    return [_checked_item(name, os.fspath(item) if isinstance(item, os.PathLike) else item) for item in items]


def _checked_item(key: str, item: object) -> str:
    if not isinstance(item, str):
        raise InputError(f"grants.{key} must hold text, not {type(item).__name__}")
    if not item.strip() or len(item) > _LONGEST_ITEM or re.search("[\0-\x1f\ud800-\udfff]", item):
        raise InputError(f"grants.{key}: {item[:60]!r} is empty, too long or holds a control character")
    if key == "hosts":
        try:
            return str(HostRule.parse(item))
        except InputError as error:
            raise InputError(f"grants.hosts: {error}") from None
    if key == "secrets":
        check_secret_name(item)
    if key == "sections" and not is_section_path(item):
        raise InputError(f"grants.sections: {item[:60]!r} must be a dotted section path such as notes.today")
    return item
