"""Running one of this folder's modules as a user other than root."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import rbforge_core
from tests.support import needs

NOBODY = 65534
SYSTEM_PYTHON = "/usr/bin/python3"


def run_as_nobody(module, *arguments):
    recent = "import sys; sys.exit(sys.version_info < (3, 11))"
    needs(os.path.exists(SYSTEM_PYTHON) and not subprocess.call([SYSTEM_PYTHON, "-c", recent]), "Python 3.11")
    # Neither the checkout nor pytest's folders need be open to other users.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        home, package = Path(name), Path(rbforge_core.__file__).parent
        shutil.copytree(package, home / "code" / package.name)
        shutil.copytree(Path(__file__).parent, home / "code/tests/sandbox")
        (home / "temp").mkdir()
        for path in (home, *home.rglob("*")):
            os.chown(path, NOBODY, NOBODY)
        return subprocess.run(
            [SYSTEM_PYTHON, "-m", module.__name__, *arguments],
            env={"RBFORGE_HOME": str(home / "state"), "TMPDIR": str(home / "temp"), "PATH": os.defpath},
            cwd=home / "code",
            user=NOBODY,
            group=NOBODY,
            extra_groups=[],
            capture_output=True,
            text=True,
        )
