"""What people do with git, alone and with a colleague."""

import os
import subprocess
import time
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest import mock

from rbforge_core.workspace import Workspace
from tests.support import rbforge
from tests.tools.making import MEMORY, READER, approved


def git(*arguments, check=True):
    done = subprocess.run(["git", *map(str, arguments)], capture_output=True, text=True)
    assert not (check and done.returncode), done.stdout + done.stderr
    settle()
    return done


def settle():
    """Make the memory file look old, since a reader waits a moment before it believes a fresh one."""
    if MEMORY.exists():
        os.utime(MEMORY, (time.time() - 60,) * 2)


def commit():
    git("add", "-A")
    git("commit", "-q", "--allow-empty", "-m", "Work")


def start_project(folder):
    folder.mkdir()
    os.chdir(folder)
    git("init", "-q", "-b", "main")
    Path("docs").mkdir()
    Path("docs/a.txt").write_text(folder.name)
    commit()
    git("branch", "bare")
    return folder


@contextmanager
def colleague():
    """Another person, with a state folder and a clone of their own, which is at `../theirs`."""
    clone = Path("../theirs").resolve()
    if not clone.exists():
        git("clone", "-q", ".", clone)
    with chdir(clone), mock.patch.dict(os.environ, RBFORGE_HOME=f"{clone}-state"):
        settle()
        yield


def pull(*options, check=True):
    return git("pull", "-q", "--no-edit", *(options or ["--no-rebase"]), "../theirs", "main", check=check)


def approved_reader():
    return approved("reader", implementation=READER, category="filesystem", grants={"read": ["docs"]})


def revoke(name="measure"):
    Workspace().review("test").revoke(name, "it leaks")


def called(name="measure", text="abc"):
    """All that `rbforge run` says, in a process of its own."""
    done = rbforge("run", name, "--args", f'{{"text": "{text}"}}')
    return f"exit {done.returncode}: {done.stdout}{done.stderr}"


def is_clean():
    return not git("status", "--porcelain").stdout
