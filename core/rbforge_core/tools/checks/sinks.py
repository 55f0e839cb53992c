"""The calls that use files, programs, hosts or sections, and which argument of each names its target."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from rbforge_core.tools.checks.names import NameResolver
from rbforge_core.tools.checks.powers import MEMORY_MODULE, WEB_LIBRARIES


class Sink(NamedTuple):
    """`key` is a grant's key, `shell` for a command that a shell will read, or `sql` for a statement."""

    key: str
    value: ast.expr


# A key, then the position and the keyword of the input.
_Input = tuple[str, int, str]


def _each(module: str, names: str, *inputs: _Input) -> dict[str, tuple[_Input, ...]]:
    return {f"{module}.{name}": inputs for name in names.split()}


_VERBS = "get post put patch delete head options"
_CALLS = {
    **_each("os", "system popen", ("shell", 0, "command")),
    **_each("subprocess", "getoutput getstatusoutput", ("shell", 0, "cmd")),
    **_each("asyncio", "create_subprocess_shell", ("shell", 0, "cmd")),
    **_each("subprocess", "run call check_call check_output Popen", ("exec", 0, "args")),
    **_each(
        "os", "execv execve execvp execvpe posix_spawn posix_spawnp", ("exec", 0, "path"), ("exec", 1, "argv")
    ),
    **_each("os", "execl execle execlp execlpe", ("exec", 0, "path")),
    **_each("os", "spawnl spawnlp spawnv spawnvp", ("exec", 1, "file")),
    **_each("asyncio", "create_subprocess_exec", ("exec", 0, "program")),
    **_each("pty", "spawn", ("exec", 0, "argv")),
    **_each("os", "listdir scandir readlink chdir open", ("read", 0, "path")),
    **_each("os", "walk fwalk", ("read", 0, "top")),
    **_each("glob", "glob iglob", ("read", 0, "pathname")),
    **_each("fileinput", "input FileInput", ("read", 0, "files")),
    **_each("linecache", "getline getlines", ("read", 0, "filename")),
    **_each("sqlite3", "connect", ("read", 0, "database")),
    **_each("os", "remove unlink rmdir removedirs mkdir makedirs truncate chmod chown", ("write", 0, "path")),
    **_each("os", "rename replace link symlink", ("write", 0, "src"), ("write", 1, "dst")),
    **_each("shutil", "rmtree", ("write", 0, "path")),
    **_each("shutil", "move", ("write", 0, "src"), ("write", 1, "dst")),
    **_each("shutil", "copy copy2 copyfile copytree", ("read", 0, "src"), ("write", 1, "dst")),
    **_each("urllib.request", "urlopen", ("hosts", 0, "url")),
    **_each("urllib.request", "urlretrieve", ("hosts", 0, "url"), ("write", 1, "filename")),
    **_each("http.client", "HTTPConnection HTTPSConnection", ("hosts", 0, "host")),
    **_each("socket", "create_connection getaddrinfo gethostbyname", ("hosts", 0, "address")),
    **_each("smtplib", "SMTP SMTP_SSL", ("hosts", 0, "host")),
    **_each("requests", _VERBS, ("hosts", 0, "url")),
    **_each("httpx", _VERBS, ("hosts", 0, "url")),
    **_each("requests", "request", ("hosts", 1, "url")),
    **_each("httpx", "request stream", ("hosts", 1, "url")),
    **_each(MEMORY_MODULE, "read update", ("sections", 0, "path")),
}
_MODULES_WITH_OPEN = ("builtins", "io", "codecs", "gzip", "bz2", "lzma", "tarfile", "tokenize")
_OPENERS = {f"{module}.open" for module in _MODULES_WITH_OPEN} | {"io.FileIO", "zipfile.ZipFile"}
# An object with one of these methods is nearly always a path.
_PATH_METHODS = {
    **dict.fromkeys(("read_text", "read_bytes", "iterdir", "glob", "rglob"), "read"),
    **dict.fromkeys(("write_text", "write_bytes", "unlink", "rmdir", "mkdir", "touch", "rename"), "write"),
}
_SQL_METHODS = ("execute", "executemany", "executescript")
_CLIENT_METHODS = {
    "urllib.request.build_opener": "urllib.request.urlopen",
    "socket.socket": "socket.create_connection",
}


def sinks(call: ast.Call, names: NameResolver) -> Iterator[Sink]:
    name = called_name(call, names)
    if name in _OPENERS:
        if path := call_input(call, 0, "file") or call_input(call, 0, "filename"):
            yield Sink(_open_key(call_input(call, 1, "mode")), path)
    elif name in _CALLS:
        for key, position, keyword in _CALLS[name]:
            if value := call_input(call, position, keyword):
                yield Sink("shell" if key == "exec" and _asks_for_shell(call) else key, value)
    elif not name and isinstance(call.func, ast.Attribute):
        if call.func.attr in _PATH_METHODS:
            yield Sink(_PATH_METHODS[call.func.attr], call.func.value)
        elif call.func.attr == "open" and "pathlib" in names.modules:
            yield Sink(_open_key(call_input(call, 0, "mode")), call.func.value)
        elif call.func.attr in _SQL_METHODS and call.args:
            yield Sink("sql", call.args[0])


def called_name(call: ast.Call, names: NameResolver) -> str | None:
    """The full name of what is called, where a session's method counts as its library's function."""
    return names.dotted(call.func) or _client_call(call.func, names)


def _client_call(func: ast.expr, names: NameResolver) -> str | None:
    """For a method of a session, opener or socket, the plain function that does the same."""
    if not isinstance(func, ast.Attribute):
        return None
    variable = names.variable(func.value)
    made = variable.values[-1] if variable and variable.values else func.value
    maker = names.dotted(made.func) if isinstance(made, ast.Call) else None
    library, _, kind = (maker or "").partition(".")
    if library in WEB_LIBRARIES and kind.endswith(("Session", "session", "Client")):
        return f"{library}.{func.attr}"
    return _CLIENT_METHODS.get(maker or "") if func.attr in ("open", "connect") else None


def call_input(call: ast.Call, position: int, keyword: str) -> ast.expr | None:
    if position < len(call.args):
        return call.args[position]
    return next((each.value for each in call.keywords if each.arg == keyword), None)


def _open_key(mode: ast.expr | None) -> str:
    text = mode.value if isinstance(mode, ast.Constant) and isinstance(mode.value, str) else ""
    return "write" if set(text.partition(":")[0]) & set("wax+") else "read"


def _asks_for_shell(call: ast.Call) -> bool:
    for keyword in call.keywords:
        if keyword.arg == "shell":
            return not isinstance(keyword.value, ast.Constant) or bool(keyword.value.value)
    return False
