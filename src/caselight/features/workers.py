"""A parallel map: one image on each core at a time, in order, with little held in memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
_unfinished: set[object] = set()
"""A ticket for each item that `in_threads` has in hand, in all its calls."""


def core_count() -> int:
    if (chosen := os.environ.get("CASELIGHT_THREADS", "")).isdecimal():
        return max(1, int(chosen))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    def do(item: Item, ticket: object) -> Result:
        try:
            return work(item)
        finally:
            _unfinished.discard(ticket)

    cores = core_count()
    running: deque[Future[Result]] = deque()
    # BLAS's own threads would spin on the cores that the other images need. One that the caller
    # has limited is left alone, since a stopped generator may end after the caller has.
    blas = ThreadpoolController().select(user_api="blas")
    free = [each["filepath"] for each in blas.info() if each["num_threads"] > 1]
    with blas.select(filepath=free).limit(limits=1), ThreadPoolExecutor(cores) as pool:
        for item in items:
            _unfinished.add(ticket := object())
            running.append(pool.submit(do, item, ticket))
            if len(running) > 2 * cores:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def on_idle_cores(work: Callable[[Item], Result], parts: Sequence[Item]) -> list[Result]:
    """Does the parts of one image's work side by side, unless other images need the cores."""
    others = max(len(_unfinished) - 1, 0)
    if (cores := min(core_count() - others, len(parts))) < 2:
        return [*map(work, parts)]
    with ThreadPoolExecutor(cores) as pool:
        return [*pool.map(work, parts)]
