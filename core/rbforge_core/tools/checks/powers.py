"""Which parts of the standard library give power, and what a tool must ask for to use each."""

from enum import Enum


class PowerKind(Enum):
    """A kind of power. The value is the advice for a tool that uses it without asking."""

    FILES = (
        "Take the text as an argument instead, or ask for the paths: "
        'category="filesystem" with grants={"read": [...]} or grants={"write": [...]}'
    )
    PROGRAMS = 'Ask for the programs: category="shell" with grants={"exec": [...]}'
    NETWORK = 'Ask for the hosts: category="web_research" with grants={"hosts": [...]}'
    MEMORY = 'Ask for the sections: category="memory" with grants={"sections": [...]}'
    SYSTEM = (
        "Take what you need as an argument instead, or ask for it: "
        'category="filesystem" or "shell", with grants for read, write or exec'
    )
    PROCESSES = (
        "Use threads, as concurrent.futures.ThreadPoolExecutor does, "
        'or ask for processes: grants={"exec": ["python"]}'
    )
    VARIABLES = (
        "A tool does not get the host's variables. Ask for a token with "
        'grants={"secrets": ["NAME"], "hosts": [...]}, and take any other value as an argument'
    )
    DYNAMIC = (
        "Write the code out; read data with json.loads or ast.literal_eval, and code with ast.parse. "
        'Only a category under review, such as "shell", may run code that it builds or loads'
    )


# Code that uses requests often imports urllib3 for retries and certifi for certificates.
WEB_LIBRARIES = ("requests", "httpx", "urllib3", "certifi")
MEMORY_MODULE = "rbforge_memory"
# Attributes that lead from any object to the interpreter's internals.
INTERPRETER_ATTRIBUTES = frozenset(
    {"__builtins__", "__globals__", "__subclasses__", "f_builtins", "f_globals"}
)
# What a Path does beyond handling a name, apart from `replace` and `group`, which text and matches have too.
PATH_METHODS = frozenset(
    """
    open read_text read_bytes write_text write_bytes glob rglob iterdir walk exists is_file is_dir is_symlink
    stat lstat mkdir rmdir unlink rename touch chmod symlink_to hardlink_to readlink samefile owner home
    expanduser""".split()  # noqa: SIM905
)
# How a temporary file is written, read and removed.
SCRATCH_NAMES = ("tempfile", "builtins.open", "pathlib", "os.path", "os.remove", "os.unlink", "os.close")

_GIVE_POWER = {
    PowerKind.FILES: """
        builtins.open io.open io.open_code io.FileIO _io _pyio codecs.open tokenize.open gzip.open bz2.open
        lzma.open pathlib shutil glob tempfile fileinput filecmp linecache mmap dbm shelve mailbox netrc
        logging.FileHandler os.path compileall py_compile zipapp""",
    PowerKind.PROGRAMS: """
        subprocess _posixsubprocess pty pipes webbrowser venv ensurepip antigravity
        asyncio.subprocess asyncio.create_subprocess_exec asyncio.create_subprocess_shell""",
    PowerKind.NETWORK: """
        socket _socket ssl _ssl socketserver select selectors urllib http ftplib smtplib smtpd poplib imaplib
        nntplib telnetlib xmlrpc wsgiref asyncore asynchat logging.handlers requests httpx urllib3
        asyncio.open_connection asyncio.start_server""",
    PowerKind.MEMORY: MEMORY_MODULE,
    PowerKind.SYSTEM: """
        os posix nt sys signal _signal resource fcntl termios tty pwd grp spwd getpass syslog winreg _winapi
        msvcrt tkinter _tkinter turtle idlelib curses readline""",
    PowerKind.PROCESSES: """
        multiprocessing _multiprocessing concurrent.futures.ProcessPoolExecutor concurrent.futures.process""",
    PowerKind.VARIABLES: "os.environ os.environb os.getenv",
    PowerKind.DYNAMIC: """
        builtins builtins.eval builtins.exec builtins.compile builtins.__import__ builtins.breakpoint
        ctypes _ctypes importlib imp _imp _frozen_importlib _frozen_importlib_external zipimport pkgutil runpy
        code codeop pickle _pickle marshal pdb bdb pydoc doctest timeit trace profile cProfile site
        logging.config types.CodeType""",
}
# The parts of those modules that only compute.
HARMLESS_PARTS = {
    "os": "PathLike fspath fsdecode fsencode linesep pathsep sep strerror urandom cpu_count getpid",
    "os.path": """
        abspath basename commonpath commonprefix dirname isabs join normcase normpath relpath split splitdrive
        splitext splitroot sep altsep extsep curdir pardir""",
    "multiprocessing": "cpu_count dummy pool.ThreadPool",
    "pathlib": "PurePath PurePosixPath PureWindowsPath",
    "urllib": "parse",
    "http": "HTTPStatus HTTPMethod cookies",
    "sys": """
        maxsize maxunicode float_info byteorder getsizeof intern exc_info exit stdlib_module_names stdout
        stderr platform version version_info getrecursionlimit setrecursionlimit set_int_max_str_digits""",
}

_POWERS: dict[str, PowerKind | None] = {
    name: power for power, text in _GIVE_POWER.items() for name in text.split()
}
_POWERS |= {f"{module}.{name}": None for module, text in HARMLESS_PARTS.items() for name in text.split()}
_POWERS |= dict.fromkeys(("os.system", "os.popen"), PowerKind.PROGRAMS)


def power_of(dotted: str) -> PowerKind | None:
    """The power of the longest listed name that `dotted` starts with. Builtins count only if listed."""
    parts = dotted.split(".")[:3]
    shortest = 2 if parts[0] == "builtins" and len(parts) > 1 else 1
    for length in range(len(parts), shortest - 1, -1):
        if (name := ".".join(parts[:length])) in _POWERS:
            return _POWERS[name]
    return None
