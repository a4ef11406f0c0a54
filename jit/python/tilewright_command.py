"""The `tilewright` command of a wheel. It imports nothing of the package, so it starts at once."""

import os
import signal
import sys


def main() -> None:
    """Becomes the program that the package carries."""
    # Python ignores these, and a program that it starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "tilewright", "bin", "tilewright")
    os.execv(program, ["tilewright", *sys.argv[1:]])
