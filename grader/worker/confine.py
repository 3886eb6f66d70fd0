"""Confinement on Linux: Landlock for files, seccomp for system calls, rlimits for sizes."""

import contextlib
import ctypes
import functools
import importlib.util
import os
import signal
import struct
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from grader.core.errors import UserError
from grader.worker import orphans, seccomp
from grader.worker.config import WorkerConfig

MAX_FILE_BYTES = 8 << 20
MAX_OPEN_FILES = 32
REMEDIES = {
    "win32": "WSL2 can: run `wsl --install` as an administrator, then install the grader in that Linux, and keep its Python out of /mnt/c.",
    "darwin": "A Linux virtual machine can.",
    "linux": "That takes 64-bit Linux 5.13 or later with Landlock, on a local disk. On Windows, use WSL2 and run `wsl --update`.",
}

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
WRITE_FILE, READ_FILE, READ_DIR = 1 << 1, 1 << 2, 1 << 3
REMOVE_DIR, REMOVE_FILE, MAKE_DIR, MAKE_FILE = 1 << 4, 1 << 5, 1 << 7, 1 << 8
READ = READ_FILE | READ_DIR
EVERY_RIGHT = (1 << 13) - 1
PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 1, 22, 38
# What libraries look up about the machine. None of it is about a person.
SYSTEM = (
    "/etc/ld.so.cache",
    "/usr/lib64",
    "/usr/share/fonts",
    "/proc/cpuinfo",
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup/cpu.max",
    "/sys/fs/cgroup/cpu/cpu.cfs_quota_us",
    "/sys/fs/cgroup/cpu/cpu.cfs_period_us",
    "/dev/urandom",
)


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _invoke(name: str, *args: int | bytes | None) -> int:
    typed = [ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args]
    if (result := int(getattr(_libc(), name)(*typed))) < 0:
        raise OSError(ctypes.get_errno(), f"{name}({args[0]!r}) failed")
    return result


def available() -> bool:
    return obstacle() is None


def require() -> None:
    """Before somebody else's code is run beside the solutions."""
    if reason := obstacle():
        remedy = REMEDIES.get(sys.platform, REMEDIES["linux"])
        raise UserError(
            f"This system cannot confine student code: {reason}. {remedy} To go on without, and let student code reach your files and network: --unconfined."
        )


def obstacle() -> str | None:
    """Why this system cannot confine. EIGENGRADE_CONFINEMENT=unavailable pretends that it cannot."""
    if sys.platform != "linux" or os.uname().machine not in seccomp.ARCHITECTURES:
        return "it is not Linux on x86-64 or ARM64"
    try:
        _invoke("syscall", CREATE_RULESET, None, 0, 1)
    except OSError:
        return "its kernel has no Landlock"
    if sys.maxsize < 1 << 32:
        return "this Python is a 32-bit one"
    if os.environ.get("EIGENGRADE_CONFINEMENT") == "unavailable":
        return "EIGENGRADE_CONFINEMENT says so"
    if folder := _ignoring_rules():
        return f"Landlock does not work in {folder}, which may be on a shared or network drive"
    return None


@functools.cache
def _ignoring_rules() -> str | None:
    """A folder that workers need, and that Landlock refuses although a rule allows it.

    Landlock binds only the thread that asks for it, so a spare thread can find out.
    """
    numpy = importlib.util.find_spec("numpy")
    folders = [str(Path(os.__file__).parent), tempfile.gettempdir()]
    folders += numpy and numpy.submodule_search_locations or []

    def attempt() -> None:
        with contextlib.suppress(OSError):
            ruleset = _ruleset({Path(folder): READ for folder in folders})
            try:
                _restrict_files(ruleset)
            finally:
                os.close(ruleset)
            while folders:
                os.scandir(folders[-1]).close()
                folders.pop()

    thread = threading.Thread(target=attempt)
    thread.start()
    thread.join()
    return folders[-1] if folders else None


def _ruleset(rights: dict[Path, int]) -> int:
    ruleset = _invoke("syscall", CREATE_RULESET, struct.pack("Q", EVERY_RIGHT), 8, 0)
    for path, allowed in rights.items():
        descriptor = os.open(path, os.O_PATH)
        _invoke("syscall", ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, descriptor), 0)
        os.close(descriptor)
    return ruleset


