"""The system calls that a worker may make, as a seccomp filter. All others fail with EACCES.

Nothing here starts a process or thread, sends a signal, opens a socket, makes a link, or changes
a file's owner, mode, times or attributes.
"""

import errno
import os
import struct

# The audit code of each architecture, and its column in the table.
ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
# fmt: off
ALLOWED: dict[str, tuple[int, int | None]] = {
    "read": (0, 63), "write": (1, 64), "readv": (19, 65), "writev": (20, 66),
    "pread64": (17, 67), "pwrite64": (18, 68), "lseek": (8, 62), "close": (3, 57),
    "dup": (32, 23), "dup2": (33, None), "dup3": (292, 24), "ftruncate": (77, 46),
    "fstat": (5, 80), "newfstatat": (262, 79), "stat": (4, None), "lstat": (6, None),
    "access": (21, None), "faccessat": (269, 48), "readlink": (89, None), "readlinkat": (267, 78),
    "getcwd": (79, 17), "getdents64": (217, 61), "unlink": (87, None), "unlinkat": (263, 35),
    "mmap": (9, 222), "munmap": (11, 215), "mremap": (25, 216), "mprotect": (10, 226),
    "brk": (12, 214), "futex": (202, 98), "getrandom": (318, 278), "uname": (63, 160),
    "rt_sigaction": (13, 134), "rt_sigprocmask": (14, 135), "rt_sigreturn": (15, 139),
    "clock_gettime": (228, 113), "clock_getres": (229, 114), "gettimeofday": (96, 169),
    "clock_nanosleep": (230, 115), "nanosleep": (35, 101), "pselect6": (270, 72),
    "getrusage": (98, 165), "times": (100, 153), "restart_syscall": (219, 128),
    "getpid": (39, 172), "gettid": (186, 178), "getppid": (110, 173), "getuid": (102, 174),
    "geteuid": (107, 175), "getgid": (104, 176), "getegid": (108, 177),
    "sched_getaffinity": (204, 123), "exit": (60, 93), "exit_group": (231, 94),
    "mkdir": (83, None), "mkdirat": (258, 34), "rmdir": (84, None), "chdir": (80, 49),
    "rename": (82, None), "renameat": (264, 38), "fsync": (74, 82), "statx": (332, 291),
    "sched_yield": (24, 124), "getcpu": (309, 168), "sysinfo": (99, 179),
}
# fmt: on
# musl calls `open` where glibc calls `openat`.
FCNTL, OPEN, OPENAT = (72, 25), (2, None), (257, 56)
F_SETFL = 4

LOAD, AND, IF_EQUAL, IF_ABOVE, RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
NUMBER, ARCHITECTURE, SECOND_ARGUMENT, THIRD_ARGUMENT = 0, 4, 24, 32
ALLOW, DENY = (RETURN, 0, 0, 0x7FFF0000), (RETURN, 0, 0, 0x50000 | errno.EACCES)


def program(machine: str) -> bytes:
    """Instructions are (operation, jump if true, jump if false, constant)."""
    audit_code, column = ARCHITECTURES[machine]
    steps = [(LOAD, 0, 0, ARCHITECTURE), (IF_EQUAL, 1, 0, audit_code), DENY, (LOAD, 0, 0, NUMBER)]
    numbers = [number for row in ALLOWED.values() if (number := row[column]) is not None]
    for at, number in enumerate(numbers, 1):
        steps.append((IF_EQUAL, len(numbers) - at, int(at == len(numbers)), number))
    steps.append(ALLOW)
    # The later fcntl commands take locks and leases, and aim SIGIO at other processes.
    steps += [(IF_EQUAL, 0, 4, FCNTL[column]), (LOAD, 0, 0, SECOND_ARGUMENT)]
    steps += [(IF_ABOVE, 0, 1, F_SETFL), DENY, ALLOW]
    # Before Linux 6.2, Landlock lets a read-only open with O_TRUNC empty a readable file.
    for call, flags in ((OPENAT[column], THIRD_ARGUMENT), (OPEN[column], SECOND_ARGUMENT)):
        if call is not None:
            steps += [(IF_EQUAL, 0, 6, call), (LOAD, 0, 0, flags)]
            steps += [(AND, 0, 0, os.O_TRUNC | 3), (IF_EQUAL, 1, 0, os.O_TRUNC)]
            steps += [(IF_EQUAL, 0, 1, os.O_TRUNC | 3), DENY, ALLOW]
    steps.append(DENY)
    return b"".join(struct.pack("HBBI", *step) for step in steps)
