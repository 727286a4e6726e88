"""Writes that are all or nothing, and private to their owner."""

import os
import shutil
import tempfile
from pathlib import Path

PARTIAL = ".partial"
"""The ending of a file or folder that is still being written."""


def write_file(path: Path, content: bytes) -> None:
    """Writes a file so that, after a crash, it holds its old content or the whole of the new."""
    make_folder(path.parent)
    descriptor, name = tempfile.mkstemp(dir=path.parent, suffix=PARTIAL)
    partial = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)


def disk_fault(folder: Path) -> str | None:
    """Returns why nothing can be written in a folder, which SQLite's own errors do not say."""
    if not os.access(folder, os.W_OK):
        return f"{folder} is read-only"
    return f"the disk of {folder} is full" if shutil.disk_usage(folder).free < 2**20 else None


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    """Puts a folder on disk, without which a new name in it may not survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
