"""The system calls that a child may make: an allow-list that grows with its policy."""

import errno
import os

from .bpf import ALLOW, ASK_HOST, DENY, fail, when
from .landlock import SCOPE_ABI, TRUNCATE_ABI
from .paths import beneath
from .wire import Policy

_ALWAYS = """
read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range dup dup2 dup3
pipe pipe2 sendfile copy_file_range fsync fdatasync ftruncate flock fadvise64 getdents64 getcwd chdir fchdir
stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat umask mmap
munmap mremap mprotect madvise msync brk futex rseq set_robust_list set_tid_address membarrier rt_sigaction
rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack pause restart_syscall
alarm getitimer setitimer nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times poll
ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd2 getpid
getppid gettid getuid geteuid getgid getegid getresuid getresgid getgroups getpgrp getrlimit getrusage
getrandom getcpu uname sysinfo sched_yield sched_getaffinity exit exit_group recvfrom recvmsg shutdown
getsockname getpeername getsockopt
"""
# Landlock decides where these apply, so without it they are denied.
_FILES = "mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2"
_PROGRAMS = """
fork vfork execve execveat wait4 waitid arch_prctl getpgid getsid getpriority sched_getparam
sched_getscheduler sched_get_priority_min sched_get_priority_max timer_create timer_settime timer_gettime
timer_delete timerfd_create timerfd_settime timerfd_gettime signalfd4 splice tee capget mincore link linkat
setrlimit setuid setgid setreuid setregid setresuid setresgid
"""
_COMMANDS = "symlink symlinkat memfd_create fallocate"
_NETWORK = "connect bind listen accept accept4 setsockopt sendto sendmsg sendmmsg recvmmsg"
# Landlock does not cover these, so the host checks each one.
_METADATA = "chmod fchmod fchmodat utimensat chown fchown lchown fchownat"
_SIGNALS = "kill tkill tgkill"
# Callers fall back from these on ENOSYS. The arguments of clone3 and openat2 cannot be inspected.
_ABSENT = "clone3 openat2 fchmodat2 pidfd_open io_uring_setup"
_UNSUPPORTED = """
getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr fsetxattr
removexattr lremovexattr fremovexattr fallocate
"""

# TCGETS, TCGETS2, TIOCGPGRP, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX, FIOCLEX. No TIOCSTI.
_IOCTLS = (0x5401, 0x802C542A, 0x540F, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)
# Duplicating, flags and locks. No F_SETOWN or F_SETLEASE, which lead to signals.
_FCNTLS = (0, 1, 2, 3, 4, 5, 6, 7, 36, 37, 38, 1030, 1032)
# A thread's name, reading its capability bounds, no new privileges, and naming a mapping.
_PRCTLS = (15, 16, 23, 38, 39, 0x53564D41)
_AF_UNIX, _AF_INET, _AF_INET6 = 1, 2, 10
_STREAM, _DATAGRAM, _SEQPACKET, _TYPE_MASK = 1, 2, 5, 0xF
_SOL_SOCKET, _TCP, _UDP = 1, 6, 17
_MSG_FASTOPEN = 0x20000000
_CLONE_THREAD, _CLONE_PARENT, _CLONE_NAMESPACES = 0x10000, 0x8000, 0x7E020000
_MAP_SHARED_ANONYMOUS, _MAP_GROWSDOWN = 0x21, 0x100
_SET_ID = 0o6000


def rules(policy: Policy, abi: int, *, supervised: bool) -> dict[str, bytes]:
    """The rule for each call. `supervised` says whether the host can be asked."""
    table = (
        _each(_ALWAYS, ALLOW) | _each(_ABSENT, fail(errno.ENOSYS)) | _each(_UNSUPPORTED, fail(errno.ENOTSUP))
    )
    table |= _sockets(policy, supervised)
    table["ioctl"] = when(1, _IOCTLS, ALLOW, fail(errno.ENOTTY))
    table["fcntl"] = when(1, _FCNTLS, ALLOW, DENY)
    table["prlimit64"] = when(0, [0], ALLOW, DENY)
    if abi:
        table |= _each(_FILES, ALLOW) | {"open": _opening(1), "openat": _opening(2)}
    if supervised:
        table |= _each(_METADATA, ASK_HOST)
    if policy.forks:
        table |= _programs(policy, abi, supervised)
    else:
        # A thread shares its process's confinement and limits.
        table["clone"] = when(0, [_CLONE_THREAD], ALLOW, DENY, _CLONE_THREAD | _CLONE_NAMESPACES)
    if abi and supervised:
        table |= _around_hidden_files(policy)
    return table


