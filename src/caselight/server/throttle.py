"""Slows down password guessing."""

import math
import threading
from collections.abc import Callable

from caselight.domain.errors import CaselightError

_FIRST_WAIT_SECONDS = 30
_LONGEST_WAIT_SECONDS = 15 * 60
_FORGET_SECONDS = 60 * 60


class TooManyAttemptsError(CaselightError):
    """Too many wrong passwords."""


class Throttle:
    """After `free` failures in a row under one key, the wait doubles with each further one."""

    def __init__(self, free: int, clock: Callable[[], float]) -> None:
        self._free, self._clock = free, clock
        self._failures: dict[str, tuple[int, float]] = {}
        self._lock = threading.Lock()

    def attempt(self, key: str) -> None:
        """Counts a failure until `succeed` is called, so that parallel guesses gain nothing."""
        with self._lock:
            now = self._clock()
            self._failures = {
                key: (count, at)
                for key, (count, at) in self._failures.items()
                if now - at < _FORGET_SECONDS
            }
            count, at = self._failures.get(key, (0, now))
            wait = min(
                _FIRST_WAIT_SECONDS * 2 ** min(count - self._free, 10), _LONGEST_WAIT_SECONDS
            )
            if count >= self._free and now < at + wait:
                seconds = math.ceil(at + wait - now)
                raise TooManyAttemptsError(f"Too many attempts. Try again in {seconds} seconds.")
            self._failures[key] = (count + 1, now)

    def succeed(self, key: str) -> None:
        with self._lock:
            self._failures.pop(key, None)
