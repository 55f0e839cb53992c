"""Assembling and installing a seccomp filter."""

import errno
import struct
from collections.abc import Iterable, Mapping

from . import kernel
from .syscalls import ARCHITECTURE, NUMBERS

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_STEP = struct.Struct("HBBI")
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 8, 32


def _step(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return _STEP.pack(code, if_true, if_false, value)


def _length(steps: bytes) -> int:
    return len(steps) // _STEP.size


def fail(code: int) -> bytes:
    return _step(_RETURN, 0x50000 | code)


# A rule is a sequence of BPF instructions in which every branch returns an action.
ALLOW = _step(_RETURN, 0x7FFF0000)
ASK_HOST = _step(_RETURN, 0x7FC00000)
DENY = fail(errno.EPERM)
_KILL = _step(_RETURN, 0x80000000)


def when(
    argument: int, values: Iterable[int], then: bytes, otherwise: bytes, mask: int | None = None
) -> bytes:
    """A rule that tests the low 32 bits of an argument."""
    choices = list(values)
    steps = _step(_LOAD, _ARGUMENTS + 8 * argument) + (b"" if mask is None else _step(_AND, mask))
    for index, value in enumerate(choices, 1):
        steps += _step(_IF_EQUAL, value, len(choices) - index + _length(otherwise))
    return steps + otherwise + then


def assemble(rules: Mapping[str, bytes]) -> bytes:
    """A filter that applies each call's rule, denies other calls and kills on a foreign architecture."""
    by_number = {NUMBERS[name]: rule for name, rule in rules.items() if name in NUMBERS}
    spans: list[tuple[int, bytes]] = []
    for number in range(max(by_number) + 2):
        rule = by_number.get(number, DENY)
        if not spans or spans[-1][1] != rule:
            spans.append((number, rule))
    check = _step(_LOAD, _ARCHITECTURE) + _step(_IF_EQUAL, ARCHITECTURE, 1) + _KILL
    return check + _step(_LOAD, _NUMBER) + _search(spans)


def _search(spans: list[tuple[int, bytes]]) -> bytes:
    """A binary search: the kernel walks the filter once for each call number when it is installed."""
    if len(spans) == 1:
        return spans[0][1]
    middle = len(spans) // 2
    low, high = _search(spans[:middle]), _search(spans[middle:])
    if _length(low) < 256:
        return _step(_IF_AT_LEAST, spans[middle][0], _length(low)) + low + high
    jump = _step(0x05, _length(low))
    return _step(_IF_AT_LEAST, spans[middle][0], 0, 1) + jump + low + high


def install(program: bytes, *, listen: bool = False) -> int:
    """Put the filter in force. With `listen`, return the descriptor on which ASK_HOST calls arrive."""
    header = struct.pack("HP", _length(program), kernel.address_of(program))
    if listen:
        try:
            # Otherwise a signal restarts a call that the host has begun, and it is carried out twice.
            return kernel.call("seccomp", _SET_FILTER, _NEW_LISTENER | _WAIT_KILLABLE, header)
        except OSError as error:
            # Linux has that flag from 5.19 on.
            if error.errno != errno.EINVAL:
                raise
    return kernel.call("seccomp", _SET_FILTER, _NEW_LISTENER if listen else 0, header)
