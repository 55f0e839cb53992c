"""Warnings for a reviewer about what a grant allows beyond the obvious."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from rbforge_core.base.errors import RefusedError
from rbforge_core.sandbox import hidden, programs, secret_store
from rbforge_core.sandbox._inside import wire
from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.sandbox.changes import some_paths
from rbforge_core.sandbox.containment import LISTENER_TAKEN
from rbforge_core.sandbox.engine import probe
from rbforge_core.sandbox.grant import Grant, real_path
from rbforge_core.sandbox.host_rules import HostRule, parse_rules
from rbforge_core.sandbox.hosts import is_private_address
from rbforge_core.sandbox.policy import OPT_IN
from rbforge_core.sandbox.resolve import protected_from_any_grant, resolve_item

_RUNS_ANYTHING = re.compile(r"(?:ba|da|z|k|fi|c)?sh|busybox|env|(?:python|perl|ruby|node|php|lua)[0-9.]*")
_SECRETS = (".env", ".ssh", ".aws", ".gnupg", ".netrc", ".kube", ".docker")
_RUNS_LATER = re.compile(
    r"\.git|\.github|\.claude|\.vscode|\.?venv|\.envrc|\.(?:bash|zsh)rc|\.(?:bash_|z)?profile|Makefile|conftest\.py"
)


def grant_cautions(grant: Grant, workspace: Path, memory_file: Path) -> list[str]:
    """Sentences for the reviewer: items that will be refused, hidden reach, and what is not enforced here."""
    cautions = []
    for key, value in grant.items():
        try:
            resolved = resolve_item(key, value, workspace, memory_file)
        except RefusedError as refusal:
            cautions.append(str(refusal))
        else:
            notes = _about(key, value, resolved, workspace, memory_file)
            cautions += [f"{key} {value} {note}" for note in notes]
    if grant.exec:
        cautions.append(
            "exec is advisory: through the loader, a tool can run any program that it can read, "
            "though always inside the same grant"
        )
    if grant.hosts and (grant.read or grant.write or grant.sections):
        cautions.append("whatever the tool can read, it can send to the granted hosts")
    return [*cautions, *_about_network(grant), *_about_hidden_files(grant, workspace), *_unenforced(grant)]


def _about_network(grant: Grant) -> Iterator[str]:
    rules = parse_rules(grant.hosts)
    for bare in rules:
        if not bare.method and any(rule.method and bare.covers(rule) for rule in rules):
            yield f"hosts {bare} allows every request, so the rules on that host have no effect"
    if grant.hosts and grant.exec and probe().backend == wire.SEATBELT:
        yield "on this machine the programs that a tool starts have no network"
    for route in secret_store.routes(grant):
        if route.problem:
            yield f"secrets {route.name} {route.problem}"


def _about_hidden_files(grant: Grant, workspace: Path) -> Iterator[str]:
    def grantable(paths: tuple[str, ...]) -> list[str]:
        real = (real_path(path, workspace) for path in paths)
        return [path for path in real if not protected_from_any_grant(path)]

    if not (grant.read or grant.write):
        return
    try:
        found = hidden.find(grantable(grant.read), grantable(grant.write))
    except RefusedError as refusal:
        yield f"runs will be refused: {refusal}"
        return
    paths = [*found.hidden, *filter(os.path.lexists, found.read_only)]
    if not paths:
        return
    names, backend = some_paths(paths, os.path.realpath(workspace)), probe().backend
    if backend in (wire.UNCONTAINED, wire.SECCOMP):
        yield f"this machine cannot keep {names} from a tool that runs uncontained"
    elif LISTENER_TAKEN in probe().gaps:
        yield f"the tool is kept from {names}, but on this machine it cannot make files beside or above them"
    elif backend == wire.SEATBELT and found.hidden:
        yield f"the tool is kept from {names}, but this machine still lists hidden files, so a walk may fail"


def _has_hidden_name(path: str) -> bool:
    try:
        return hidden.hidden_names().hides(os.path.basename(path))
    except RefusedError:
        return False


def _about(key: str, value: str, resolved: str, workspace: Path, memory_file: Path) -> Iterator[str]:
    if key in ("read", "write"):
        yield from _about_path(key, value, resolved, os.path.realpath(workspace))
        if beneath(os.path.realpath(memory_file), [resolved]):
            yield "includes the memory file, so the tool can read every section"
    elif key == "exec":
        if _RUNS_ANYTHING.fullmatch(os.path.basename(resolved)):
            yield "runs any code that it is given"
        if needed := programs.interpreters(resolved):
            yield f"is a script, so the tool can also start {', '.join(needed)}"
        if beneath(resolved, [os.path.realpath(workspace)]):
            yield "lies in the workspace, where it can be changed after approval"
    elif key == "hosts":
        rule = HostRule.parse(value)
        if rule.port is None and not rule.method:
            yield f"allows every port; {value}:443 would allow only HTTPS"
        if rule.name.startswith("*."):
            yield f"allows every name under {rule.name[2:]}, whoever runs it"
        if is_private_address(rule.name):
            yield "is on this machine or a private network"


def _about_path(key: str, value: str, path: str, workspace: str) -> Iterator[str]:
    if os.path.normpath(os.path.join(workspace, os.path.expanduser(value))) != os.path.normpath(path):
        yield f"is a link to {path}"
    elif not beneath(path, [workspace]):
        yield "is outside the workspace"
    if not os.path.exists(path):
        yield "does not exist yet"
    try:
        # A repository's hooks and settings are given only by a grant that names them.
        names = [*Path(path).parts, *(name for name in os.listdir(path) if name != ".git")]
    except OSError:
        names = [*Path(path).parts]
    if secrets := [name for name in _SECRETS if name in Path(path).parts]:
        yield f"reaches {', '.join(secrets)}, where secrets are usually kept"
    elif os.path.isfile(path) and _has_hidden_name(path):
        yield "names a file of a kind that usually holds secrets"
    if key == "write" and (later := sorted(set(filter(_RUNS_LATER.fullmatch, names)))):
        yield f"can change {', '.join(later)}, which other programs run outside the sandbox"


def _unenforced(grant: Grant) -> list[str]:
    backend = probe().backend
    needs_kernel = grant.read or grant.write or grant.exec or grant.hosts
    if backend == wire.UNCONTAINED or (backend == wire.SECCOMP and needs_kernel):
        return [f"this machine cannot enforce the grant: runs are refused, or uncontained if {OPT_IN}=1"]
    return []
