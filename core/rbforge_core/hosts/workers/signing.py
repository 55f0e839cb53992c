"""Signing what passes through the broker, in both directions."""

import hmac
import json
import os
from collections.abc import Callable

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError, RefusedError

KEY = "RBFORGE_WORKER_KEY"
_FORMAT = b"rbforge.worker.v1"
_SHORTEST_SAFE = 16


class MessageSigner:
    """Signs a message together with its destination, with HMAC-SHA256, so that it is valid nowhere else."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    @classmethod
    def from_environment(cls, warn: Callable[[str], None]) -> "MessageSigner":
        key = os.environ.get(KEY, "").strip()
        if not key:
            raise InputError(
                f"{KEY} is not set. Workers and those who send them jobs need the same secret in it; "
                "`openssl rand -hex 32` makes one"
            )
        if len(key) < _SHORTEST_SAFE:
            warn(f"warning: {KEY} is so short that whoever reads the broker could guess it")
        return cls(os.fsencode(key))

    def sign(self, place: str, message: Json) -> bytes:
        body = json.dumps(message, separators=(",", ":")).encode()
        return b" ".join((_FORMAT, self._signature(place, body), body))

    def verify(self, place: str, signed: bytes) -> Json:
        """Nothing is parsed until the signature is known to be right."""
        form, _, rest = signed.partition(b" ")
        signature, _, body = rest.partition(b" ")
        if form != _FORMAT:
            raise RefusedError("it is unsigned, or from another release of rbforge")
        if not hmac.compare_digest(signature, self._signature(place, body)):
            raise RefusedError(f"it was altered, or signed with another {KEY}")
        message: Json = json.loads(body)
        return message

    def _signature(self, place: str, body: bytes) -> bytes:
        signing = hmac.new(self._key, b"%s\n%s\n" % (_FORMAT, place.encode()), "sha256")
        signing.update(body)
        return signing.hexdigest().encode()
