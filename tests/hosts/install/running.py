from pathlib import Path

from click.testing import CliRunner

from rbforge_tui.cli.root import rbforge


def install(*arguments, code=0):
    result = CliRunner().invoke(rbforge, ["install", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def files(folder=Path(), *, backups=False):
    skipped = (".lock",) if backups else (".lock", ".bak")
    return {str(p): p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.suffix not in skipped}


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
