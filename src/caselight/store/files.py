"""Writes that are all or nothing, and private to their owner."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import BinaryIO

from caselight.domain.hashing import file_hash
from caselight.domain.system import FOLDER_MODE, once_closed, sync_file, sync_folder

PARTIAL = ".partial"
"""The ending of a file or folder that is still being written."""
_WAITING_AT_ONCE = 16
_OPEN_AT_ONCE = 64  # macOS lets a program have 256


def write_file(path: Path, content: bytes) -> None:
    """Writes a file so that, after a crash, it holds its old content or the whole of the new."""
    _write({path: content}, map)


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Does so for each. They wait for the disk together, which confirms many as fast as one."""
    files = list(contents.items())
    with ThreadPoolExecutor(_WAITING_AT_ONCE) as pool:
        for start in range(0, len(files), _OPEN_AT_ONCE):
            _write(dict(files[start : start + _OPEN_AT_ONCE]), pool.map)


def _write(contents: Mapping[Path, bytes], for_each: Callable[..., Iterable[None]]) -> None:
    for folder in (folders := {path.parent for path in contents}):
        make_folder(folder)
    unfinished = {path: _unused_name(path.parent) for path in contents}
    try:
        with ExitStack() as closing:
            files = [closing.enter_context(_create(new)) for new in unfinished.values()]
            for file, content in zip(files, contents.values(), strict=True):
                file.write(content)
                file.flush()
            list(for_each(sync_file, [file.fileno() for file in files]))
        for path in contents:
            once_closed(path, partial(unfinished[path].replace, path))
            del unfinished[path]
    finally:
        for new in unfinished.values():
            remove(new)
    list(for_each(sync_folder, folders))


def has_hash(path: Path, digest: str) -> bool:
    return path.is_file() and file_hash(path) == digest


def remove(path: Path) -> None:
    """Deletes a file, or a folder with all that is in it, if it is there."""
    if path.exists():
        delete = partial(shutil.rmtree, path) if path.is_dir() else partial(path.unlink, True)
        once_closed(path, delete)


def disk_fault(folder: Path) -> str | None:
    """Returns why nothing can be written in a folder, which SQLite's own errors do not say."""
    try:
        _create(probe := _unused_name(folder)).close()  # on Windows, os.access allows any folder
        remove(probe)
        if shutil.disk_usage(folder).free >= 2**20:
            return None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            return f"{folder} is read-only"
    return f"the disk of {folder} is full"


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        if folder.parent != folder:  # a drive that is not there is its own parent
            make_folder(folder.parent)
        folder.mkdir(mode=FOLDER_MODE, exist_ok=True)
        sync_folder(folder.parent)


def _unused_name(folder: Path) -> Path:
    # Not tempfile's: where Windows denies a folder, that tries up to two billion other names.
    return folder / f"{secrets.token_hex(8)}{PARTIAL}"


def _create(path: Path) -> BinaryIO:
    return open(path, "xb", opener=partial(os.open, mode=0o600))
