"""A parallel map: one image on each core at a time, in order, with little held in memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    if (chosen := os.environ.get("CASELIGHT_THREADS", "")).isdecimal():
        return max(1, int(chosen))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    cores = core_count()
    running: deque[Future[Result]] = deque()
    # BLAS's own threads would spin on the cores that the other images need. One that the caller
    # has limited is left alone, since a stopped generator may end after the caller has.
    blas = ThreadpoolController().select(user_api="blas")
    free = [each["filepath"] for each in blas.info() if each["num_threads"] > 1]
    with blas.select(filepath=free).limit(limits=1), ThreadPoolExecutor(cores) as pool:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * cores:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
