"""The tool that says which files to open."""

from typing import Any

from rbforge_core.debugger.kit.cleaning import clean
from rbforge_core.debugger.kit.dumps import Dump
from rbforge_core.debugger.kit.failures import ranked_causes
from rbforge_core.debugger.kit.frames import Owner
from rbforge_core.debugger.kit.reader import Reader
from rbforge_core.debugger.kit.suspects import is_explained, leads_of, rank_files, stuck_frames


def run(log: str, own_code: list[str] | None = None) -> dict[str, Any]:
    text, owner = clean(log), Owner(own_code)
    reader = Reader(text)
    groups = ranked_causes(reader.failures, owner)
    dump = Dump("" if is_explained(groups) else text)
    suspects = rank_files(stuck_frames(dump, owner) or list(leads_of(groups, owner)))
    return {
        "suspect_files": {suspect["file"]: suspect["frames"] for suspect in suspects},
        "suspects": suspects,
        "truncated": reader.scan.truncated or dump.truncated,
    }
