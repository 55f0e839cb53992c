import csv
import io
import math
from typing import Any, Literal


def describe(name: str, cells: list[str]) -> dict[str, Any]:
    filled = [cell for cell in cells if cell]
    column = {"name": name, "type": "text", "empty": len(cells) - len(filled), "distinct": len(set(filled))}
    try:
        numbers = [float(cell) for cell in filled]
    except ValueError:
        return column
    if not numbers or not all(map(math.isfinite, numbers)):
        return column
    return column | {"type": "number", "min": min(numbers), "max": max(numbers)}


def run(text: str, delimiter: Literal[",", ";", "\t", "|"] = ",") -> dict[str, Any]:
    """Profile CSV text: each column's type, empty cells, distinct values and range.

    Args:
        text: The table, with its header on the first line.
        delimiter: What parts the cells.
    """
    table = [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter) if row]
    header, rows = (table[0], table[1:]) if table else ([], [])
    columns = [
        describe(name, [row[at].strip() if at < len(row) else "" for row in rows])
        for at, name in enumerate(header)
    ]
    return {"rows": len(rows), "columns": columns}


# /// rbforge
# category: analysis
# expected_args: {text: "item,price\ntea,3.5\ncup,"}
# expected_output_keys: [rows, columns]
# ///
