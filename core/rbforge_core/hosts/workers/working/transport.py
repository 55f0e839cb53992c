"""Kombu's Redis transport, patched where it would crash a worker or leave it idle forever."""

from collections.abc import Callable
from typing import Any

from kombu.transport import redis, virtual

# Kombu has no types.
_redis: Any = redis
_virtual: Any = virtual


class _QoS(_redis.QoS):  # type: ignore[misc]
    """Frees a job's slot even if the broker cannot be told. Otherwise the slot would stay idle."""

    def ack(self, delivery_tag: str) -> None:
        try:
            super().ack(delivery_tag)
        finally:
            _virtual.QoS.ack(self, delivery_tag)

    def reject(self, delivery_tag: str, requeue: bool = False) -> None:
        try:
            super().reject(delivery_tag, requeue)
        finally:
            _virtual.QoS.ack(self, delivery_tag)


class _Channel(_redis.Channel):  # type: ignore[misc]
    QoS = _QoS


def patched_transport(log: Callable[[str], None]) -> type:
    class Transport(_redis.Transport):  # type: ignore[misc]
        Channel = _Channel

        def on_readable(self, descriptor: int) -> None:
            try:
                super().on_readable(descriptor)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                log("refused a job: it is not a message")

    return Transport
