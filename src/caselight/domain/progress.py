"""How long work tells the terminal or the browser where it stands."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the task's name, the steps done and the steps in all."""


def silent(task: str, done: int, total: int) -> None:
    """Progress that nobody watches."""
