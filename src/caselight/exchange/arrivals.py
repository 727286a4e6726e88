"""Where an object waits while it arrives: in the called library, and only during its association.

pynetdicom writes it to the system's temporary folder, leaves it there after an abort, and has no
setting for either. So the one function with which it opens that file is replaced.
"""

import io
import tempfile
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any

from pynetdicom import _config, dimse_messages
from pynetdicom.association import Association

Spool = Callable[[], AbstractContextManager[Path]]
_spools: dict[threading.Thread, tuple[Path, ExitStack]] = {}
"""The folder and the open files of each association, by the thread that reads its socket."""


def spool_arrivals(association: Association, spool: Spool) -> None:
    """Gives the association a folder, which is removed however the association ends."""
    ready: Future[None] = Future()

    def hold() -> None:
        try:
            with spool() as folder, ExitStack() as files:
                _spools[association.dul] = folder, files
                ready.set_result(None)
                association.join()
                del _spools[association.dul]
        except Exception as error:
            ready.set_exception(error)

    threading.Thread(target=hold, name="spool", daemon=False).start()
    ready.result()


class _Arrival(io.FileIO):
    """A file that removes itself when the disk is full, so that the sender still gets an answer."""

    @property
    def file(self) -> "_Arrival":
        return self

    def write(self, data: Any) -> int:
        try:
            if not self.closed and super().write(data) < len(data):
                raise OSError
        except OSError:
            self.close()
            Path(self.name).unlink()
        return len(data)

    def flush(self) -> None:
        """Does nothing, since nothing is buffered."""


def _open_arrival(**options: Any) -> Any:
    if threading.current_thread() not in _spools:  # another receiver, in a program that embeds us
        return tempfile.NamedTemporaryFile(**options)
    folder, files = _spools[threading.current_thread()]
    return files.enter_context(_Arrival(str(folder / f"{uuid.uuid4()}.dcm"), "x"))


_config.STORE_RECV_CHUNKED_DATASET = True  # to a file as it comes, however long the video
dimse_messages.NamedTemporaryFile = _open_arrival  # type: ignore[attr-defined, assignment]
