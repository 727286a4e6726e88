"""Starting the reading room, and all that runs beside it."""

import asyncio
import gc
import ipaddress
import socket
import ssl
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout

from caselight.domain.blas import one_blas_thread
from caselight.domain.errors import CaselightError
from caselight.domain.startup import import_before_threads
from caselight.library import Library
from caselight.server.accounts import IDLE_MINUTES, Accounts, keeper_of_accounts
from caselight.server.room import rooms_for
from caselight.store.files import make_folder
from caselight.store.store import DATABASE_FILE, Store
from caselight.web.app import LOOPBACK_NAMES, create_app

# A request gives up the GIL at every step of a query, and waits this long each time to get it back
# from a thread that is drafting. Python's own 5 ms would add up.
_SWITCH_SECONDS = 0.0005


@dataclass(frozen=True)
class Tls:
    certificate: Path
    key: Path


def serve(
    folders: Sequence[Path],
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    tls: Tls | None = None,
    names: Sequence[str] = (),
    idle_minutes: float = IDLE_MINUTES,
    new_administrator: bool = False,
    tell: Callable[[str], None] = lambda line: print(line, flush=True),
) -> None:
    """Serves until interrupted. A folder that is missing or empty becomes a new library.

    `names` are the host names by which browsers reach this machine. Port 0 takes any free port.
    """
    host = "127.0.0.1" if host == "localhost" else host
    names = _host_names(host, names, tls)
    import_before_threads()
    with ExitStack() as stack:
        # A decoder's warning may quote a file's header, and the log must name no patient.
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(one_blas_thread())
        listener = stack.enter_context(_listen(host, port))
        opened = [
            _open(folder, stack, tell) for folder in dict.fromkeys(map(Path.resolve, folders))
        ]
        stores = [store for _, store in opened]
        rooms, keeper = rooms_for(opened), keeper_of_accounts(stores)
        accounts = Accounts(keeper, idle_minutes)
        for room in rooms.values():
            stack.enter_context(room)
            reception = room.receiver.reception(room.store)
            for line in filter(None, (reception.listening, reception.problem)):
                tell(line)
        address = f"{'https' if tls else 'http'}://{names[0]}:{listener.getsockname()[1]}"
        if len(stores) > 1:
            tell(f"The accounts for all these libraries are those of {keeper.folder}.")
        tell(f"The reading room is at {address}/ (Ctrl+C stops it).")
        if new_administrator or not accounts.all():
            # After the #, the secret stays out of every request line and log.
            link = f"{address}/welcome#{accounts.invite_administrator()}"
            tell(f"Make an administrator's account with this link, which works once: {link}")
        config = uvicorn.Config(
            create_app(rooms, accounts, names),
            ssl_certfile=tls.certificate if tls else None,
            ssl_keyfile=tls.key if tls else None,
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_keep_alive=30,
            timeout_graceful_shutdown=5,
        )
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.collect()
        gc.freeze()  # or some request would wait for a collection to walk through every module
        # Windows' own loop stops listening for good if a client drops out (python/cpython#93821).
        runner = asyncio.Runner(loop_factory=asyncio.SelectorEventLoop)
        with suppress(KeyboardInterrupt), runner:
            runner.run(uvicorn.Server(config).serve([listener]))


def _host_names(host: str, names: Sequence[str], tls: Tls | None) -> list[str]:
    """Returns the Host headers to accept, the one to print first."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        raise CaselightError(
            f"--host takes an IP address of this machine, not '{host}'. Give names with --name."
        ) from None
    if tls is None and not address.is_loopback:
        raise CaselightError(
            f"On {host}, passwords and patients' details would cross the network in the clear. "
            "Give --certificate and --key, so that it is served with TLS."
        )
    if address.is_unspecified and not names:
        raise CaselightError("Say with --name what browsers call this machine: reading.clinic.lan.")
    if any("*" in name or "/" in name for name in names):
        raise CaselightError("--name takes a plain host name, such as reading.clinic.lan.")
    if tls:
        _check_tls(tls)
    return [*names, f"[{host}]" if address.version == 6 else host, *LOOPBACK_NAMES]


def _check_tls(tls: Tls) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(tls.certificate, tls.key, "")
    except OSError as error:
        raise CaselightError(
            f"Cannot use {tls.certificate} with {tls.key}: {error.strerror}. Both must be PEM "
            "files that belong together, and the key must have no password."
        ) from error


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise CaselightError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _open(folder: Path, stack: ExitStack, tell: Callable[[str], None]) -> tuple[Library, Store]:
    is_new = not (folder / DATABASE_FILE).exists()
    library = Library(folder.absolute(), notes=tell, by="the server")
    store = stack.enter_context(library.opened(create=True))
    make_folder(store.cache_folder)
    try:
        stack.enter_context(FileLock(store.cache_folder / "serve.lock", timeout=0, mode=0o600))
    except Timeout:
        raise CaselightError(f"{folder} is already being served. Use that reading room.") from None
    if is_new:
        tell(f"{folder} is a new, empty library. Choose its scale in the browser.")
    return library, store
