"""How many threads linear algebra takes, where other work may run beside it."""

from contextlib import AbstractContextManager
from importlib import import_module


def one_blas_thread() -> AbstractContextManager[object]:
    """BLAS's threads spin while they wait for each other, so one busy core stalls them all."""
    from threadpoolctl import threadpool_limits

    import_module("scipy.linalg")  # it has a BLAS of its own, and only a loaded one is limited
    limits: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limits
