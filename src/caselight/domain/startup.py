"""What a process does as it starts, so as to start quickly and safely."""

import atexit
import gc
import threading
from importlib import import_module

_STARTING_SECONDS = 3


def spare_memory_work() -> None:
    """Leaves out the upkeep of memory that gains nothing, in a process that is caselight's own.

    Collections find next to nothing while modules load, and at exit. Modules load on first use, so
    only the clock can tell when the start is over.
    """
    gc.disable()
    timer = threading.Timer(_STARTING_SECONDS, gc.enable)
    timer.daemon = True
    timer.start()
    atexit.register(gc.freeze)
    # Once glibc has freed a block this large, it keeps smaller ones to use again. Otherwise it
    # asks the system anew for each picture's arrays (see M_MMAP_THRESHOLD in `man mallopt`).
    bytes(30 * 2**20)


def import_before_threads() -> None:
    """pydicom's modules import each other, which fails if two threads begin at different ones."""
    import_module("pydicom")
