"""Deciding whether a grant allows a connection or a request."""

from collections.abc import Sequence

from rbforge_core.sandbox.gateway.errors import BlockedError
from rbforge_core.sandbox.gateway.request import Destination, ToolRequest
from rbforge_core.sandbox.host_rules import METHODS, HostRule, normal_path, parse_rules, split_host


class RequestJudge:
    """Each check raises BlockedError, with the item that the grant would need."""

    def __init__(self, granted: Sequence[str], secret_hosts: Sequence[str]) -> None:
        self._rules = parse_rules(granted)
        self._secret_hosts = parse_rules(secret_hosts)

    @property
    def inspects_any(self) -> bool:
        return bool(self._secret_hosts) or any(rule.method for rule in self._rules)

    @property
    def tunnels_any(self) -> bool:
        return any(not rule.method for rule in self._rules)

    def inspects(self, destination: Destination) -> bool:
        """Whether requests to this host must be read, because of its rules or a secret."""
        return self._has_secret(destination) or not self._is_open(destination)

    def check_connection(self, destination: Destination) -> None:
        name, port, _ = destination
        if not any(rule.reaches(name, port) for rule in self._rules):
            raise BlockedError(f"the host {destination.host} is not granted", HostRule(name, port))

    def check_other_protocol(self, destination: Destination) -> None:
        if self._has_secret(destination):
            raise BlockedError(f"{destination.host} has a secret, so only HTTP may be spoken to it")
        if not self._is_open(destination):
            needs = HostRule(destination.name, destination.port)
            raise BlockedError(f"{destination.host} has rules, so only HTTP may be spoken to it", needs)

    def check_request(self, request: ToolRequest) -> ToolRequest:
        """The request to send. Under rules its path is in the spelling that was judged."""
        destination = request.destination
        self.check_connection(destination)
        if not self.inspects(destination):
            return request
        for claimed in request.claimed_hosts:
            if split_host(claimed) not in ((destination.name, destination.port), (destination.name, None)):
                raise BlockedError(f"a request to {destination.host} names another host, {claimed[:80]}")
        if self._is_open(destination):
            return request
        path, mark, query = request.target.partition("?")
        try:
            path = normal_path(path)
        except ValueError as error:
            raise BlockedError(f"{request.method} {request.url[:200]} {error}") from None
        for method in request.methods:
            wanted = HostRule(destination.name, destination.port, method, path)
            if not any(rule.covers(wanted) for rule in self._rules):
                needs = self.needed_rule(destination, method, path)
                raise BlockedError(f"no rule allows {method} {destination.short_host}{path[:200]}", needs)
        return request._replace(target=path + mark + query)

    def needed_rule(self, destination: Destination, method: str, path: str) -> HostRule | None:
        """The rule for a request, with a port only if the host's other rules have one."""
        if method not in METHODS:
            return None
        every_port = any(rule.reaches(destination.name, None) for rule in self._rules)
        port = None if every_port and destination.short_host != destination.host else destination.port
        return HostRule(destination.name, port, method, "".join(path.partition("*")[:2]))

    def _is_open(self, destination: Destination) -> bool:
        name, port, _ = destination
        return any(not rule.method and rule.reaches(name, port) for rule in self._rules)

    def _has_secret(self, destination: Destination) -> bool:
        return any(host.reaches(destination.name, destination.port) for host in self._secret_hosts)
