"""Kills each job at 40 random moments, and checks the library: python -m benchmarks.faults"""

import sys

from tests.clinic.faults import main

if __name__ == "__main__":
    sys.exit(main(40))
