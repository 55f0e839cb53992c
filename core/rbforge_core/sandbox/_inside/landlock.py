"""Landlock: which files a process may touch."""

import fcntl
import os
import resource
import stat
import struct
from contextlib import suppress

from . import kernel

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, REMOVE_DIR, REMOVE_FILE = (1 << bit for bit in range(6))
MAKE_DIR, MAKE_REG, MAKE_FIFO, MAKE_SYM, REFER, TRUNCATE = (1 << bit for bit in (7, 8, 10, 12, 13, 14))
READ = READ_FILE | READ_DIR
WRITE = READ | WRITE_FILE | REMOVE_DIR | REMOVE_FILE | MAKE_DIR | MAKE_REG | REFER | TRUNCATE
_ON_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
# How many file rights each ABI has; ABI 5 and later have at least 16.
_RIGHTS = {1: 13, 2: 14, 3: 15, 4: 15}
TRUNCATE_ABI, _TCP_ABI, SCOPE_ABI = 3, 4, 6
_BIND_AND_CONNECT = _SOCKETS_AND_SIGNALS = 0b11
_VERSION = _PATH_BENEATH = 1


def abi() -> int:
    """The kernel's Landlock version, or 0 where it is absent or blocked."""
    try:
        return kernel.call("landlock_create_ruleset", 0, 0, _VERSION)
    except OSError:
        return 0


class Ruleset:
    """Denies everything that its ABI can deny, except what is then allowed."""

    def __init__(self, version: int, *, network: bool = False, keep_above: int | None = None) -> None:
        """With `keep_above`, handles that must stay open are kept, with higher numbers than that."""
        self._keep_above = keep_above
        self._own_disk = os.stat("/").st_dev
        self._handled = (1 << _RIGHTS.get(version, 16)) - 1
        tcp = _BIND_AND_CONNECT if version >= _TCP_ABI and not network else 0
        scopes = _SOCKETS_AND_SIGNALS if version >= SCOPE_ABI else 0
        attributes = struct.pack("QQQ", self._handled, tcp, scopes)
        self.descriptor = kernel.call("landlock_create_ruleset", attributes, len(attributes), 0)

    def allow(self, path: str, rights: int) -> None:
        """Allow a path that this machine may not have."""
        try:
            handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            return
        self.allow_handle(handle, rights)

    def allow_handle(self, handle: int, rights: int) -> None:
        """Allow an open file or folder, and close it."""
        status = os.fstat(handle)
        rights &= self._handled if stat.S_ISDIR(status.st_mode) else self._handled & _ON_FILES
        rule = struct.pack("=Qi", rights, handle)
        kernel.call("landlock_add_rule", self.descriptor, _PATH_BENEATH, rule, 0)
        is_named = stat.S_ISDIR(status.st_mode) or (stat.S_ISREG(status.st_mode) and status.st_nlink)
        if self._keep_above is not None and is_named and status.st_dev != self._own_disk:
            self._keep_open(handle, self._keep_above)
        os.close(handle)

    def _keep_open(self, handle: int, above: int) -> None:
        """A rule is tied to an inode, which WSL's drives and Docker Desktop's shares drop once closed."""
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        # With no number left, the rule may lapse, which can only deny more.
        with suppress(OSError, ValueError):
            if above:
                resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
            fcntl.fcntl(handle, fcntl.F_DUPFD_CLOEXEC, min(above, hard // 2))

    def enforce(self) -> None:
        kernel.call("landlock_restrict_self", self.descriptor, 0)
