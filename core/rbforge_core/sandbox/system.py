"""The parts of this machine that tools need: the interpreter, libraries, data and certificates."""

import os
import sys
from collections.abc import Iterable
from functools import cache

from rbforge_core.sandbox._inside.paths import beneath

_DATA = """
/dev/urandom /dev/random /etc/ld.so.cache /etc/localtime /etc/timezone /usr/share/zoneinfo /usr/lib/locale
/usr/share/locale /etc/os-release /etc/mime.types /etc/httpd/mime.types /etc/httpd/conf/mime.types
/etc/apache/mime.types /etc/apache2/mime.types /usr/local/etc/mime.types /usr/local/lib/netscape/mime.types
/usr/local/etc/httpd/conf/mime.types /etc/services /etc/protocols /sys/devices/system/cpu/online
/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /usr/share/ca-certificates /etc/ca-certificates
/usr/local/share/ca-certificates /etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/openssl.cnf
/etc/crypto-policies /usr/share/crypto-policies
"""
_MACOS = "/usr/lib /System/Library /private/var/db/timezone /opt/homebrew/Cellar /usr/local/Cellar"
# Not all of /usr or /opt, where people also keep their projects.
_PROGRAM_PREFIXES = ("/", "/usr", "/usr/local")
_PREFIX_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "include")
_PROGRAMS = """
/snap /nix/store /opt/homebrew /usr/local/Cellar /System/Library /Library/Developer /Library/Frameworks
/Applications/Xcode.app
"""
# Named one by one: /etc also holds secrets, which a host that runs as root could read.
_PROGRAM_SETTINGS = """
/dev/zero /etc/nsswitch.conf /etc/gitconfig /etc/gitattributes /etc/terminfo
/etc/magic /etc/locale.alias /etc/perl /etc/fonts /etc/bash.bashrc /etc/debian_version /etc/lsb-release
/proc/cpuinfo /proc/meminfo /proc/stat /proc/filesystems /sys/devices/system/cpu
"""
# Packages size their thread pools and buffers by these, and many fail if they cannot.
_MACHINE_SIZE = "/proc/cpuinfo /proc/meminfo /sys/devices/system/cpu"
_CGROUP_LIMITS = "cpu.max memory.max cpu.cfs_quota_us cpu.cfs_period_us memory.limit_in_bytes"
_FONTS = "/usr/share/fonts /usr/local/share/fonts /System/Library/Fonts /Library/Fonts"
# A tool must ask for these, since a reviewer would not expect `exec` to open them.
ACCOUNTS = ("/etc/passwd", "/etc/group")
_NAME_SERVICE = "/etc/hosts /etc/resolv.conf /etc/host.conf /etc/gai.conf"
# Where version managers keep interpreters. We list them and do not follow a workspace's venv,
# because a file in the workspace must not be able to make anything readable.
_TOOLCHAINS = """
~/.pyenv ~/.local/share/uv/python ~/.asdf/installs ~/.local/share/mise/installs ~/.nvm/versions
~/miniconda3 ~/miniforge3 ~/anaconda3
"""
_WEB_MODULES = """
requests urllib3 certifi idna charset_normalizer chardet httpx httpcore h11 anyio sniffio typing_extensions
"""


def existing(paths: Iterable[str]) -> tuple[str, ...]:
    """The real paths of those that exist, without any that another covers."""
    kept: list[str] = []
    for path in sorted({os.path.realpath(path) for path in paths if os.path.exists(path)}):
        if not beneath(path, kept):
            kept.append(path)
    return tuple(kept)


@cache
def interpreter() -> str:
    """The Python behind any virtual environment."""
    return os.path.realpath(getattr(sys, "_base_executable", None) or sys.executable)


@cache
def standard_library() -> tuple[str, ...]:
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    extensions = os.path.join(sys.base_exec_prefix, sys.platlibdir, version, "lib-dynload")
    return existing([os.path.dirname(os.__file__), extensions])


@cache
def readable() -> tuple[str, ...]:
    """What every tool may read."""
    data = [*_DATA.split(), *(os.path.join(sys.base_prefix, name) for name in ("ssl", "share/zoneinfo"))]
    return existing([*standard_library(), *_library_folders(), *data])


def site_packages() -> list[str]:
    return [folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))]


@cache
def package_folders() -> tuple[str, ...]:
    """Installed packages that lie among what every tool may read."""
    homes = [*standard_library()]
    for folder in filter(os.path.isdir, _library_folders()):
        homes += [os.path.join(folder, name) for name in os.listdir(folder) if name.startswith("python")]
    found = existing(
        os.path.join(home, name) for home in homes for name in ("site-packages", "dist-packages")
    )
    return tuple(path for path in existing([*found, *site_packages()]) if beneath(path, readable()))


