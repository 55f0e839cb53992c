"""Reporting what a tool tries, from audit events. This only reports: the kernel does the refusing."""

import os
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from . import failure, wire
from .channel import HostChannel
from .exclusions import Exclusions
from .paths import beneath
from .wire import CallMessage, Policy, ServerSetup

_MOST_WORDS, _LONGEST_WORD = 200, 2000
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# For each event that changes a path: the positions, among its arguments, of each path and of its dir_fd.
_CHANGES: dict[str, tuple[tuple[int, int | None], ...]] = {
    "os.remove": ((0, 1),),
    "os.rmdir": ((0, 1),),
    "shutil.rmtree": ((0, 1),),
    "os.rename": ((0, 2), (1, 3)),
    "os.link": ((1, 3),),
    "os.symlink": ((1, 2),),
    "os.truncate": ((0, None),),
    "os.chmod": ((0, 2),),
    "os.chown": ((0, 3),),
    "os.utime": ((0, 3),),
    "os.setxattr": ((0, None),),
}
# These modules open names relative to a dir_fd, which the open event leaves out.
_TREE_WALKERS = ("shutil", "os")
_REMOVALS = ("os.remove", "os.rmdir", "shutil.rmtree")
# These look around the machine as a matter of course, and do without whatever they are refused.
_PROBING_MODULES = frozenset(
    {"importlib._bootstrap", "importlib._bootstrap_external", "importlib.metadata", "zipimport", "sysconfig"}
    | {"platform", "uuid", "ctypes.util", "mimetypes", "gettext", "linecache", "zoneinfo._tzpath"}
    | {"requests.utils", "threadpoolctl", "joblib.externals.loky.backend.context"}
)


