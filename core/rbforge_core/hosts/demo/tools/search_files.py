import os
from typing import Annotated, Any


def run(text: str, limit: Annotated[int, {"minimum": 1, "maximum": 500}] = 20) -> dict[str, Any]:
    """Find the lines that hold some text, in every file of the shop folder.

    Args:
        text: What to look for, in any letter case.
        limit: How many lines to give.
    """
    hits = []
    for entry in sorted(os.scandir("shop"), key=lambda entry: entry.name):
        if entry.is_file():
            with open(entry.path, encoding="utf-8", errors="replace") as file:
                for number, line in enumerate(file, 1):
                    if text.casefold() in line.casefold():
                        hits.append({"file": entry.name, "line": number, "text": line.rstrip()})
    return {"found": len(hits), "lines": hits[:limit]}


# /// rbforge
# category: filesystem
# grants: {read: [./shop]}
# expected_args: {text: rye}
# expected_output_keys: [found, lines]
# ///
