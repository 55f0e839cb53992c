"""Tools to test by hand, and ways to watch what the pane did with them."""

import json
import shlex
import sys

from rbforge_core.workspace import Workspace
from tests.tools.making import forged

ECHO = "def run(**arguments):\n    return {'got': arguments}\n"


def obj(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def echo(schema, **fields):
    return forged("echo", schema=schema, implementation=ECHO, **fields)


def sends(user):
    """As JSON, because Python holds 1, 1.0 and True equal."""
    return json.dumps(user.pane.tester.arguments.form.value)


async def keys(user, script):
    """Presses the words of `script` with no pause; a word in quotes is typed, with `_` for a space."""
    words = ([*word[1:-1]] if word.startswith("'") else [word] for word in script.split())
    await user.press(*("space" if key == "_" else key for word in words for key in word))


async def ran(user, key="ctrl+r"):
    """Presses `key`, waits for the run that it starts, and gives its record."""
    before = len(Workspace().runs())
    await user.press(key)
    await user.until(lambda: len(Workspace().runs()) > before and not user.pane.tester.results.progress)
    await user.idle()
    return Workspace().past_run(Workspace().runs()[0].id)


def editor(monkeypatch, tmp_path, old, new):
    """Makes `$EDITOR` a script that replaces `old` with `new`."""
    script = tmp_path / "editor.py"
    script.write_text(
        "import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\n"
        f"file.write_text(file.read_text().replace({old!r}, {new!r}))\n"
    )
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", shlex.join([sys.executable, str(script)]))