class EffectReporter:
    """Sends each distinct effect to the host as it happens, so that none is lost if the child is killed."""

    def __init__(
        self,
        channel: HostChannel,
        setup: ServerSetup,
        policy: Policy,
        call: CallMessage,
        scratch: str,
        backend: str,
    ) -> None:
        self._channel, self._setup, self._policy = channel, setup, policy
        self._call, self._scratch, self._backend = call, scratch, backend
        self._seen: set[tuple[str, str, bool, str]] = set()
        self._counts = {True: 0, False: 0}
        closed = [path for path in policy.hidden + policy.read_only if beneath(path, policy.write)]
        self._excluded = {
            "read": Exclusions(policy.hidden, policy.read + policy.write),
            "write": Exclusions(closed, policy.write),
        }
        self._unnamed = set(policy.unnamed)
        # The folders of granted databases, where SQLite cannot keep its journal.
        self._no_journal: set[str] = set()
        # Paths and programs, as the tool spelled them, that the policy does not allow.
        self.refused: set[str] = set()

    def start(self) -> None:
        handlers: dict[str, Callable[..., None]] = {
            "open": self._open,
            "os.listdir": self._list,
            "os.scandir": self._list,
            "os.fwalk": lambda top, *rest: self._list(top) if rest[-1] is None else None,
            "os.mkdir": self._make_folder,
            "sqlite3.connect": self._database,
            "subprocess.Popen": self._start,
            "os.exec": self._start,
            "os.posix_spawn": self._start,
            "os.system": lambda command: self._start("/bin/sh", ["sh", "-c", command]),
            "ctypes.dlsym": lambda _, name: self._report("native", str(name), True),
        }
        if self._backend == wire.UNCONTAINED:
            handlers["socket.getaddrinfo"] = lambda host, port, *_: self._report(
                "hosts", f"{host}:{port}", True
            )

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers or event in _CHANGES:
                try:
                    if event in handlers:
                        handlers[event](*arguments)
                    else:
                        self._change(event, arguments)
                except (OSError, TypeError, ValueError):
                    # The call itself will say what is wrong with its arguments.
                    return

        sys.addaudithook(hook)

    def notice(self, error: BaseException) -> None:
        """Report a refusal that raised no audit event, and shows only in this error."""
        if self._no_journal and failure.is_closed_database(error):
            for folder in sorted(self._no_journal):
                self._refuse("write", folder, folder)
        if accounts := failure.account_list(error):
            self._touch("read", accounts)
        if name := failure.refused_to_native_code(error):
            is_readable = beneath(os.path.realpath(name), self._policy.read)
            self._touch("write" if is_readable or not os.path.exists(name) else "read", name)

    def _open(self, path: Any, mode: str | None, flags: int) -> None:
        if mode is None and sys._getframe(2).f_globals.get("__name__") in _TREE_WALKERS:
            return
        self._touch("write" if flags & _WRITING else "read", path, creates=bool(flags & os.O_CREAT))

    def _list(self, path: Any) -> None:
        self._touch("read", "." if path is None else path)

    def _make_folder(self, path: Any, mode: int, folder: int) -> None:
        if folder < 0 and not os.path.isdir(path):
            self._touch("write", path, ending=os.sep)

    def _database(self, path: Any) -> None:
        name = os.fsdecode(path)
        file = name.removeprefix("file:").partition("?")[0]
        if file not in ("", ":memory:") and "mode=memory" not in name:
            reads = "mode=ro" in name or os.path.exists(file)
            self._touch("read" if reads else "write", file, creates=not reads)
            real, policy = os.path.realpath(file), self._policy
            may_open = "mode=ro" not in name and beneath(real, policy.read + policy.write)
            if may_open and not beneath(folder := os.path.dirname(real), policy.write):
                self._no_journal.add(folder)

    def _change(self, event: str, arguments: tuple[Any, ...]) -> None:
        for path, folder in _CHANGES[event]:
            by_name = folder is None or arguments[folder] in (None, -1)
            if by_name and (event not in _REMOVALS or os.path.lexists(arguments[path])):
                detail = self._removal(event, arguments[0]) if self._policy.staged and path == 0 else ""
                self._touch("write", arguments[path], detail=detail)

    def _removal(self, event: str, path: Any) -> str:
        if not self._policy.in_namespaces:
            return wire.DELETES if event in ("os.remove", "os.rename") else ""
        # Where a folder cannot be renamed, shutil.move copies it instead.
        by_shutil = sys._getframe(3).f_globals.get("__name__") == "shutil"
        return wire.RENAMES_FOLDER if event == "os.rename" and not by_shutil and os.path.isdir(path) else ""

    def _touch(
        self, key: str, path: Any, *, creates: bool = False, ending: str = "", detail: str = ""
    ) -> None:
        if isinstance(path, int):
            return
        given = os.fsdecode(path)
        # Python looks for a file such as `<unknown>` in order to quote the line of a syntax error.
        if given.startswith("<") and given.endswith(">"):
            return
        # Imports open many files, so check the path as given before the slower realpath.
        plainly_routine = given.endswith(".pyc") or (".." not in given and self._is_routine(given))
        if given == os.devnull or (key == "read" and plainly_routine):
            return
        real = os.path.realpath(given)
        if beneath(real, [self._scratch]):
            self._in_scratch(key, given, real)
        elif self._excluded[key].covers(real):
            self._refuse(key, real + ending, given, wire.HIDDEN)
        elif beneath(real, self._policy.write + (self._policy.read if key == "read" else ())):
            if creates:
                self._create_files({real}, certain=True)
            self._report(key, real + ending, True, detail if detail == wire.RENAMES_FOLDER else "")
        elif key != "read" or not self._is_routine(real):
            self._refuse(key, real + ending, given, detail)

    def _in_scratch(self, key: str, given: str, real: str) -> None:
        """Report relative names, because under a path grant they would be in the workspace."""
        if os.path.isabs(given) or not self._call.workspace:
            return
        if key == "read" and not os.path.exists(real):
            self._refuse(key, os.path.normpath(os.path.join(self._call.workspace, given)), given)
        else:
            self._report(key, given, True, "in scratch")

    def _is_routine(self, path: str) -> bool:
        if self._policy.packages and path in wire.OWN_PROCESS_FILES:
            return True
        # Formatting a traceback looks for the source of our own frames too.
        support = (os.path.dirname(__file__), *self._policy.support, *self._policy.runnable)
        return beneath(path, self._policy.packages) or self._setup.lets_read(
            path, support, self._policy.secret
        )

    def _start(self, program: Any, argv: Any, *_: Any) -> None:
        words = [os.fsdecode(word) for word in ([argv] if isinstance(argv, str | bytes) else argv)]
        name, line = os.fsdecode(program or words[0]), " ".join(words)
        places = [name] if os.sep in name else [os.path.join(folder, name) for folder in os.get_exec_path()]
        allowed = self._policy.programs + self._policy.runnable
        if any(beneath(os.path.realpath(place), allowed) for place in places):
            self._create_files(self._unnamed - set(self._call.new_folders), certain=False)
            self._report("exec", name, True, line)
            self._report_program(words)
        else:
            self._refuse("exec", name, name, line)

    def _report_program(self, words: list[str]) -> None:
        # Where subprocess uses posix_spawn, one start raises two events.
        if sys._getframe(3).f_code.co_name != "_posix_spawn":
            self._channel.send(wire.PROGRAM, [word[:_LONGEST_WORD] for word in words[:_MOST_WORDS]])

    def _create_files(self, paths: set[str], *, certain: bool) -> None:
        """Ask the host to create granted files, just before they are or may be written."""
        for path in paths & self._unnamed:
            self._unnamed.discard(path)
            self._channel.ask("create", path, certain)

    def _refuse(self, key: str, target: str, given: str, detail: str = "") -> None:
        contained = self._backend != wire.UNCONTAINED
        if contained and len(self.refused) < 100 * wire.MOST_REPORTED:
            self.refused.add(given)
        self._report(key, target, not contained, wire.ROUTINE if _is_routine_probe() else detail)

    def _report(self, key: str, target: str, allowed: bool, detail: str = "") -> None:
        effect = (key, target[:4096], allowed, detail[:500])
        wanted = self._call.observe or not allowed
        if wanted and effect not in self._seen and self._counts[allowed] < wire.MOST_REPORTED:
            self._seen.add(effect)
            self._counts[allowed] += 1
            self._channel.send(wire.EFFECT, effect)


def _is_routine_probe() -> bool:
    """Whether the present attempt comes from a probing module, with none of the tool's code in between."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename != failure.TOOL_FILE:
        if frame.f_globals.get("__name__") in _PROBING_MODULES:
            return True
        frame = frame.f_back
    return False
