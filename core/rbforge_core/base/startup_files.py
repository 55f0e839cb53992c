"""The files that other programs later run or obey, outside any sandbox."""

import re
from pathlib import PurePosixPath

GIT_SETTINGS = "git hooks or settings"
IN_GIT = ("hooks", "config", "config.worktree", "commondir", "info/attributes")
_KINDS = {
    GIT_SETTINGS: ".githooks .husky .pre-commit-config.yaml .gitmodules .gitconfig lefthook.yml",
    "agent or editor settings": (
        ".rx .claude .mcp.json CLAUDE.md AGENTS.md .codex .cursor .gemini .hermes .opencode opencode.json "
        ".vscode .idea .devcontainer"
    ),
    "shell start-up files": (
        ".envrc .bashrc .bash_profile .bash_login .bash_aliases .profile .zshrc .zshenv .zprofile "
        "config.fish mise.toml"
    ),
    "login or scheduled jobs": "authorized_keys crontab cron.d autostart LaunchAgents",
    "a virtual environment": ".venv venv",
    "Python start-up files": "sitecustomize.py usercustomize.py",
    "CI settings": (
        ".github .gitlab-ci.yml .circleci .travis.yml .buildkite Jenkinsfile azure-pipelines.yml "
        "bitbucket-pipelines.yml"
    ),
}
KIND_BY_NAME = {name: kind for kind, names in _KINDS.items() for name in names.split()}


def startup_kind(path: str) -> str | None:
    """What kind of such file `path` is or lies in, judged by its name alone."""
    if any(f"/.git/{name}/" in f"/{path}/" for name in IN_GIT):
        return GIT_SETTINGS
    # The rest of `.github` is templates and other text for people.
    if re.search(r"(?:^|/)\.github(?!/(?:workflows|actions|scripts)\b)(?:/|$)", path):
        return None
    if path.endswith(".pth") and "site-packages" in path:
        return KIND_BY_NAME["sitecustomize.py"]
    return next((KIND_BY_NAME[part] for part in PurePosixPath(path).parts if part in KIND_BY_NAME), None)
