"""The reading room for tests: in this process, or as the real program."""

import re
import subprocess
import sys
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
        command = [sys.executable, "-m", "caselight", "serve", *self.arguments]
        self.process = subprocess.Popen(
            [*command, "--port", str(self.port)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.url, self.port = self.wait_for(r"is at (https?://[^/]+:(\d+))").groups()
        return self

    def __exit__(self, *_):
        self.kill()

    def wait_for(self, pattern):
        lines = []
        for line in self.process.stdout:
            lines.append(line)
            if found := re.search(pattern, line):
                return found
        raise AssertionError("".join(lines))

    def kill(self):
        """Returns what it had printed since it started."""
        if self.process.returncode is not None:
            return ""
        self.process.kill()
        return self.process.communicate()[0]
