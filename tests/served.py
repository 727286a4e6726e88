"""`caselight serve` as a process, and a client that knows only the documented web API."""

import re
import subprocess
import sys
from contextlib import contextmanager

import httpx

ACCOUNT = {"name": "Head of clinic", "password": "three unrelated words"}


@contextmanager
def served(library, first_time=False):
    """Yields a client under the library's address, signed in as the administrator."""
    command = [sys.executable, "-m", "caselight", "serve", str(library), "--port", "0"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **output) as server:
        try:
            origin = _printed(server, r"http://[^/\s]+:\d+")
            with httpx.Client(
                base_url=f"{origin}/api/libraries/{library.name}/",
                transport=httpx.HTTPTransport(retries=6),
                event_hooks={"response": [_raise_with_its_cause]},
                timeout=120,
            ) as client:
                if first_time:
                    secret = _printed(server, r"(?<=#)\S+")
                    client.post(f"{origin}/api/first-account", json=ACCOUNT | {"secret": secret})
                client.post(f"{origin}/api/sign-in", json=ACCOUNT)
                yield client
        finally:
            server.terminate()


def queue(client, *files, **record):
    """Returns the one visit of these files, once the model has read it."""
    upload = f"uploads/{client.post('uploads').json()['upload']}"
    for file in files:
        client.put(f"{upload}/files", content=file.read_bytes(), headers={"X-File-Name": file.name})
    (visit,) = client.post(f"{upload}/queue", json=record).json()["visits"]
    return client.post(f"visits/{visit}/reading").json()


def edit(client, visit, reason=None, **changes):
    """Returns the visit after the same changes to each of its images."""
    images = {image["id"]: changes for image in visit["images"]}
    body = {"revision": visit["revision"], "images": images, "reason": reason}
    client.patch(f"visits/{visit['id']}", json=body)
    return client.post(f"visits/{visit['id']}/reading").json()


def sign(client, visit):
    body = {"revision": visit["revision"], "confirmed": True}
    return client.post(f"visits/{visit['id']}/sign", json=body).json()


def _printed(server, pattern):
    lines = []
    for line in server.stdout:
        lines.append(line)
        if found := re.search(pattern, line):
            return found[0]
    raise AssertionError("".join(lines))


def _raise_with_its_cause(answer):
    assert answer.is_success, f"{answer.request.url}: {answer.read().decode()}"
