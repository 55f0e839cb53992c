"""Confining a child on macOS, with a Seatbelt profile that denies by default."""

import ctypes
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import PurePath

from .paths import beneath, open_real
from .wire import SEATBELT, Policy, ServerSetup

_BASE = """(version 1)
(deny default)
(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "kern.os") (sysctl-name "kern.version")
  (sysctl-name "kern.hostname") (sysctl-name "kern.argmax") (sysctl-name "kern.usrstack64"))
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow file-read* file-read-data file-write-data (literal "/dev/null"))"""
_NETWORK = """(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd"))"""
# The denials name file-read-data, and a rule that names an operation beats a wildcard in any order.
_READ = "allow file-read* file-read-data"


def profile(setup: ServerSetup, policy: Policy, scratch: str) -> tuple[str, dict[str, str]]:
    """The profile and its parameters. Paths go as parameters, so no name can become a rule.

    Of the rules that match and name the same operation, the last one wins.
    """
    lines, parameters = [_BASE], dict[str, str]()

    def rule(verdict: str, paths: Iterable[str], match: str = "subpath") -> None:
        for path in paths:
            name = f"PATH_{len(parameters)}"
            parameters[name] = path
            lines.append(f'({verdict} ({match} (param "{name}")))')

    rule(f"{_READ} file-map-executable", setup.readable)
    rule("deny file-read-data", setup.packages)
    rule(f"{_READ} file-map-executable", policy.support)
    rule(f"{_READ} file-map-executable process-exec", policy.runnable + policy.programs)
    rule(_READ, policy.read)
    writing = f"{_READ} file-write*" + (" file-map-executable process-exec" if policy.command else "")
    rule(writing, policy.write)
    if closed := policy.hidden + policy.read_only:
        rule("deny file-read-data", policy.hidden)
        rule("deny file-write* file-link", closed)
        # Renaming a folder above one of them would give it another path.
        above = {str(folder) for path in closed for folder in PurePath(path).parents}
        rule(
            "deny file-write-unlink", sorted(path for path in above if beneath(path, policy.write)), "literal"
        )
        rule(_READ, [path for path in policy.read if beneath(path, closed)])
        rule(writing, [path for path in policy.write if beneath(path, closed)])
    rule(
        "deny file-read-data file-write* process-exec",
        (*setup.secret, *policy.secret, os.path.dirname(scratch)),
    )
    rule(f"{_READ} file-map-executable", policy.packages)
    rule(writing, [scratch])
    if policy.forks:
        lines.append("(allow process-fork)")
    if policy.network:
        lines.append(_NETWORK)
    return "\n".join(lines), parameters


class SeatbeltConfiner:
    """Applies the profile as `sandbox-exec` does, but in a forked child, which saves starting Python."""

    backend = SEATBELT
    abi = 0

    def __init__(self, setup: ServerSetup) -> None:
        self._setup = setup
        self._apply = ctypes.CDLL("/usr/lib/libSystem.B.dylib").sandbox_init_with_parameters
        self.descriptors: list[int] = []

    def confine(self, policy: Policy, scratch: str, unnamed: Sequence[int]) -> int | None:
        for path in policy.read + policy.write + policy.programs:
            with suppress(FileNotFoundError):
                os.close(open_real(path))
        text, parameters = profile(self._setup, policy, scratch)
        words = [os.fsencode(word) for pair in parameters.items() for word in pair]
        array, error = (ctypes.c_char_p * (len(words) + 1))(*words, None), ctypes.c_char_p()
        if self._apply(text.encode(), ctypes.c_uint64(0), array, ctypes.byref(error)):
            raise OSError(f"Seatbelt refused the profile: {(error.value or b'').decode(errors='replace')}")
        try:
            os.listdir(os.path.dirname(scratch))
        except PermissionError:
            return None
        raise OSError("Seatbelt took the profile but does not enforce it")
