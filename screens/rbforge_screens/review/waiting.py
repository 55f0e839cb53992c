"""Holding the keys typed ahead until what they are meant for has arrived."""

import asyncio
from contextlib import suppress

# Longer than the trial that a record from elsewhere takes when it is first read.
_PATIENCE = 15.0


async def arrived(event: asyncio.Event) -> bool:
    """Wait for `event`, but not for ever. No further key is read while an action waits here."""
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), _PATIENCE)
    return event.is_set()
