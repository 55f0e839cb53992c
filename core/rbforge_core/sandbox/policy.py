"""Turning a grant into the policy that a child confines itself with."""

import os
import sys
from functools import lru_cache
from pathlib import Path

from rbforge_core.base.errors import RefusedError
from rbforge_core.base.limits import Limit
from rbforge_core.base.state import state_folder, state_setting
from rbforge_core.sandbox import git_settings, system
from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.sandbox._inside.wire import PlatformFeatures, Policy, ServerSetup
from rbforge_core.sandbox.grant import Grant, placeholder

OPT_IN = "RBFORGE_UNCONTAINED"
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
# Numerical libraries would start a thread, with a large buffer, for every core.
_PACKAGE_SETTINGS = (
    ("OPENBLAS_NUM_THREADS", "1"),
    ("OMP_NUM_THREADS", "1"),
    ("POLARS_MAX_THREADS", "2"),
    ("MPLBACKEND", "Agg"),
    ("MPL_IGNORE_SYSTEM_FONTS", "1"),
)
_TRUST_SETTINGS = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE")
# Compilers and test suites need far more than one tool does.
_COMMAND_SCALE = 16


def server_setup(features: PlatformFeatures) -> ServerSetup:
    return _setup(features, system.fast_realpath(state_setting()), system.temp_folder())


@lru_cache(maxsize=8)
def _setup(features: PlatformFeatures, state: str, temp: str) -> ServerSetup:
    readable = system.readable()
    # Left out unless it would be readable, so that a change of state folder rarely needs a new server.
    secret = (state,) if beneath(state, readable) else ()
    return ServerSetup(
        temp, readable, system.package_folders(), secret, features.landlock_abi, features.kernel
    )


def bare_policy() -> Policy:
    """The policy of a tool with no grant, which is also the spare child's."""
    opted_in = os.environ.get(OPT_IN) == "1"
    environment: tuple[tuple[str, str], ...] = (("LANG", "C.UTF-8"),)
    if (zone := os.environ.get("TZ")) is not None:
        environment += (("TZ", zone),)
    return Policy(Limit.RUN_MEMORY.get(), Limit.SCRATCH.get(), opted_in, environment=environment)


def tool_policy(grant: Grant, *, web: bool, workspace: Path | None = None) -> Policy:
    policy = bare_policy()
    if not (grant.read or grant.write or grant.exec or grant.hosts or web):
        return policy
    from rbforge_core.sandbox.resolve import check_resolved

    check_resolved(grant)
    modules = system.web_modules() if web else ()
    support = [os.path.dirname(file) if file.endswith("__init__.py") else file for _, file in modules]
    trust = _trust_settings() if grant.hosts else {}
    policy = policy._replace(
        read=tuple(map(os.path.normpath, grant.read)),
        write=tuple(map(os.path.normpath, grant.write)),
        support=system.existing([*support, *trust.values()]),
        secret=(str(state_folder()),),
        modules=modules,
        environment=(*policy.environment, *trust.items()),
        hosts=bool(grant.hosts),
    )
    return _with_programs(policy, grant.exec, workspace) if grant.exec else policy


def with_packages(policy: Policy, folder: str) -> Policy:
    """The only part of the state folder that a tool can ever read."""
    if not folder:
        return policy
    variables = (*_PACKAGE_SETTINGS, ("PYTHONPATH", folder))
    return policy._replace(
        packages=(folder,),
        support=(*policy.support, *system.package_support()),
        environment=(*policy.environment, *variables),
    )


def with_placeholders(policy: Policy, secrets: tuple[str, ...]) -> Policy:
    variables = ((name, placeholder(name)) for name in secrets)
    return policy._replace(environment=(*variables, *policy.environment))


