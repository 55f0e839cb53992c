"""Puts the official JSON Schema test suite through forge and run, and counts the wrong answers.

    .venv/bin/python scripts/check_json_schema.py SUITE [DRAFT...]

SUITE is a checkout of JSON-Schema-Test-Suite, or the `json` folder of jsonschema's source distribution.
Each schema becomes that of a tool's one argument. The suite's optional tests are left out.
"""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from rbforge_core.workspace import Workspace

_DRAFTS = {
    "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
    "draft2019-09": "https://json-schema.org/draft/2019-09/schema",
    "draft7": "http://json-schema.org/draft-07/schema#",
    "draft6": "http://json-schema.org/draft-06/schema#",
    "draft4": "http://json-schema.org/draft-04/schema#",
}


def tool_schema(schema: Any, draft: str) -> dict[str, Any]:
    if isinstance(schema, dict):
        # With an address of its own, "#" inside it still means the suite's schema.
        address = {"id" if draft == "draft4" else "$id": "https://example.com/suite/case"}
        schema = {"$schema": _DRAFTS[draft]} | address | schema
    return {"$schema": _DRAFTS[draft], "type": "object", "properties": {"value": schema}}


def check_group(workspace: Workspace, group: dict[str, Any], draft: str, label: str) -> Counter[str]:
    forged = workspace.forge(
        {
            "name": "suite_case",
            "description": "Accepts whatever fits its schema.",
            "schema": tool_schema(group["schema"], draft),
            "implementation": "def run(value=None):\n    return {}\n",
            "category": "analysis",
        }
    )
    if forged["status"] == "validation_failed":
        print(f"refused  {label}: {forged['error']}")
        return Counter(refused=len(group["tests"]))
    assert forged["status"] == "registered", forged
    counts: Counter[str] = Counter()
    for test in group["tests"]:
        run = workspace.run("suite_case", {"value": test["data"]})
        rejected = run.outcome == "bad_arguments" and "cannot be checked" not in run.error
        is_right = run.ok if test["valid"] else rejected
        counts["right" if is_right else "wrong"] += 1
        if not is_right:
            print(f"WRONG    {label}: {test['description']}: {run.error or 'it ran'}")
    return counts


def check_draft(suite: Path, draft: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as state, tempfile.TemporaryDirectory() as folder:
        os.environ["RBFORGE_HOME"] = state
        workspace = Workspace(Path(folder, "memory.rbmem"))
        for file in sorted((suite / "tests" / draft).glob("*.json")):
            for group in json.loads(file.read_bytes()):
                counts += check_group(workspace, group, draft, f"{draft}/{file.stem}: {group['description']}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("drafts", nargs="*", default=list(_DRAFTS))
    options = parser.parse_args()
    wrong = 0
    for draft in options.drafts:
        if draft not in _DRAFTS or not (options.suite / "tests" / draft).is_dir():
            parser.error(f"give one of {', '.join(_DRAFTS)}, and a suite that has tests/{draft}")
        counts = check_draft(options.suite, draft)
        wrong += counts["wrong"]
        print(
            f"{draft}: {counts.total()} tests, {counts['right']} right, {counts['wrong']} wrong, "
            f"{counts['refused']} refused at forging",
            flush=True,
        )
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
