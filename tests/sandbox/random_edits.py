"""Random file operations, done for real and in each staging. It is a script too, to run as another user."""

import json
import os
import random
import sys
import tempfile
from functools import partial
from pathlib import Path

from rbforge_core.sandbox import Grant, Job, Outcome, execute
from rbforge_core.sandbox.changes import FileEdit, file_state, path_changes
from rbforge_core.sandbox.replacement import replace_all
from rbforge_core.sandbox.services import HostServices
from rbforge_core.sandbox.staging.rehearsal import staged_run
from rbforge_core.tools.undo.recording import execute_recorded, reversed_edits
from rbforge_core.tools.undo.restoring import restore_files
from rbforge_core.tools.undo.store import UndoStore
from tests.sandbox.trees import KINDS, snapshot

# An operation that fails is part of the result, so each staging must also fail where a real run does.
TOOL = """
import os, shutil
from pathlib import Path

def move(path, other):
    # An overlay cannot rename a folder that existed.
    if os.path.isdir(path):
        shutil.copytree(path, other)
        shutil.rmtree(path)
    else:
        os.replace(path, other)

def run(steps):
    failures = []
    for action, path, other, text, mode in steps:
        try:
            if action in ("w", "a"):
                with open(path, action) as file:
                    file.write(text)
            elif action == "chmod":
                os.chmod(path, mode | (0o500 if os.path.isdir(path) else 0))
            elif action == "touch":
                os.utime(path, (1, 1))
            elif action == "move":
                if not other.startswith(path):
                    move(path, other)
            else:
                {"remove": os.remove, "rmtree": shutil.rmtree, "mkdir": os.makedirs}[action](path)
        except OSError as error:
            failures.append([action, path, type(error).__name__])
    return failures
"""
_ACTIONS = ["w", "w", "w", "a", "chmod", "touch", "move", "move", "remove", "rmtree", "mkdir"]
_TEXTS = ["", "one\n", "two\n", "one\ntwo", "\0binary", "é\r\n"]


def random_path(rng):
    return os.path.join("data", *rng.choices(["a", "b", "c d"], k=rng.randint(1, 3)))


def random_steps(rng):
    return [
        [
            rng.choice(_ACTIONS),
            random_path(rng),
            random_path(rng),
            rng.choice(_TEXTS),
            rng.choice([0o600, 0o644, 0o755, 0o444]),
        ]
        for _ in range(rng.randint(5, 30))
    ]


def plant(workspace, seed):
    rng = random.Random(seed)
    (workspace / "data").mkdir(parents=True)
    if seed % 2:
        # Beside a hidden file, the host carries out the operations.
        (workspace / "data/.env").write_text("hidden")
    for _ in range(12):
        path = workspace / random_path(rng)
        if not path.exists() and not any(parent.is_file() for parent in path.parents):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(rng.choice(_TEXTS))
            path.chmod(rng.choice([0o600, 0o644, 0o755]))


def states(workspace):
    return {name: file_state(str(workspace / name)) for name in snapshot(workspace)}


def check(folder, seed):
    """Returns how many changes the operations made."""
    arguments = json.dumps({"steps": random_steps(random.Random(-seed))})

    def job(workspace):
        plant(workspace, seed)
        return Job(TOOL, "run", arguments, Grant(write=(str(workspace / "data"),)), workspace, timeout=60)

    real, original = folder / "real", folder / "original"
    plant(original, seed)
    real_job, services = job(real), HostServices()
    ran = execute_recorded(real_job, services, partial(execute, real_job, services=services))
    assert ran.outcome is Outcome.OK, ran.error
    before, after = states(original), states(real)
    edits = [FileEdit(str(real / name), before.get(name), after.get(name)) for name in before | after]
    expected = path_changes(edits, real)
    assert ran.changes == expected, seed
    for kind in KINDS:
        os.environ["RBFORGE_STAGING"] = kind
        staged = job(workspace := folder / kind)
        untouched = snapshot(workspace, times=True)
        with staged_run(staged) as run:
            assert (run.execution.result, run.execution.changes) == (ran.result, expected), (seed, kind)
            assert snapshot(workspace, times=True) == untouched, (seed, kind)
            replace_all(run.edits)
        assert snapshot(workspace) == snapshot(real), (seed, kind)
    for key in ran.kept:
        restore_files(reversed_edits(UndoStore().load(key).files))
    assert snapshot(real) == snapshot(original), seed
    return len(expected)


def check_seeds(seeds):
    changes = 0
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            changes += check(Path(folder).resolve(), seed)
    assert changes > len(seeds)


if __name__ == "__main__":
    check_seeds(range(1, int(sys.argv[1])))
    print(os.getuid(), *KINDS)
