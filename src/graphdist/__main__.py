"""Run the command as `python -m graphdist`."""

import sys

from graphdist.cli import main

if __name__ == "__main__":
    sys.exit(main())
