"""`caselight protocol`"""

import sys
from typing import Annotated

import typer

from caselight.cli.libraries import working_on
from caselight.cli.options import PROTOCOLS, LibraryPath, ScaleName
from caselight.cli.output import say


def protocol(
    library: LibraryPath,
    use: Annotated[str | None, typer.Option(metavar="NAME|FILE", help=PROTOCOLS)] = None,
    scale: ScaleName = None,
) -> None:
    """Print a library's protocol, to copy and edit, or give it another.

    With --use or --scale, the library is created if need be.
    """
    with working_on(library) as opened:
        if is_changing := use is not None or scale is not None:
            for note in opened.use_protocol(use, scale=scale):
                say(note)
            held = opened.info()
            title = held["protocol"]["title"] if held["protocol"] else "no protocol"
            scales = ", ".join(each["label"] for each in held["scales"].values()) or "none yet"
            say(f"{library} follows {title}. Its scales: {scales}.")
        text = opened.protocol()
    if not (is_changing and sys.stdout.isatty()):  # there it would push the messages out of sight
        sys.stdout.buffer.write(text.encode())  # as UTF-8 on Windows too, or --use would refuse it
