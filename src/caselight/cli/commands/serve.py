"""`caselight serve`"""

from pathlib import Path
from typing import Annotated

import typer

from caselight import web
from caselight.domain.errors import CaselightError


def serve(
    libraries: Annotated[
        list[Path],
        typer.Argument(metavar="LIBRARY...", help="Libraries' folders. A new name begins one."),
    ],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs TLS.")
    ] = "127.0.0.1",
    names: Annotated[
        list[str] | None, typer.Option("--name", help="What browsers call this machine.")
    ] = None,
    certificate: Annotated[Path | None, typer.Option(help="A TLS certificate, as PEM.")] = None,
    key: Annotated[Path | None, typer.Option(help="Its private key, as PEM.")] = None,
    idle_minutes: Annotated[
        int, typer.Option(min=1, max=720, help="End a sign-in after this long without use.")
    ] = 15,
    new_administrator: Annotated[
        bool,
        typer.Option(
            "--new-administrator", help="Print a one-time link, as when a password is forgotten."
        ),
    ] = False,
) -> None:
    """Open the reading room: review, sign and look after libraries in a browser."""
    if (certificate is None) != (key is None):
        raise CaselightError("Give --certificate and --key together.")
    web.serve(
        libraries,
        host,
        port,
        tls=web.Tls(certificate, key) if certificate and key else None,
        names=names or (),
        idle_minutes=idle_minutes,
        new_administrator=new_administrator,
    )
