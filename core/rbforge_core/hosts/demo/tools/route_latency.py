import math
import re
from collections import defaultdict
from typing import Any

REQUEST = re.compile(r"\b(GET|POST|PUT|PATCH|DELETE) (/[^\s?]*).{0,200}?\b(\d+(?:\.\d+)?) ?ms\b")


def percentile(ordered: list[float], share: float) -> float:
    return ordered[math.ceil(share * len(ordered)) - 1]


def run(log: str) -> dict[str, Any]:
    """Give the median and 95th-percentile latency of each HTTP route in a log, slowest first.

    Args:
        log: Lines such as "GET /cart 200 12ms".
    """
    times = defaultdict(list)
    for method, path, milliseconds in REQUEST.findall(log):
        times[f"{method} {re.sub(r'/[0-9]+', '/#', path)}"].append(float(milliseconds))
    routes: list[dict[str, Any]] = [
        {
            "route": route,
            "requests": len(taken),
            "p50_ms": percentile(sorted(taken), 0.5),
            "p95_ms": percentile(sorted(taken), 0.95),
        }
        for route, taken in times.items()
    ]
    return {"routes": sorted(routes, key=lambda route: -route["p95_ms"])}


# /// rbforge
# category: analysis
# expected_args: {log: "GET /cart 200 12ms\nGET /orders/7 200 30ms"}
# expected_output_keys: [routes]
# ///
