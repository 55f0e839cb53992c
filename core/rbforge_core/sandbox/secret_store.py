"""The user's secrets: one file in the state folder, which no grant can cover."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from rbforge_core.base.atomic import remove_leftovers, write_atomic
from rbforge_core.base.errors import InputError, NotFoundError, RefusedError
from rbforge_core.base.state import private_folder, state_folder
from rbforge_core.sandbox.grant import Grant, check_secret_name
from rbforge_core.sandbox.host_rules import HostRule, parse_rules

SHORTEST_VALUE, LONGEST_VALUE = 6, 8192
_FILE = "secrets.json"
_VERSION = 1


@dataclass(frozen=True)
class Secret:
    """A value, or the name of the host's variable that holds it, and the hosts that it may be sent to."""

    name: str
    hosts: tuple[str, ...]
    value: str = field(default="", repr=False)
    variable: str = ""

    def read(self) -> str:
        """The value as it is now. Raises RefusedError if its variable holds nothing usable."""
        if not self.variable:
            return self.value
        try:
            return _checked_value(os.environ.get(self.variable, ""))
        except InputError as error:
            raise RefusedError(f"the secret {self.name} comes from ${self.variable}, but {error}") from None


@dataclass(frozen=True)
class SecretRoute:
    """Where a grant lets one secret go: to those of the secret's own hosts that the grant reaches."""

    name: str
    hosts: tuple[str, ...]
    is_set: bool
    problem: str = ""
    """Why it would not be sent, as words that follow its name."""

    def __str__(self) -> str:
        return f"{self.name} {self.problem or 'goes to ' + ', '.join(self.hosts)}"


def routes(grant: Grant) -> list[SecretRoute]:
    stored = load() if grant.secrets else {}
    granted = [HostRule(rule.name, rule.port) for rule in parse_rules(grant.hosts)]
    return [_route(name, stored.get(name), granted) for name in grant.secrets]


def _route(name: str, secret: Secret | None, granted: list[HostRule]) -> SecretRoute:
    if secret is None:
        command = how_to_set(name, granted[0].host if len(set(granted)) == 1 else "HOST")
        return SecretRoute(name, (), False, f"is not set, so runs are refused; set it with `{command}`")
    shared = {
        HostRule(narrow.name, narrow.port or wide.port).host
        for own in parse_rules(secret.hosts)
        for other in granted
        for wide, narrow in ((own, other), (other, own))
        if wide.reaches(narrow.name, narrow.port or wide.port)
    }
    problem = "" if shared else f"is for {', '.join(secret.hosts)}, which the grant does not reach"
    return SecretRoute(name, tuple(sorted(shared)), True, problem)


def load() -> dict[str, Secret]:
    path = _path()
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] != _VERSION:
            raise RefusedError(f"{path} was written by a newer RBForge; upgrade this one to read it")
        secrets = [Secret(**item | {"hosts": tuple(item["hosts"])}) for item in stored["secrets"]]
        return {secret.name: secret for secret in secrets}
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError):
        # The parser's own message could quote a value.
        raise RefusedError(f"{path} is damaged; mend it, or delete it and set the secrets again") from None


def save(name: str, hosts: Iterable[str], *, value: str = "", variable: str = "") -> None:
    """Add or replace a secret."""
    check_secret_name(name)
    if value and variable:
        raise InputError("give a value or a variable, not both")
    if variable and not re.fullmatch(r"[A-Za-z_]\w*", variable, re.ASCII):
        raise InputError("give the variable's name, such as API_TOKEN, and not its value")
    secret = Secret(name, checked_hosts(hosts), "" if variable else _checked_value(value), variable)
    with _editing() as secrets:
        secrets[name] = secret


def remove(name: str) -> None:
    with _editing() as secrets:
        if secrets.pop(name, None) is None:
            raise NotFoundError(f"there is no secret called {name}; `rbforge secrets list` lists them")


def checked_hosts(hosts: Iterable[str]) -> tuple[str, ...]:
    try:
        rules = [HostRule.parse(host) for host in hosts]
    except InputError:
        rules = []
    if not rules or any(rule.method for rule in rules):
        raise InputError("a secret needs a host, as name, name:port or *.name, such as api.example.com")
    return tuple(sorted({rule.host for rule in rules}))


def how_to_set(name: str, host: str = "HOST") -> str:
    return f"rbforge secrets set {name} --host {host}"


def _checked_value(value: str) -> str:
    # A header cannot start or end with white space, and a piped value usually ends with a line break.
    value = value.strip()
    if not value:
        raise InputError("the value is empty")
    if len(value) > LONGEST_VALUE:
        raise InputError(f"the value is longer than {LONGEST_VALUE} characters")
    if not value.isprintable():
        raise InputError("the value has a line break or a control character, which a header cannot carry")
    if len(value) < SHORTEST_VALUE:
        raise InputError(
            f"the value is shorter than {SHORTEST_VALUE} characters. A secret is scrubbed from every reply, "
            "and one this short would also match ordinary text and garble it; use a longer one"
        )
    return value


def _path() -> Path:
    return state_folder() / _FILE


@contextmanager
def _editing() -> Iterator[dict[str, Secret]]:
    from filelock import FileLock

    with FileLock(private_folder() / f".{_FILE}.lock", mode=0o600):
        path, secrets = _path(), load()
        yield secrets
        remove_leftovers(path)
        if path.exists():
            path.chmod(0o600)
        stored = {"version": _VERSION, "secrets": [asdict(secrets[name]) for name in sorted(secrets)]}
        write_atomic(path, json.dumps(stored, indent=2, ensure_ascii=False).encode(), mode=0o600)
