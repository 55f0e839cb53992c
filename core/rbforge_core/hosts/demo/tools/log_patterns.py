import re
from collections import Counter
from typing import Annotated, Any, Literal

VARIABLE = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-f]+\b|\d+(?:[.:]\d+)*")


def run(
    log: str,
    levels: list[Literal["CRITICAL", "ERROR", "WARNING", "INFO"]] | None = None,
    top: Annotated[int, {"minimum": 1, "maximum": 100}] = 10,
) -> dict[str, Any]:
    """Group repeated errors in a log by masking numbers and ids, commonest first.

    Args:
        log: The log's text.
        levels: The levels to look at; all but INFO if left out.
        top: How many patterns to list.
    """
    level = re.compile(rf"\b(?:{'|'.join(levels or ['CRITICAL', 'ERROR', 'WARNING'])})\b")
    counts: Counter[str] = Counter()
    first_seen: dict[str, int] = {}
    for number, line in enumerate(log.splitlines(), 1):
        if found := level.search(line):
            pattern = VARIABLE.sub("#", line[found.start() :].strip())
            counts[pattern] += 1
            first_seen.setdefault(pattern, number)
    patterns = [
        {"pattern": pattern, "count": count, "first_line": first_seen[pattern]}
        for pattern, count in counts.most_common(top)
    ]
    return {"matched_lines": counts.total(), "patterns": patterns}


# /// rbforge
# category: debugger
# expected_args: {log: "ERROR job 17 failed\nINFO all well\nERROR job 18 failed"}
# expected_output_keys: [matched_lines, patterns]
# ///
