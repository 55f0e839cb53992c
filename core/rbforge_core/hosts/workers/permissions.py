"""The most that a worker will allow, whatever a job asks for."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rbforge_core.agent.settings import Powers
from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.sandbox import Grant
from rbforge_core.sandbox.grant import find_program, real_path
from rbforge_core.sandbox.resolve import protected_from_any_grant

_FLAGS = {"hosts": "host", "secrets": "secret", "sections": "section"}


@dataclass(frozen=True)
class WorkerPermissions:
    """Goals may work in `own_workspace` itself, and in or beneath any of `workspaces`."""

    grant: Grant
    own_workspace: Path | None
    workspaces: tuple[Path, ...]
    powers: Powers

    @classmethod
    def of(
        cls, grant: Mapping[str, object], memory: Path | None, workspaces: Iterable[Path], powers: Powers
    ) -> "WorkerPermissions":
        """From flags. Paths are fixed now, so that a link made later widens nothing."""
        resolved = Grant.of((key, _resolved(key, value)) for key, value in Grant.parse(grant).items())
        roots = tuple(folder.resolve() for folder in workspaces)
        own = memory.expanduser().absolute().parent.resolve() if memory and not roots else None
        return cls(resolved, own, roots, powers)

    @property
    def takes_goals(self) -> bool:
        return bool(self.own_workspace or self.workspaces)

    def goal_folders(self) -> str:
        return ", ".join(f"{root} and beneath" for root in self.workspaces) or str(
            self.own_workspace or "none"
        )

    def check_grant(self, grant: Grant) -> None:
        beyond = [
            f"--{_FLAGS.get(key, key)} {shlex.quote(value)}"
            for key, value in grant.items()
            if not self._has(key, value)
        ]
        if beyond:
            raise RefusedError(f"the grant is more than it allows: start it with {' '.join(beyond)}")

    def check_goal(self, memory: Path, powers: Powers) -> None:
        folder = memory.parent.resolve()
        if folder != self.own_workspace and not any(map(folder.is_relative_to, self.workspaces)):
            raise RefusedError(f"it takes no goals in {folder}: start it there, or with --workspace {folder}")
        if not memory.exists():
            raise RefusedError(f"it cannot see {memory}; a goal needs its workspace shared, at the same path")
        if reason := protected_from_any_grant(str(folder)):
            raise RefusedError(f"there, the workspace {reason}")
        for name, given in vars(powers).items():
            if given and not getattr(self.powers, name):
                raise RefusedError(f"it was not started with --{name.replace('_', '-')}")

    def _has(self, key: str, value: str) -> bool:
        here = Path("/")
        if key in ("read", "write"):
            # Not `covers`, which would follow links in the allowed paths anew.
            roots = self.grant.write + (self.grant.read if key == "read" else ())
            return any(map(Path(real_path(value, here)).is_relative_to, roots))
        return self.grant.covers(key, value, here)


def _resolved(key: str, value: str) -> str:
    if key in ("read", "write"):
        return real_path(value, Path.cwd())
    if key != "exec":
        return value
    if program := find_program(value, Path.cwd()):
        return program
    raise InputError(f"--exec {value} names no program on this machine")
