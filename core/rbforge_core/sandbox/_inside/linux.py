"""Confining a child on Linux: Landlock, no capabilities, then seccomp."""

import errno
import os
import stat
from collections.abc import Sequence

from . import bpf, kernel, landlock, seccomp
from .exclusions import Exclusions
from .landlock import EXECUTE, READ, READ_DIR, WRITE, Ruleset
from .paths import beneath, open_real, paths_excluding
from .wire import LANDLOCK, OWN_PROCESS_FILES, SECCOMP, Policy, ServerSetup

_BARE = Policy(0, 0, False)


class LinuxConfiner:
    """Made once in the fork server, which prepares the rules that children without a grant share."""

    def __init__(self, setup: ServerSetup, scratch_root: str) -> None:
        self._setup = setup
        self._secret = (*setup.secret, scratch_root)
        self.abi = min(landlock.abi(), setup.landlock_abi)
        self.backend = LANDLOCK if self.abi else SECCOMP
        self._bare_filter = bpf.assemble(seccomp.rules(_BARE, self.abi, supervised=False))
        self._common = self._common_ruleset(scratch_root) if self.abi else None
        self._readable_roots = {_widest(path, scratch_root) for path in setup.readable}
        self.descriptors = [self._common.descriptor] if self._common else []

    def confine(self, policy: Policy, scratch: str, unnamed: Sequence[int]) -> int | None:
        """Confine this process. Returns the descriptor on which the host must answer calls, if any."""
        kernel.forbid_new_privileges()
        if self._common:
            self._restrict_files(self._common, policy, scratch, unnamed)
        kernel.drop_capabilities()
        if not policy.granted:
            bpf.install(self._bare_filter)
            return None
        try:
            return bpf.install(bpf.assemble(seccomp.rules(policy, self.abi, supervised=True)), listen=True)
        except OSError as error:
            # A process can have one listener, and some containers have taken it.
            if error.errno != errno.EBUSY:
                raise
        bpf.install(bpf.assemble(seccomp.rules(policy, self.abi, supervised=False)))
        return None

    def _common_ruleset(self, scratch_root: str) -> Ruleset:
        ruleset = Ruleset(self.abi, keep_above=0)
        _allow_excluding(ruleset, self._setup.readable, READ, self._setup.packages, self._secret)
        ruleset.allow(scratch_root, WRITE)
        ruleset.allow(os.devnull, WRITE)
        return ruleset

    def _restrict_files(self, common: Ruleset, policy: Policy, scratch: str, unnamed: Sequence[int]) -> None:
        has_own_paths = policy.read or policy.write or policy.support or policy.forks or policy.packages
        own = Ruleset(
            self.abi, network=policy.network, keep_above=policy.descriptors if has_own_paths else None
        )
        writing = WRITE | (EXECUTE | landlock.MAKE_SYM | landlock.MAKE_FIFO if policy.command else 0)
        own.allow(scratch, writing)
        own.allow(os.devnull, WRITE)
        if has_own_paths:
            secret = self._secret + policy.secret
            _allow_excluding(own, self._setup.readable, READ, self._setup.packages, secret)
            _allow_excluding(own, policy.support, READ, (), secret)
            _allow_excluding(own, policy.runnable, READ | EXECUTE, (), secret)
            hidden = Exclusions(policy.hidden)
            closed = Exclusions(policy.hidden + policy.read_only)
            opened = _allow_granted(
                own, policy.read + (policy.write if policy.read_only else ()), READ, hidden
            )
            opened |= _allow_granted(own, policy.write, writing, closed)
            for path in (*policy.packages, *OWN_PROCESS_FILES) if policy.packages else ():
                own.allow(path, READ)
            _allow_granted(own, policy.programs, READ | EXECUTE, Exclusions(()))
            if policy.spare and opened != set(policy.inodes):
                # The host would take these rules for those of other files. It starts another child instead.
                os._exit(0)
            for handle in unnamed:
                own.allow_handle(handle, WRITE)
        else:
            # Rulesets intersect. The shared one has the exact read rules, and this one narrows scratch.
            for path in self._readable_roots:
                own.allow(path, READ)
            common.enforce()
        own.enforce()
        os.close(own.descriptor)
        os.close(common.descriptor)


def _widest(path: str, avoiding: str) -> str:
    """The highest folder above `path` that does not hold `avoiding`."""
    while (parent := os.path.dirname(path)) != path and not beneath(avoiding, [parent]):
        path = parent
    return path


def _allow_excluding(
    ruleset: Ruleset, roots: Sequence[str], rights: int, packages: Sequence[str], secret: Sequence[str]
) -> None:
    for root in roots:
        for path, whole in paths_excluding(root, packages, secret):
            ruleset.allow(path, rights if whole else READ_DIR)


def _allow_granted(
    ruleset: Ruleset, paths: Sequence[str], rights: int, excluded: Exclusions
) -> set[tuple[str, int, int]]:
    """Returns each path that was there, with its device and inode."""
    opened = set()
    for path in paths:
        try:
            handle = open_real(path)
        except FileNotFoundError:
            continue
        status = os.fstat(handle)
        opened.add((path, status.st_dev, status.st_ino))
        _allow_around(ruleset, handle, path, rights, excluded)
    return opened


def _allow_around(ruleset: Ruleset, handle: int, path: str, rights: int, excluded: Exclusions) -> None:
    """Allow an open path. A folder above an excluded one is only listed, and its entries get rules."""
    if excluded.lies_below(path) and stat.S_ISDIR(os.fstat(handle).st_mode):
        listing = os.open(".", os.O_RDONLY | os.O_DIRECTORY, dir_fd=handle)
        names = os.listdir(listing)
        os.close(listing)
        for name in names:
            if not excluded.lists(inner := f"{path}/{name}"):
                try:
                    entry = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=handle)
                except OSError:
                    continue
                _allow_around(ruleset, entry, inner, rights, excluded)
        rights = READ_DIR
    ruleset.allow_handle(handle, rights)
