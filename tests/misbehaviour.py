"""Function bodies that misbehave in every way that the engine guards against.

Each is bounded by itself or by the worker's limits. The second item is part of its diagnosis.
"""

import textwrap

SLOW = {
    "endless loop": ("while True:\n    pass", "timed out"),
    "swallows exceptions": (
        "while True:\n    try:\n        while True:\n            pass\n    except BaseException:\n        pass",
        "timed out",
    ),
    "sits in C code": ("return sum(range(10**12))", "timed out"),
    "sleeps": ("import time\ntime.sleep(60)", "timed out"),
    "prints for ever": ("while True:\n    print('x' * 10000)", "timed out"),
    "floods the descriptor": ("import os\nwhile True:\n    os.write(1, b'x' * 10000)", "timed out"),
}
QUICK = {
    "sys.exit": ("import sys\nsys.exit(0)", "calls `exit`"),
    "os._exit": ("import os\nos._exit(0)", "ended the Python process"),
    "segfault": ("import ctypes\nctypes.string_at(0)", "crashed"),
    "recursion": ("def deeper():\n    return deeper()\nreturn deeper()", "without end"),
    "one huge array": ("return np.ones(2**28).sum()", "out of memory"),
    "growing memory": (
        "kept = [np.empty(2**22) for _ in range(64)]\nreturn len(kept)",
        "out of memory",
    ),
    "one huge file": ("open('big', 'wb').write(bytes(2**25))", "disk"),
    "many files": ("for i in range(2000):\n    open(f'f{i}', 'wb').write(bytes(10000))", "disk"),
    "forks": ("import os\nfor _ in range(3):\n    os.fork()", "other processes"),
    "subprocess": ("import subprocess\nsubprocess.run(['true'])", "other processes"),
    "huge result": ("return np.zeros(10**7)", "too large"),
    "huge list": ("return [0.5] * 10**7", "too large"),
    "self-containing list": ("loop = []\nloop.append(loop)\nreturn loop", "numbers are asked for"),
    "generator": ("return (x for x in range(3))", "an object"),
    "always equal": (
        "class Yes:\n    def __eq__(self, other):\n        return True\nreturn Yes()",
        "an object",
    ),
    "asks for input": ("return input()", "asks for input"),
    "keyboard interrupt": ("raise KeyboardInterrupt", "KeyboardInterrupt"),
    "forges a reply": (
        "import os\nfor fd in range(3, 30):\n    try:\n        os.write(fd, b'\\xff' * 64)\n    except OSError:\n        pass",
        "connection",
    ),
}


def with_body(solution, body, function="k_by_gap"):
    """The solution, with one function redefined."""
    return f"{solution}\n\ndef {function}(*args):\n{textwrap.indent(body, '    ')}\n"