def _restrict_files(ruleset: int) -> None:
    _invoke("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _invoke("syscall", RESTRICT_SELF, ruleset, 0)


class Confinement:
    """Built by the server for a scratch folder, and entered by each worker that it forks there."""

    def __init__(self, config: WorkerConfig, readable: list[Path], scratch: Path):
        self._limits = limits(config)
        rights = {path: READ if path.is_dir() else READ_FILE for path in readable}
        rights[Path(os.devnull)] = READ_FILE | WRITE_FILE
        rights[scratch] = READ | WRITE_FILE | MAKE_FILE | REMOVE_FILE | MAKE_DIR | REMOVE_DIR
        self._ruleset = _ruleset(rights)
        _filter()

    def enter(self, keep: int) -> None:
        """Give up everything but the descriptor `keep`, for good."""
        _restrict_files(self._ruleset)
        os.closerange(3, keep)
        os.closerange(keep + 1, 1 << 16)
        _set(self._limits)
        _restrict_calls()


def restrain(config: WorkerConfig) -> None:
    """What a spawned worker can still do where Landlock is missing."""
    if config.user is not None:
        import pwd

        account = pwd.getpwnam(config.user)
        for folder, _, _ in os.walk("."):
            os.chown(folder, account.pw_uid, account.pw_gid)
        os.setgroups([])
        os.setgid(account.pw_gid)
        os.setuid(account.pw_uid)
    if sys.platform == "linux":
        _set(limits(config))
        _invoke("prctl", PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    elif sys.platform != "win32":
        orphans.watch_parent()
    if config.user is not None:
        with contextlib.suppress(OSError, KeyError):
            _invoke("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
            _restrict_calls()


def limits(config: WorkerConfig) -> dict[int, int]:
    import resource

    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    wanted = {
        resource.RLIMIT_AS: in_use + (config.megabytes << 20),
        resource.RLIMIT_FSIZE: MAX_FILE_BYTES,
        resource.RLIMIT_NOFILE: MAX_OPEN_FILES,
        resource.RLIMIT_NPROC: 0,
        resource.RLIMIT_CORE: 0,
    }
    ceilings = {kind: resource.getrlimit(kind)[1] for kind in wanted}
    return {k: v if ceilings[k] < 0 else min(v, ceilings[k]) for k, v in wanted.items()}


def _set(limits: dict[int, int]) -> None:
    import resource

    for kind, value in limits.items():
        resource.setrlimit(kind, (value, value))


@functools.cache
def _filter() -> "ctypes.Array[ctypes.c_char]":
    code = seccomp.program(os.uname().machine)
    return ctypes.create_string_buffer(code, len(code))


def _restrict_calls() -> None:
    _invoke("prctl", PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    header = struct.pack("HP", len(_filter()) // 8, ctypes.addressof(_filter()))
    _invoke("prctl", PR_SET_SECCOMP, 2, header, 0, 0)


def readable(config: WorkerConfig, packages: list[str]) -> list[Path]:
    """The standard library, these packages and the shared libraries that those load."""
    library = Path(os.__file__).parent
    roots = [library, Path(sysconfig.get_config_var("DESTSHARED") or library), *map(Path, SYSTEM)]
    roots += map(Path, filter(None, (sysconfig.get_config_var("TZPATH") or "").split(os.pathsep)))
    own = [path for path in map(Path, packages) if path.is_absolute()]
    for site in {path.parent for path in own}:
        roots += site.glob("*.libs")
    if (shared := Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "-")).exists():
        roots.append(shared)
    else:
        roots += [*Path("/usr/lib").glob("lib*.so*"), *Path("/lib").glob("lib*.so*")]
    roots += Path(sys.base_prefix, "lib").glob("lib*.so*")
    secrets = {Path(path).resolve() for path in config.secrets}
    # The standard library may hold every installed package.
    site = library.resolve() / "site-packages"
    return [*_allowed(roots, secrets | {site}), *_allowed(own, secrets)]


def _allowed(roots: list[Path], secrets: set[Path]) -> Iterator[Path]:
    for root in {path.resolve() for path in roots if os.access(path, os.R_OK)}:
        yield from _without(root, secrets)


def _without(path: Path, secrets: set[Path]) -> Iterator[Path]:
    """Landlock only allows, so a folder that holds a secret is allowed entry by entry."""
    if path in secrets or path.is_symlink():
        return
    inside = {secret for secret in secrets if secret.is_relative_to(path) and secret.exists()}
    if not inside:
        yield path
        return
    for entry in path.iterdir():
        yield from _without(entry, inside)