@cache
def _library_folders() -> tuple[str, ...]:
    """Where extension modules find their shared libraries."""
    if sys.platform == "win32":
        return ()
    if sys.platform == "darwin":
        return (*_MACOS.split(), os.path.join(sys.base_prefix, "lib"))
    triplet = f"{os.uname().machine}-linux-gnu"
    debian = [f"/usr/lib/{triplet}", f"/lib/{triplet}"]
    folders = debian if os.path.isdir(debian[0]) else ["/usr/lib", "/usr/lib64", "/lib", "/lib64"]
    own = [] if sys.base_prefix == "/usr" else [os.path.join(sys.base_prefix, "lib")]
    return existing([*folders, *own, "/usr/local/lib", "/nix/store", *library_path().values()])


def library_path() -> dict[str, str]:
    """LD_LIBRARY_PATH, cut down to the interpreter's own folder, for a Python that needs it to start."""
    own = os.path.join(sys.base_prefix, "lib")
    return {"LD_LIBRARY_PATH": own} if own in os.environ.get("LD_LIBRARY_PATH", "").split(":") else {}


@cache
def program_folders() -> tuple[str, ...]:
    parts = [os.path.join(prefix, part) for prefix in _PROGRAM_PREFIXES for part in _PREFIX_PARTS]
    return existing([*parts, *_PROGRAMS.split()])


def installations(bin_folders: Iterable[str]) -> tuple[str, ...]:
    """The self-contained packages, such as /opt/node or /usr/local/go, to which these folders belong."""
    prefixes = [os.path.dirname(folder) for folder in bin_folders if os.path.basename(folder) == "bin"]
    return existing(prefix for prefix in prefixes if prefix.startswith(("/opt/", "/usr/local/")))


def program_settings(*, network: bool = False) -> tuple[str, ...]:
    # Debian's Python reads its sitecustomize from /etc.
    pythons = [f"/etc/{name}" for name in os.listdir("/etc") if name.startswith("python3")]
    return existing([*_PROGRAM_SETTINGS.split(), *pythons, *(_NAME_SERVICE.split() if network else ())])


@cache
def package_support() -> tuple[str, ...]:
    """What a tool with packages may read besides them: how large the machine is, and the system's fonts."""
    try:
        with open("/proc/self/cgroup") as file:
            groups = ["", *(line.strip().split(":", 2)[-1] for line in file)]
    except OSError:
        groups = []
    folders = [f"/sys/fs/cgroup/{part}/{group}" for part in ("", "cpu", "memory") for group in set(groups)]
    limits = [f"{folder}/{name}" for folder in folders for name in _CGROUP_LIMITS.split()]
    return existing([*_MACHINE_SIZE.split(), *_FONTS.split(), *limits])


def toolchains() -> tuple[str, ...]:
    """The running Python and its environment, and the interpreters that version managers installed."""
    managed = [os.path.expanduser(path) for path in _TOOLCHAINS.split()]
    # Only these parts of a prefix, since it could be a home folder.
    parts = ("bin", "lib", "lib64", "include", "pyvenv.cfg")
    own = [os.path.join(prefix, part) for prefix in (sys.prefix, sys.base_prefix) for part in parts]
    return existing([*own, *managed])


@cache
def own_code() -> tuple[str, ...]:
    from importlib.util import find_spec

    names = ("rbforge_core", "RBForge", "rbforge_tui", "rbforge_screens", "rbforge_widgets")
    specs = filter(None, map(find_spec, names))
    return existing(folder for spec in specs for folder in spec.submodule_search_locations or ())


@cache
def web_modules() -> tuple[tuple[str, str], ...]:
    """The name and file of requests, httpx and what they import, where installed."""
    from importlib.util import find_spec

    files = {spec.name: spec.origin for spec in map(find_spec, _WEB_MODULES.split()) if spec and spec.origin}
    if compiled := files.get("charset_normalizer"):
        # Its compiled half is a top-level module with a generated name.
        folder = os.path.dirname(os.path.dirname(compiled))
        names = [name for name in os.listdir(folder) if "__mypyc." in name]
        files |= {name.partition(".")[0]: os.path.join(folder, name) for name in names}
    return tuple((name, os.path.realpath(file)) for name, file in files.items())


def temp_folder() -> str:
    """Where scratch folders go. Importing `tempfile` would cost more than a run does."""
    if sys.platform == "win32":
        import tempfile

        return tempfile.gettempdir()
    chosen = os.environ.get("TMPDIR", "")
    return fast_realpath(chosen if chosen and os.access(chosen, os.W_OK | os.X_OK) else "/tmp")


def fast_realpath(path: str) -> str:
    """`realpath` for the paths that every run checks. Linux can follow all the links in one call."""
    if sys.platform == "linux":
        try:
            handle = os.open(path, os.O_PATH)
            try:
                return os.readlink(f"/proc/self/fd/{handle}")
            finally:
                os.close(handle)
        except OSError:
            # It does not exist yet, or there is no /proc.
            pass
    return os.path.realpath(path)
