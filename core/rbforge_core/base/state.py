"""The user's state folder: the one trusted place on disk."""

import os
from pathlib import Path


def state_setting() -> str:
    """`RBFORGE_HOME`, else the platform's user state folder, with its links not yet followed."""
    if home := os.environ.get("RBFORGE_HOME"):
        return os.path.expanduser(home)
    from platformdirs import user_state_dir

    return user_state_dir("rbforge", appauthor=False)


def state_folder() -> Path:
    """The state folder as a real path. It may not exist yet."""
    return Path(state_setting()).resolve()


def private_folder(*parts: str) -> Path:
    """A folder inside the state folder, created so that only the user can enter it."""
    folder = state_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for part in parts:
        folder /= part
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def user_name() -> str:
    """Who a decision is recorded as coming from."""
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container's user may have no name.
        return "the user"
