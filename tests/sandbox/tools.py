"""Running a few lines as a tool."""

import json
import textwrap
from pathlib import Path

from rbforge_core import sandbox as shared
from rbforge_core.sandbox import Grant, Job, Outcome, resolve_grant


def job(body, grant=None, workspace=None, arguments=None, **options):
    """A job whose function has `body`, which starts at line 2."""
    arguments = arguments or {}
    lines = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    base = workspace or Path.cwd()
    resolved = resolve_grant(Grant.parse(grant), base, base / "memory.rbmem")
    options.setdefault("timeout", 60)
    source = f"def run({', '.join(arguments)}):\n{lines}\n"
    return Job(source, "run", json.dumps(arguments), resolved, workspace, **options)


def run(*args, sandbox=shared, **options):
    return sandbox.execute(job(*args, **options))


def result(*args, **options):
    ran = run(*args, **options)
    assert ran.outcome is Outcome.OK, f"{ran.error}\n{ran.traceback}\n{ran.stderr}"
    return ran.result


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
