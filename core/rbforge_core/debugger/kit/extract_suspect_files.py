"""The tool that says which files to open."""

from typing import Any

from rbforge_core.debugger.kit.cleaning import clean
from rbforge_core.debugger.kit.dumps import Dump
from rbforge_core.debugger.kit.failures import ranked_causes
from rbforge_core.debugger.kit.frames import Ownership
from rbforge_core.debugger.kit.reader import Reader
from rbforge_core.debugger.kit.suspects import is_explained, rank_files, stuck_frames, suspect_stacks


def run(log: str, own_code: list[str] | None = None) -> dict[str, Any]:
    text, ownership = clean(log), Ownership(own_code)
    reader = Reader(text)
    groups = ranked_causes(reader.failures, ownership)
    dump = Dump("" if is_explained(groups) else text)
    suspects = rank_files(stuck_frames(dump, ownership) or list(suspect_stacks(groups, ownership)))
    return {
        "suspect_files": {suspect["file"]: suspect["frames"] for suspect in suspects},
        "suspects": suspects,
        "truncated": reader.scan.truncated or dump.truncated,
    }
