"""`python -m tests.fuzzing TARGET [libFuzzer flags]` fuzzes a parser with atheris, which is not in CI."""

import os
import sys
import tempfile
from pathlib import Path

import atheris


def main():
    name, *flags = sys.argv[1:]
    findings = Path.cwd()
    with atheris.instrument_imports(include=["rbforge_core"]), tempfile.TemporaryDirectory() as folder:
        from tests.fuzzing import targets

        os.chdir(folder)
        os.mkdir("corpus")
        target = getattr(targets, name)
        for number, sample in enumerate(targets.SAMPLES[target]()):
            Path("corpus", str(number)).write_bytes(sample)
            target(sample)
        atheris.Setup([name, "corpus", f"-artifact_prefix={findings}/", "-timeout=60", *flags], target)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
