"""The reading room for tests: in this process, or as the real program."""

import re
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from argon2 import PasswordHasher, profiles
from fastapi.testclient import TestClient

from caselight import Library
from caselight.server.accounts import Accounts
from caselight.server.room import rooms_for
from caselight.store.accounts import Role
from caselight.web.app import create_app
from tests.coloured_cases import coloured_rows, write_table
from tests.web.warm_start import start

ADMINISTRATOR, READER, PASSWORD = "Head of clinic", "Second doctor", "three unrelated words"
API = "/api/libraries/eyes"


def with_accounts(store):
    """With cheap hashes, since nearly every test signs in."""
    password_hash = PasswordHasher.from_parameters(profiles.CHEAPEST).hash(PASSWORD)
    with store.write() as db:
        db.accounts.insert(ADMINISTRATOR, Role.ADMINISTRATOR, password_hash)
        db.accounts.insert(READER, Role.READER, password_hash)


@contextmanager
def open_client(folder):
    with (library := Library(folder)).opened(create=True) as store:
        rooms = rooms_for([(library, store)])
        with rooms[folder.name]:
            yield TestClient(create_app(rooms, Accounts(store)), "http://localhost:8000")


def new_visits(folder, patients, first=100):
    """Images of patients that the library has not seen, and their table, with no answers."""
    rows = coloured_rows(folder, patients, first)
    rows = [{**row, "image": Path(row["image"]).name, "date": "2024-03-05"} for row in rows]
    write_table(folder / "visits.csv", rows, without=("grade", "report", "keywords"))
    return sorted(folder.iterdir())


def upload(client, files):
    """`files` maps names to contents. Returns the upload's address."""
    address = f"{API}/uploads/{client.post(f'{API}/uploads').json()['upload']}"
    for name, content in files.items():
        sent = client.put(f"{address}/files", content=content, headers={"X-File-Name": quote(name)})
        assert sent.status_code == 204, sent.text
    return address


class Server:
    """`caselight serve`. Started again, it takes the same port."""

    def __init__(self, *arguments):
        self.arguments, self.port = [str(argument) for argument in arguments], 0

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        (output := Path(self._folder.name, "output")).touch()
        self._output = output.open(encoding="utf-8")
        self._process = start(["serve", *self.arguments, "--port", str(self.port)], output)
        self.url, self.port = self.wait_for(r"is at (https?://[^/]+:(\d+))").groups()
        return self

    def __exit__(self, *_):
        self.kill()

    def wait_for(self, pattern):
        printed = ""
        while not (found := printed.endswith("\n") and re.search(pattern, printed)):
            is_running = self._process.is_alive()
            printed += (more := self._output.readline())
            if not more:
                assert is_running, printed
                time.sleep(0.02)
        return found

    def kill(self):
        """Returns what it had printed since it started."""
        if self._output.closed:
            return ""
        self._process.kill()
        self._process.join()
        with self._folder, self._output:
            return self._output.read()
