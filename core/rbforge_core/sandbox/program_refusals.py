"""What started programs were refused. They raise no audit events, so it is inferred from their messages."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from rbforge_core.sandbox import git_settings, hidden, system
from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.sandbox.grant import Grant, find_program, real_path
from rbforge_core.sandbox.records import Effect
from rbforge_core.sandbox.refusals import INFERRED, NO_LINKS

# Go and Node write it in lower case, as do servers for refusals of their own.
_WORDS = r"Permission denied|Operation not permitted|permission denied(?=$|, \w+ ')"
_COMPLAINT = rf"(?m)^(.{{1,1000}}?)(?:[:\]] (?:{_WORDS})(.{{0,1000}}))$"
# Rust programs put the cause on a line of its own.
_CAUSE = r"\n\s{0,10}(?:Cause|Caused by):\s{1,10}(?=Permission denied)"
_QUOTED = r"['‘\"`]([^'’\"`]+)['’\"`]"
_STARTER = r"\S*(?:sh|env|xargs|make(?:\[\d+\])?): "
_WRITING = r"(?i)creat|writ|remov|touch|mov|chang|mkdir|tee|lock|output|initiali"
_SCANNED = 32_000
_RUSTUP = (
    "rustup keeps its compilers in your home folder, which a program cannot read; start the file that "
    "`rustup which rustc` names, with exec on it and on cc, and read on its toolchain's folder"
)
# What no grant gives, by the words in which programs report it.
_NEVER_OFFERED = {
    r"(?i)(?:symlink|symbolic link).{0,1000}Operation not permitted": NO_LINKS,
    r"\[Errno 1\] Operation not permitted: '.{1,1000}' -> '": NO_LINKS,
    r"SemLock\(|sem_open|shm_open": (
        "a started program cannot use multiprocessing, whose semaphores lie in /dev/shm; "
        "run it with one job, or start the pool in the tool's own code"
    ),
    r"_socket\.socket\.__init__|urlopen error \[Errno 1\]": (
        'a program reaches the network only through a grant such as grants={"hosts": ["example.com"]}'
    ),
}


def complains_of_refusal(text: str) -> bool:
    return re.search(_COMPLAINT, text[-_SCANNED:]) is not None


def advice(text: str) -> str:
    """Why a program was refused something that has no path to name; else empty."""
    said = text[-_SCANNED:]
    if "rustup could not choose" in said:
        return _RUSTUP
    found = (why for words, why in _NEVER_OFFERED.items() if re.search(words, said))
    return next(found, "") if complains_of_refusal(said) else ""


def inferred(text: str, grant: Grant, start: Path) -> Iterator[Effect]:
    """The grant items that `text` complains of. Relative names start from `start`."""
    for key, target in (*_repositories(text, grant, start), *_named(text, grant, start)):
        if not grant.covers(key, target, start):
            yield Effect(key, target, False, INFERRED)


def _repositories(text: str, grant: Grant, start: Path) -> Iterator[tuple[str, str]]:
    """Git reports a repository that it cannot read as "not a git repository"."""
    if "not a git repository" not in text:
        return
    folders = git_settings.repository_folders(map(os.path.normpath, (*grant.read, *grant.write)))
    unread = [folder for folder in folders if not grant.covers("read", folder, start)]
    for folder in unread or git_settings.repository_folders([real_path(".", start)]):
        if not grant.covers("read", os.path.join(folder, ".git"), start):
            yield "read", folder


def _named(text: str, grant: Grant, start: Path) -> Iterator[tuple[str, str]]:
    for match in re.finditer(_COMPLAINT, re.sub(_CAUSE, ": ", text[-_SCANNED:])):
        quoted = re.findall(_QUOTED, match[0])
        name = quoted[-1] if quoted else match[1].rpartition(": ")[2].rpartition(" ")[2]
        if not name or "\0" in name or advice(match[0]):
            continue
        words, path = match[1].replace(name, ""), real_path(name, start)
        if words.endswith(("[Errno 13", "[Errno 1")):
            if quoted:
                yield _refused_to_python(name, grant, start)
        elif re.search(_WRITING, words):
            yield "write", path
        elif _was_started(name, match[1], start):
            yield "exec", name
        elif os.path.exists(path):
            yield "read", path


def _was_started(name: str, complaint: str, start: Path) -> bool:
    words = complaint.replace(name, "")
    says_so = "exec" in words or (re.match(_STARTER, complaint) and "open" not in words)
    return bool(says_so and find_program(name, start))


def _refused_to_python(name: str, grant: Grant, start: Path) -> tuple[str, str]:
    """Python names the path and not the operation, so go by what the program could already do there."""
    path = real_path(name, start)
    program = find_program(name, start)
    if program and (not os.path.exists(path) or beneath(program, system.program_folders())):
        return "exec", name
    is_readable = grant.covers("read", path, start) and not hidden.hidden_names().hides(path)
    return "write" if is_readable or not os.path.exists(path) else "read", path
