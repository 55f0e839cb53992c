"""Making folders of files, and comparing them."""

import os
import stat
import subprocess

_HAS_NAMESPACES = subprocess.run("unshare -Urm true", shell=True, capture_output=True).returncode == 0
KINDS = ["overlay", "copy"] if _HAS_NAMESPACES else ["copy"]


def write_tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def snapshot(root, *, times=False):
    """The mode and content of everything below `root`."""
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (os.path.join(folder, name) for name in folders + files):
            status = os.lstat(path)
            content = os.readlink(path) if stat.S_ISLNK(status.st_mode) else None
            if stat.S_ISREG(status.st_mode):
                with open(path, "rb") as file:
                    content = file.read()
            moments = (status.st_mtime_ns, status.st_ctime_ns) if times else None
            found[os.path.relpath(path, root)] = (status.st_mode, content, moments)
    return found
