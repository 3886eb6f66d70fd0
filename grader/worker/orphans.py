"""Ending a spawned worker when the grader goes away, as when its terminal is closed.

On Linux the kernel does that: see `confine.restrain`.
"""

import ctypes
import functools
import os
import struct
import sys
import threading
import time

POLL_SECONDS = 0.2
# From winnt.h. LimitFlags follows two 64-bit times in JOBOBJECT_EXTENDED_LIMIT_INFORMATION.
EXTENDED_LIMITS, LIMITS_SIZE = 9, 144 if sys.maxsize > 1 << 32 else 112
KILL_ON_JOB_CLOSE, DIE_ON_UNHANDLED_EXCEPTION = 0x2000, 0x400
SET_QUOTA_AND_TERMINATE = 0x101


def watch_parent() -> None:
    """In a worker on a POSIX system, where an orphan gets another parent."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


if sys.platform == "win32":
    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = ctypes.c_void_p

    @functools.cache
    def _job() -> ctypes.c_void_p:
        """Only this process has a handle to it, so it closes when this process ends."""
        job = ctypes.c_void_p(_kernel.CreateJobObjectW(None, None))
        flags = struct.pack("16xI", KILL_ON_JOB_CLOSE | DIE_ON_UNHANDLED_EXCEPTION)
        _kernel.SetInformationJobObject(
            job, EXTENDED_LIMITS, flags.ljust(LIMITS_SIZE, b"\0"), LIMITS_SIZE
        )
        return job

    def adopt(pid: int) -> None:
        """In the grader on Windows. A crash of that process then opens no dialog, either."""
        process = ctypes.c_void_p(_kernel.OpenProcess(SET_QUOTA_AND_TERMINATE, False, pid))
        _kernel.AssignProcessToJobObject(_job(), process)
        _kernel.CloseHandle(process)
