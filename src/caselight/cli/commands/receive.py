"""`caselight receive`"""

import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from caselight import clinic
from caselight.cli.output import say
from caselight.domain.errors import CaselightError
from caselight.library import Library


def receive(libraries: Annotated[list[Path], typer.Argument(metavar="LIBRARY...")]) -> None:
    """Put images that arrive by DICOM on the worklist. `serve` does so by itself."""
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        opened = (Library(folder, notes=say).opened() for folder in libraries)
        receiver = clinic.start_receiver([stack.enter_context(each) for each in opened])
        stack.callback(receiver.stop)
        if not receiver.messages:
            raise CaselightError("No library has a [receiver] in its clinic.toml. Add one.")
        for message in receiver.messages:
            say(message)
        threading.Event().wait()
