import os
import sys

if __name__ == "__main__":
    # `python -m` puts the current folder first, and a student's `numpy.py` may lie there.
    if not sys.flags.safe_path and not __file__.startswith(f"{sys.path[0]}{os.sep}grader{os.sep}"):
        del sys.path[0]

    from grader.cli import main

    main()
