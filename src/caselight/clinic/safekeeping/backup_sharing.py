"""What a new backup need not copy: the files that an earlier one beside it holds already.

They become hard links. Each backup stays a whole folder, whichever others are moved or deleted.
"""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from caselight.domain.system import sync_folder
from caselight.store.files import has_hash, make_folder, remove

MANIFEST = "backup.json"
_SAMPLE = 100


def earlier_backup(library: Path, folder: Path) -> Path | None:
    """Returns the latest of the backups in `folder` that have the most of a library's images."""
    sample = [path.relative_to(library) for path in islice(library.glob("images/*/*"), _SAMPLE)]
    found = []
    for each in folder.glob("*"):
        with suppress(OSError):  # no backup, or none for this user to read
            taken = (each / MANIFEST).stat().st_mtime_ns
            if held := sum((each / name).exists() for name in sample):
                found.append((held, taken, each))
    return max(found)[-1] if found else None


class Sharing:
    def __init__(self, earlier: Path | None, library: Path, new: Path) -> None:
        self._earlier, self._library, self._new = earlier, library, new
        self._linked: list[Path] = []
        self._damaged: list[Path] = []
        self._refusal: str | None = None

    def link(self, name: Path, digest: str) -> bool:
        """Gives the new backup the earlier one's file, if that is sound. Else it needs a copy."""
        if self._earlier is None or not self._can_be_shared(held := self._earlier / name, name):
            return False
        make_folder((link := self._new / name).parent)
        try:
            os.link(held, link)
        except OSError as error:  # exFAT and some shares have no links, and NTFS has only so many
            self._refusal = error.strerror
            return False
        with suppress(OSError):  # a bad sector
            if has_hash(link, digest):
                self._linked.append(link)
                return True
        remove(link)
        self._damaged.append(held)
        return False

    def finish(self) -> list[str]:
        """Makes the links last through a power cut, and returns what to tell the user."""
        for folder in {link.parent for link in self._linked}:
            sync_folder(folder)
        notes = [
            f"The earlier backup's file {path} is damaged, and older backups may share it. The "
            "new one does not."
            for path in self._damaged
        ]
        if self._refusal:
            notes.append(
                f"Files that {self._earlier} has too were copied again, as the disk made no hard "
                f"link to them: {self._refusal}."
            )
        if self._linked:
            notes.append(
                f"Files that are shared with {self._earlier}, and were not copied again: "
                f"{len(self._linked)}. Either backup restores without the other."
            )
        return notes

    def _can_be_shared(self, held: Path, name: Path) -> bool:
        """Tells whether it is there, and is neither someone else's nor the library's very file."""
        try:
            is_own = not held.is_symlink() and held.stat().st_uid == self._new.stat().st_uid
            return is_own and not ((live := self._library / name).exists() and held.samefile(live))
        except OSError:
            return False
