import sys

import pytest

from rbforge_core.rbmem.command import main


@pytest.fixture
def rbmem(capsys):
    """The bundled command in this process: gives the exit code, the output and the error output."""

    def run(*argv):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, argv)))
        return (stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def program(tmp_path):
    """Makes an executable out of Python source."""

    def make(source, name="rbmem"):
        path = tmp_path / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".py").write_text(f"import json, os, sys, time\n{source}\n")
        path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "{path}.py" "$@"\n')
        path.chmod(0o755)
        return path

    return make
