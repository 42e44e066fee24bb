"""The `tunefork` command, as the package carries it."""

import os
import signal
import sys

from ._install import home


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    command = home() / "bin" / "tunefork"
    os.execv(command, [str(command), *sys.argv[1:]])


if __name__ == "__main__":
    main()
