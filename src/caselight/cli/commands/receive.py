"""`caselight receive`"""

import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from caselight.cli.output import say
from caselight.domain.errors import CaselightError


def receive(libraries: Annotated[list[Path], typer.Argument(metavar="LIBRARY...")]) -> None:
    """Put images that arrive by DICOM on the worklist. `serve` does so by itself."""
    from caselight.clinic.delivery.receive import start_receiver
    from caselight.store.store import Store

    with ExitStack() as stack, suppress(KeyboardInterrupt):
        receiver = start_receiver([stack.enter_context(closing(Store(f))) for f in libraries])
        stack.callback(receiver.stop)
        if not receiver.messages:
            raise CaselightError("No library has a [receiver] in its clinic.toml. Add one.")
        for message in receiver.messages:
            say(message)
        threading.Event().wait()
