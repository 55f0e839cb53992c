"""Overlay staging's user and mount namespaces. One child makes them, and the tool's child enters them."""

import os
from collections.abc import Sequence

from . import kernel
from .paths import open_real

_NEW_USER, _NEW_MOUNTS = 0x10000000, 0x20000
_NO_SUID_OR_DEVICES, _RECURSIVELY_PRIVATE = 0b110, 0x44000


def mount_overlays(overlays: Sequence[tuple[str, str]]) -> list[int]:
    """Mount an overlay on each folder, given with the folder that holds its `upper` and `work`.

    Returns descriptors for the user namespace, the mount namespace and its root.
    """
    user, group = os.geteuid(), os.getegid()
    kernel.call("unshare", _NEW_USER | _NEW_MOUNTS)
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "wb", buffering=0) as file:
            file.write(text.encode())
    # Otherwise a later mount on the host would appear here, unstaged.
    kernel.call("mount", b"none", b"/", 0, _RECURSIVELY_PRIVATE, 0)
    for folder, layers in overlays:
        # Paths go in as a descriptor and relative names, so that a comma or colon in one does no harm.
        os.chdir(layers)
        lower = b"/proc/self/fd/%d" % open_real(folder)
        # `volatile` keeps the unmount from syncing the whole disk.
        options = b"lowerdir=%s,upperdir=upper,workdir=work,userxattr,volatile" % lower
        kernel.call("mount", b"overlay", lower, b"overlay", _NO_SUID_OR_DEVICES, options)
    namespaces = [os.open(f"/proc/self/ns/{name}", os.O_RDONLY) for name in ("user", "mnt")]
    return [*namespaces, os.open("/", os.O_PATH)]


def enter(user: int, mounts: int) -> None:
    """This also moves to the namespace's root, so no working folder from before the mounts survives."""
    for descriptor, kind in ((user, _NEW_USER), (mounts, _NEW_MOUNTS)):
        kernel.call("setns", descriptor, kind)
        os.close(descriptor)
