"""Random file operations give the same changes for real and in each staging, and can be taken back."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import rbforge_core
from tests.sandbox import random_edits
from tests.sandbox.test_containment import NOBODY, SYSTEM_PYTHON
from tests.support import needs


def test_as_this_user(monkeypatch):
    monkeypatch.setenv("RBFORGE_STAGING", "")
    random_edits.check_seeds(range(1, 30))


@pytest.mark.skipif(os.getuid() != 0, reason="the other test already runs as an ordinary user")
def test_as_an_ordinary_user():
    recent = "import sys; sys.exit(sys.version_info < (3, 11))"
    needs(os.path.exists(SYSTEM_PYTHON) and not subprocess.call([SYSTEM_PYTHON, "-c", recent]), "Python 3.11")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        home, package = Path(name), Path(rbforge_core.__file__).parent
        for part in ("base", "sandbox"):
            shutil.copytree(package / part, home / "code" / package.name / part)
        shutil.copytree(Path(__file__).parent, home / "code/tests/sandbox")
        (home / "temp").mkdir()
        for path in (home, *home.rglob("*")):
            os.chown(path, NOBODY, NOBODY)
        done = subprocess.run(
            [SYSTEM_PYTHON, "-m", "tests.sandbox.random_edits", "30"],
            env={"RBFORGE_HOME": str(home / "state"), "TMPDIR": str(home / "temp"), "PATH": os.defpath},
            cwd=home / "code",
            user=NOBODY,
            group=NOBODY,
            extra_groups=[],
            capture_output=True,
            text=True,
        )
    assert done.stdout.startswith(str(NOBODY)), done.stderr
