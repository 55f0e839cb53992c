"""`--auto-commit`: a commit after each tool output, which runs nothing that the agent could have written.

Git stages and commits from a git folder of our own that shares only the objects and the index, so the
repository's hooks, filters and settings are never read for that. It also runs in the sandbox, so that a link
inside `.git` leads nowhere.
"""

import glob
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from rbforge_core import sandbox
from rbforge_core.agent.events import Event
from rbforge_core.agent.interfaces import DONE
from rbforge_core.agent.payloads import OutputPayload, StancePayload
from rbforge_core.agent.tools.paths import WorkspacePaths
from rbforge_core.base.errors import RBForgeError
from rbforge_core.base.files import read_text
from rbforge_core.base.git_ignore import STRANDS

_SECONDS = 120
_ANY_GOAL = "[0-9]" * 8 + "-" + "[0-9]" * 6 + "-*"
_IDENTITY = re.compile(r"(.*) <(.*)> \d+ [+-]\d{4}")
# Without their filters, these files would be committed whole or in the clear.
_FILTERED = ("lfs", "git-crypt", "crypt")
_STRAND_FILES = ("**/*.strand", "**/*.strand.lock", "**/*.passages", "**/*.labels.json", f"{STRANDS}/**")

# Its arguments are the pathspecs to leave out.
_SCRIPT = r"""
set -eu
export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null GIT_ALLOW_PROTOCOL=none GIT_NO_REPLACE_OBJECTS=1
top=$PWD own=$(mktemp -d)
trap 'rm -rf "$own"' EXIT
real() { "$git" --git-dir="$top/.git" -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }
ours() {
    GIT_OBJECT_DIRECTORY="$top/.git/objects" GIT_INDEX_FILE="$top/.git/index" \
        "$git" --git-dir="$own/git" --work-tree="$top" "$@"
}
for busy in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply; do
    if [ -e ".git/$busy" ]; then echo "a merge or rebase is under way" >&2; exit 1; fi
done
"$git" init -q --bare --template= --object-format="$(real rev-parse --show-object-format)" "$own/git"
printf '%s\n' "$ignored" > "$own/ignored"
if [ -f .git/info/exclude ]; then cat .git/info/exclude >> "$own/ignored"; fi
parent=$(real rev-parse -q --verify HEAD) || parent=
before=${parent:-$(ours mktree < /dev/null)}

# Not `git add`, which runs git, with its settings, in each nested repository.
ours ls-files -z --modified --others --exclude-standard --exclude-from="$own/ignored" \
    -- . "$@" > "$own/changed"
ours update-index -z --add --remove --replace --stdin < "$own/changed"
first=$(ours -c core.quotePath=false diff-index --cached --name-only "$before" -- . "$@" | head -n 1)
[ -n "$first" ] || exit 0

# Whatever else staged our own files, they go in as they were.
for left_out; do set -- "$@" ":(${left_out#:(exclude,}"; shift; done
ours diff-index --cached --raw --no-abbrev "$before" -- "$@" |
    sed 's/^:\([0-7]*\) [0-7]* \([0-9a-f]*\) [0-9a-f]* [A-Z]/\1 \2/' | ours update-index --index-info
commit=$(ours commit-tree ${parent:+-p "$parent"} -m "rbforge: update $first" -m "$body" "$(ours write-tree)")
real update-ref -m "commit: rbforge" HEAD "$commit" "$parent"
"""


class AutoCommit:
    """Create it before the goal runs, since it reads git's identity then. `logs` are not committed."""

    def __init__(self, memory_file: Path, logs: Iterable[Path] = (), *, uncontained: bool = False) -> None:
        paths = WorkspacePaths(memory_file)
        self._folder = paths.folder
        self._uncontained = uncontained and not sandbox.probe().contained
        self._private = [*paths.memory_files, *(Path(os.path.realpath(log)) for log in logs)]
        git = self._find_git()
        self._variables = {"git": git, "ignored": self._ignored(git), **self._identity(git)}

    def __call__(self, event: Event) -> None:
        data = event.data
        if isinstance(data, StancePayload) and data.strand and Path(data.strand) not in self._private:
            self._private.append(Path(data.strand))
        if not isinstance(data, OutputPayload) or data.name == DONE:
            return
        body = f"Goal {event.goal_id}, step {event.iteration}: {data.name}."
        variables = [f"{key}={value}" for key, value in (self._variables | {"body": body}).items()]
        # The system's own folders only: the sandbox's PATH can lead into the workspace.
        argv = [
            "/usr/bin/env",
            f"PATH={os.defpath}",
            *variables,
            "sh",
            "-c",
            _SCRIPT,
            "sh",
            *self._left_out(event.goal_id),
        ]
        result = sandbox.run_command(
            argv, workspace=self._folder, timeout=_SECONDS, uncontained=self._uncontained
        )
        if result.code:
            raise RBForgeError(f"auto-commit failed: {result.stderr.strip()[-300:] or f'exit {result.code}'}")

    def _left_out(self, goal_id: str) -> list[str]:
        names = [
            path.relative_to(self._folder) for path in self._private if path.is_relative_to(self._folder)
        ]
        # If a log is named after this goal, leave out the logs of earlier goals too.
        own = [glob.escape(name.as_posix()).replace(goal_id, _ANY_GOAL) for name in names]
        return [
            *(f":(exclude,glob){pattern}" for pattern in (*own, *_STRAND_FILES)),
            *(f":(exclude,attr:filter={name})." for name in _FILTERED),
        ]

    def _find_git(self) -> str:
        folders = [
            entry for entry in os.get_exec_path() if not Path(entry).resolve().is_relative_to(self._folder)
        ]
        git = shutil.which("git", path=os.pathsep.join(folders))
        if not git:
            raise RBForgeError("auto-commit is off: git is not installed")
        if not (self._folder / ".git").is_dir():
            raise RBForgeError(f"auto-commit is off: {self._folder} is not the top of a git repository")
        return os.path.realpath(git)

    def _identity(self, git: str) -> dict[str, str]:
        variables: dict[str, str] = {}
        for role in ("AUTHOR", "COMMITTER"):
            if not (found := _IDENTITY.fullmatch(self._ask(git, "var", f"GIT_{role}_IDENT"))):
                raise RBForgeError("auto-commit is off: git does not know you; set user.name and user.email")
            variables |= {f"GIT_{role}_NAME": found[1], f"GIT_{role}_EMAIL": found[2]}
        return variables

    def _ignored(self, git: str) -> str:
        """The user's global ignore rules, which the sandbox cannot see."""
        home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        path = Path(
            self._ask(git, "config", "--global", "--path", "core.excludesFile") or home / "git/ignore"
        )
        return read_text(path, lenient=True) if path.is_file() else ""

    def _ask(self, git: str, *words: str) -> str:
        """Only for commands that read settings and start nothing."""
        try:
            answer = subprocess.run(
                [git, "--no-pager", *words],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=10,
            )
        except subprocess.TimeoutExpired:
            raise RBForgeError("auto-commit is off: git hangs on reading its settings") from None
        return os.fsdecode(answer.stdout).strip()
