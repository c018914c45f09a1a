"""The `kiln` command, and `python -m kiln`."""

import os
import signal
import sys

from ._libkiln import PREFIX


def main() -> None:
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # by Python, which the program would inherit
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(PREFIX / "bin/kiln", ["kiln", *sys.argv[1:]])


if __name__ == "__main__":
    main()
