"""`Library`: the command line's verbs in Python."""

from os import PathLike
from pathlib import Path


class Library:
    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