def command_policy(workspace: Path, *, allow_net: bool, uncontained: bool) -> Policy:
    from rbforge_core.sandbox.resolve import protected_from_any_grant

    root = os.path.realpath(workspace)
    if not uncontained and (reason := protected_from_any_grant(root)):
        raise RefusedError(f"commands cannot run in the workspace {root}: it {reason}")
    if not os.path.isdir(root):
        raise RefusedError(f"the workspace {root} is not a folder")
    bare, trust = bare_policy(), _trust_settings() if allow_net else {}
    posix = sys.platform != "win32"
    runnable = system.existing(
        [*system.program_folders(), *system.toolchains(), *system.installations(os.get_exec_path())]
    )
    settings = (*system.program_settings(network=allow_net), *system.ACCOUNTS) if posix else ()
    venvs = [os.path.join(root, name, "bin") for name in (".venv", "venv")]
    search = [folder for folder in os.get_exec_path() if uncontained or beneath(folder, runnable)]
    path = _search_path(*filter(os.path.isdir, venvs), os.path.dirname(sys.executable), *search)
    return bare._replace(
        memory=bare.memory * _COMMAND_SCALE,
        file_size=bare.file_size * _COMMAND_SCALE,
        write=(root,),
        support=system.existing([*settings, *system.own_code(), *trust.values()]),
        runnable=runnable,
        secret=(str(state_folder()),),
        environment=(*bare.environment, *trust.items(), ("PATH", path), ("TERM", "dumb")),
        git_config=git_settings.DEFAULTS,
        command=True,
        network=allow_net,
        uncontained=uncontained,
    )


def _with_programs(policy: Policy, granted: tuple[str, ...], workspace: Path | None) -> Policy:
    if sys.platform == "win32":
        return policy._replace(programs=granted, environment=(*policy.environment, ("PATH", _search_path())))
    from rbforge_core.sandbox import programs, python_programs

    folders, toolchains = system.program_folders(), system.toolchains()
    installed = (*folders, *toolchains, *system.installations(os.get_exec_path()))
    pythons = python_programs.find(granted, workspace)
    starters = (*granted, *(path for path in pythons.interpreters if beneath(path, installed)))
    needed = [path for program in starters for path in programs.required_programs(program, installed)]
    runnable = system.existing([*needed, *starters[len(granted) :]])
    used = [root for root in toolchains if any(_shares_prefix(root, path) for path in granted + runnable)]
    packages = system.installations(map(os.path.dirname, granted + runnable))
    first = [os.path.dirname(pythons.python), *_linking_folders(policy, granted)]
    path = _search_path(*first, *map(os.path.dirname, granted), *os.get_exec_path())
    settings, own_git = system.program_settings(), git_settings.own_settings(policy.read + policy.write)
    return policy._replace(
        programs=granted,
        runnable=runnable,
        support=system.existing([*policy.support, *folders, *used, *packages, *pythons.readable, *settings]),
        environment=(*policy.environment, *pythons.variables, ("PATH", path)),
        git_config=git_settings.DEFAULTS + own_git,
        reads_git_settings=bool(own_git),
        python=pythons.python,
    )


def _linking_folders(policy: Policy, granted: tuple[str, ...]) -> list[str]:
    """Readable folders on PATH that link to a granted program. Python uses a venv only if started from it."""
    return [
        folder
        for folder in os.get_exec_path()
        if beneath(folder, policy.read + policy.write)
        and any(os.path.realpath(os.path.join(folder, os.path.basename(path))) == path for path in granted)
    ]


def _shares_prefix(root: str, program: str) -> bool:
    """Whether `root` holds a program, or is a folder such as `lib` beside the program's `bin`."""
    return beneath(program, [root]) or os.path.dirname(root) == os.path.dirname(os.path.dirname(program))


def _search_path(*folders: str) -> str:
    rest = os.get_exec_path() if sys.platform == "win32" else _SYSTEM_PATH
    return os.pathsep.join(dict.fromkeys(filter(os.path.isabs, (*folders, *rest))))


def _trust_settings() -> dict[str, str]:
    found = {name: os.path.realpath(value) for name in _TRUST_SETTINGS if (value := os.environ.get(name))}
    # requests ignores SSL_CERT_FILE, which is the one that users are told to set.
    return ({"REQUESTS_CA_BUNDLE": found["SSL_CERT_FILE"]} if "SSL_CERT_FILE" in found else {}) | found