def _around_hidden_files(policy: Policy) -> dict[str, bytes]:
    """The host filters listings, writes where Landlock cannot allow it, and notes what programs try."""
    table = {"getdents64": ASK_HOST} if policy.hidden else {}
    hides_in_write = any(beneath(path, policy.write) for path in policy.hidden)
    writes_beside = hides_in_write or bool(policy.read_only)
    if hides_in_write or (policy.hidden and policy.forks):
        table |= {"open": _opening(1, ASK_HOST), "openat": _opening(2, ASK_HOST)}
    elif writes_beside:
        # Landlock alone can allow the reading of all that may be written.
        for name, flags in (("open", 1), ("openat", 2)):
            table[name] = when(flags, [0], _opening(flags), _opening(flags, ASK_HOST), os.O_CREAT | 3)
    if writes_beside:
        table |= _each(_FILES, ASK_HOST)
    if writes_beside and policy.forks:
        table |= _each("link linkat", ASK_HOST) | {"creat": when(1, [0], ASK_HOST, DENY, _SET_ID)}
    return table


def _each(names: str, rule: bytes) -> dict[str, bytes]:
    return dict.fromkeys(names.split(), rule)


def _opening(flags: int, action: bytes = ALLOW) -> bytes:
    """No set-id files, and no O_TRUNC without write access, which Landlock misses before ABI 3."""
    mode = when(flags, [0], action, when(flags + 1, [0], action, DENY, _SET_ID), os.O_CREAT | 0o20000000)
    return when(flags, [os.O_TRUNC, os.O_TRUNC | 3], DENY, mode, os.O_TRUNC | 3)


def _sockets(policy: Policy, supervised: bool) -> dict[str, bytes]:
    # A connected pair leads nowhere else. A datagram pair could be aimed at any socket on the machine.
    table = {"socketpair": when(0, [_AF_UNIX], when(1, [_STREAM, _SEQPACKET], ALLOW, DENY, _TYPE_MASK), DENY)}
    if policy.network:
        kinds = when(1, [_STREAM, _DATAGRAM], when(2, [0, _TCP, _UDP], ALLOW, DENY), DENY, _TYPE_MASK)
        return table | _each(_NETWORK, ALLOW) | {"socket": when(0, [_AF_INET, _AF_INET6], kinds, DENY)}
    if policy.hosts and policy.programs and supervised:
        # The host makes the socket, connected to its gateway, and only pretends to connect it.
        stream = when(1, [_STREAM], when(2, [0, _TCP], ASK_HOST, DENY), DENY, _TYPE_MASK)
        table |= {"socket": when(0, [_AF_INET, _AF_INET6], stream, DENY), "connect": ASK_HOST}
    # A socket from the host must stay aimed where it is: no connect, fast open or source routing.
    table["sendto"] = when(3, [0], ALLOW, DENY, _MSG_FASTOPEN)
    table["sendmsg"] = when(2, [0], ALLOW, DENY, _MSG_FASTOPEN)
    # TCP_NODELAY, the keep-alive settings and TCP_USER_TIMEOUT; SO_KEEPALIVE and the two timeouts.
    general = when(1, [_SOL_SOCKET], when(2, [9, 20, 21], ALLOW, DENY), DENY)
    table["setsockopt"] = when(1, [_TCP], when(2, [1, 4, 5, 6, 18], ALLOW, DENY), general)
    return table


def _programs(policy: Policy, abi: int, supervised: bool) -> dict[str, bytes]:
    table = _each(_PROGRAMS, ALLOW)
    table["clone"] = when(0, [0], ALLOW, DENY, _CLONE_NAMESPACES | _CLONE_PARENT)
    table["prctl"] = when(0, _PRCTLS, ALLOW, DENY)
    table |= _each(_SIGNALS, ALLOW if abi >= SCOPE_ABI else ASK_HOST if supervised else DENY)
    table["creat"] = when(1, [0], ALLOW, DENY, _SET_ID)
    if not policy.command:
        # The memory limit is RLIMIT_DATA here, which counts neither of these.
        shared = when(3, [_MAP_SHARED_ANONYMOUS], DENY, ALLOW, _MAP_SHARED_ANONYMOUS)
        return table | {"mmap": when(3, [0], shared, DENY, _MAP_GROWSDOWN)}
    table |= _each(_COMMANDS, ALLOW)
    table |= {"mknod": when(1, [0], ALLOW, DENY, _SET_ID), "mknodat": when(2, [0], ALLOW, DENY, _SET_ID)}
    if abi >= TRUNCATE_ABI:
        table["truncate"] = ALLOW
    if supervised:
        # Once the host stops answering, no process can leave its group, so killing each group ends all.
        table |= _each("setsid setpgid", ASK_HOST)
    return table
