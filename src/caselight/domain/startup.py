"""Starting and ending quickly, for a process that is caselight's own."""

import atexit
import gc
import threading

_STARTING_SECONDS = 3


def spare_garbage_collection() -> None:
    """Leaves out the collections while modules load and at exit, which find next to nothing.

    Modules load on first use, so only the clock can tell when the start is over.
    """
    gc.disable()
    timer = threading.Timer(_STARTING_SECONDS, gc.enable)
    timer.daemon = True
    timer.start()
    atexit.register(gc.freeze)
