"""Making a tool's connections for it. The address that was checked is the address that is dialled."""

import errno
import ipaddress
import socket
import time
from collections.abc import Callable, Sequence

from rbforge_core.sandbox.host_rules import join_host, reaches_host, split_host

Resolver = Callable[[str, int], Sequence[str]]

# IPv6 ranges whose last 32 bits are an IPv4 address: compatible, mapped, translated and NAT64.
_CARRY_IPV4 = tuple(map(ipaddress.IPv6Network, ("::/96", "::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")))
# Not all versions of Python count these as private.
_ALSO_PRIVATE = tuple(map(ipaddress.ip_network, ("192.0.0.0/24", "64:ff9b:1::/48", "fec0::/10", "2001::/32")))


class PrivateAddressError(Exception):
    """A granted name leads only to addresses that must be granted themselves. The argument is the first."""


def is_private_address(text: str) -> bool:
    """Whether `text` is an address, in any form, that is not on the public internet."""
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    if isinstance(address, ipaddress.IPv6Address):
        if any(address in network for network in _CARRY_IPV4):
            address = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF)
        else:
            address = address.sixtofour or address
    return not address.is_global or address.is_multicast or any(address in own for own in _ALSO_PRIVATE)


def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def allowed_addresses(name: str, port: int, granted: Sequence[str], resolver: Resolver) -> list[str]:
    """Where a granted name may be dialled."""
    try:
        return [str(ipaddress.ip_address(name))]
    except ValueError:
        found = [host[0] for text in resolver(name, port) if (host := split_host(text.partition("%")[0]))]
    # Parsing again rejects an answer that is a name and not an address.
    found = [str(ipaddress.ip_address(text)) for text in found]
    allowed = [
        text for text in found if not is_private_address(text) or reaches_host(granted, join_host(text, port))
    ]
    if found and not allowed:
        raise PrivateAddressError(join_host(found[0], port))
    return allowed


def dial(addresses: Sequence[str], port: int, deadline: float) -> socket.socket:
    failure = OSError(errno.EHOSTUNREACH, "the name has no address")
    for index, address in enumerate(addresses):
        # Share out the time, so that one dead address does not use all of it.
        if (seconds := (deadline - time.monotonic()) / (len(addresses) - index)) <= 0:
            raise OSError(errno.ETIMEDOUT, "timed out")
        try:
            with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as attempt:
                attempt.settimeout(seconds)
                attempt.connect((address, port))
                return attempt.dup()
        except OSError as error:
            failure = error if error.errno else OSError(errno.ETIMEDOUT, "timed out")
    raise failure
