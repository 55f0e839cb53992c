import csv
import io
from collections import defaultdict
from decimal import Decimal
from typing import Any


def run(text: str, group: str, amount: str) -> dict[str, Any]:
    """Add up one column of CSV text for each value of another, without rounding errors.

    Args:
        text: The table, with its header on the first line.
        group: The column to group by.
        amount: The column to add up.
    """
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for row in csv.DictReader(io.StringIO(text, newline="")):
        totals[row[group] or "(empty)"] += Decimal(row[amount] or 0)
    return {"totals": {key: str(total) for key, total in sorted(totals.items())}}


# /// rbforge
# category: analysis
# expected_args: {text: "land,sum\nDE,1.10\nDE,2.20", group: land, amount: sum}
# expected_output_keys: [totals]
# ///
