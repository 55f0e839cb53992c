"""A broker's URL. It can hold a password, so no message repeats it."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from rbforge_core.base.errors import InputError

_PASSWORD = "RBFORGE_BROKER_PASSWORD"
_USES_TLS = {"redis": False, "valkey": False, "rediss": True, "valkeys": True}
_USUAL_PORT = 6379


@dataclass(frozen=True)
class BrokerAddress:
    host: str
    port: int
    database: int
    tls: bool
    user: str = field(repr=False)
    password: str = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> "BrokerAddress":
        try:
            parts = urlsplit(url.strip())
            tls, port = _USES_TLS[parts.scheme], parts.port
            database = re.fullmatch(r"/?([0-9]{0,5})/?", parts.path)
            if not (database and parts.hostname and parts.hostname.encode("idna")) or port == 0:
                raise ValueError
            if parts.query or parts.fragment or not url.strip().isprintable():
                raise ValueError
        except (KeyError, ValueError):
            raise InputError(
                "the broker's URL must be like redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], or rediss:// for "
                "TLS, with any / ? or # in the password percent-encoded"
            ) from None
        password = unquote(parts.password or "") or os.environ.get(_PASSWORD, "")
        user = unquote(parts.username or "")
        return cls(parts.hostname, port or _USUAL_PORT, int(database[1] or 0), tls, user, password)

    def url(self) -> str:
        """With the password."""
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@" if self.password else ""
        return str(self).replace("://", f"://{login}", 1)

    def scrub(self, text: str) -> str:
        """Hide the password in an error from a library or the server, which may quote it."""
        for form in (self.password, quote(self.password, safe="")) if self.password else ():
            text = text.replace(form, "***")
        return text

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"redis{'s' * self.tls}://{host}:{self.port}/{self.database}"
