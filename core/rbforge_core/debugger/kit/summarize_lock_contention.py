"""The tool that says who waits for whom."""

from collections import Counter, defaultdict
from typing import Any

from rbforge_core.debugger.kit.cleaning import clean
from rbforge_core.debugger.kit.dumps import Dump, Thread
from rbforge_core.debugger.kit.frames import Frame, Ownership
from rbforge_core.debugger.kit.lock_events import LockEvents

_MOST = 20
_SUMMED_UP = 3


def run(log: str, own_code: list[str] | None = None) -> dict[str, Any]:
    text = clean(log)
    dump, events = Dump(text), LockEvents(text)
    _number_repeated_names(dump.threads)
    wants, holders = dict(events.wants), dict(events.holders)
    for thread in dump.threads:
        holders.update(dict.fromkeys(thread.holds, thread.name))
        if thread.wants and thread.name not in events.wants:
            wants[thread.name] = thread.wants
        if thread.holder:
            holders[thread.wants] = thread.holder
    locks = _locks(wants, holders, events.waits, dump.lock_kinds)
    deadlocks = _cycles(wants, holders)
    places = _places(dump.threads, Ownership(own_code))
    blocked = len({*wants, *(thread.name for thread in dump.threads if thread.state == "blocked")})
    return {
        "summary": _summary(deadlocks, locks, places),
        "reason": dump.reason or None,
        "thread_count": len({*wants, *holders.values(), *(thread.name for thread in dump.threads)}),
        "blocked_count": blocked,
        "deadlocks": deadlocks,
        "locks": locks,
        "places": places,
        "truncated": dump.truncated or events.truncated,
    }


def _number_repeated_names(threads: list[Thread]) -> None:
    seen: Counter[str] = Counter()
    for thread in threads:
        seen[thread.name] += 1
        if seen[thread.name] > 1:
            thread.name += f" ({seen[thread.name]})"


def _locks(
    wants: dict[str, str], holders: dict[str, str], waits: Counter[str], kinds: dict[str, str]
) -> list[dict[str, Any]]:
    waiters: dict[str, list[str]] = {lock: [] for lock in waits}
    for thread, lock in wants.items():
        waiters.setdefault(lock, []).append(thread)
    worst = sorted(waiters, key=lambda lock: (-len(waiters[lock]), -waits[lock]))[:_MOST]
    return [
        {
            "lock": lock,
            "type": kinds.get(lock) or None,
            "holder": holders.get(lock),
            "waiter_count": len(waiters[lock]),
            "waiters": waiters[lock][:_MOST],
            "waits": max(waits[lock], len(waiters[lock])),
        }
        for lock in worst
    ]


def _cycles(wants: dict[str, str], holders: dict[str, str]) -> list[dict[str, list[str]]]:
    """A thread waits for one lock, which has one holder, so each thread is visited once."""
    cycles = []
    visited: set[str] = set()
    for first in wants:
        path, thread = [], first
        while thread in wants and thread not in visited:
            visited.add(thread)
            path.append(thread)
            thread = holders.get(wants[thread], "")
        if thread in path:
            ring = path[path.index(thread) :][:_MOST]
            cycles.append({"threads": ring, "locks": [wants[each] for each in ring]})
    return cycles[:_MOST]


def _places(threads: list[Thread], ownership: Ownership) -> list[dict[str, Any]]:
    """Threads by their deepest own frame: blocked ones first, then those that might be."""
    groups: dict[tuple[Frame, str], list[str]] = defaultdict(list)
    for thread in threads:
        for frame in ownership.suspects([thread.frames])[0][:1] or thread.frames[-1:]:
            groups[frame, thread.state].append(thread.name)
    order = ("blocked", "unknown", "running", "waiting")
    worst = sorted(groups.items(), key=lambda group: (order.index(group[0][1]), -len(group[1])))[:_MOST]
    return [
        {**frame.place(), "state": state, "count": len(names), "threads": names[:_MOST]}
        for (frame, state), names in worst
    ]


def _summary(
    deadlocks: list[dict[str, list[str]]], locks: list[dict[str, Any]], places: list[dict[str, Any]]
) -> str:
    if deadlocks:
        threads, wanted = deadlocks[0]["threads"], deadlocks[0]["locks"]
        steps = zip(threads, wanted, [*threads[1:], threads[0]], strict=True)
        return "Deadlock: " + "; ".join(
            f"{one} waits for {lock}, held by {other}" for one, lock, other in steps
        )
    if wanted_now := [lock for lock in locks[:_SUMMED_UP] if lock["waiters"]]:
        return "; ".join(
            f"{lock['waiter_count']} waiting for {lock['lock']}"
            + (f", held by {lock['holder']}" if lock["holder"] else "")
            for lock in wanted_now
        )
    if places and (state := places[0]["state"]) in ("blocked", "unknown"):
        alike = (place for place in places[:_SUMMED_UP] if place["state"] == state)
        where = "; ".join("{count} at {file}:{line} in {function}".format(**place) for place in alike)
        return f"Blocked: {where}" if state == "blocked" else f"{where}; the dump shows no locks"
    return f"None waiting now; the most waits were for {locks[0]['lock']}" if locks else ""
