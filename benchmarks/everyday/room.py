"""`caselight serve` on a library, with a client of its web API."""

import re
import time
from contextlib import contextmanager
from dataclasses import dataclass
from subprocess import Popen

import httpx

from benchmarks.everyday.timing import cost_of, free_port, listening

ACCOUNT = {"name": "Head of clinic", "password": "only for this benchmark"}


@dataclass
class Room:
    process: Popen
    origin: str
    client: httpx.Client

    def ask(self, method, path, body=None):
        answer = self.client.request(method, path, json=body)
        assert answer.is_success, answer.text
        return answer.json()

    def cost_of(self, work, *arguments):
        """CPU time is the server's, with that of its jobs."""
        return cost_of(work, *arguments, process=self.process)

    def wait_until_idle(self):
        while self.ask("POST", "worklist/search", {})["unread_images"]:
            time.sleep(0.2)


@contextmanager
def serving(folder):
    """The library must have no account yet."""
    origin = f"http://127.0.0.1:{(port := free_port())}"
    with (
        listening(port, "caselight", "serve", folder, "--port", port) as process,
        httpx.Client(base_url=f"{origin}/api/libraries/{folder.name}/", timeout=600) as client,
    ):
        secret = next(at[1] for line in process.stdout if (at := re.search(rb"#(\S+)", line)))
        client.post(f"{origin}/api/first-account", json=ACCOUNT | {"secret": secret.decode()})
        yield Room(process, origin, client)
