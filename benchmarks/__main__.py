"""`python -m benchmarks [NAME...]` prints the figures of every `bench_NAME.py`, or of those named."""

import compileall
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.measure import Figure


def main() -> None:
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"no benchmark named {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    # An installed package has its bytecode; a checkout under PYTHONDONTWRITEBYTECODE would not.
    for root in ("core", "rbforge_tui", "screens", "widgets"):
        compileall.compile_dir(Path(__file__).parent.parent / root, quiet=1)
    for name in sys.argv[1:] or known:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as state, tempfile.TemporaryDirectory() as folder:
            os.environ["RBFORGE_HOME"] = state
            for figure in import_module(f"benchmarks.bench_{name}").figures(Path(folder)):
                print(_line(figure), flush=True)


def _line(figure: Figure) -> str:
    value = f"{figure.value:,.{0 if figure.value >= 100 else 2}f}".removesuffix(".00")
    goal = ""
    if figure.goal is not None:
        goal = f"{'>=' if figure.at_least else '<='} {figure.goal:g} {'met' if figure.met else 'MISSED'}"
    return f"  {figure.work:<68}{value:>9} {figure.unit:<6}{goal:<16}{figure.against}".rstrip()


if __name__ == "__main__":
    main()
