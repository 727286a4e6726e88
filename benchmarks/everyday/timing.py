"""Wall and CPU time of one piece of work, here or in a program of its own."""

import resource
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    wall: float
    cpu: float

    def __repr__(self):
        return f"{self.wall:.3f} s ({self.cpu:.3f})"


def cost_of(work, *arguments, process=None, **options):
    """CPU time is ours, or else that of a running `process`, with the children that have ended."""

    def clocks():
        if process:
            return time.perf_counter(), sum(psutil.Process(process.pid).cpu_times()[:4])
        children = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        return time.perf_counter(), time.process_time() + children

    before = clocks()
    work(*arguments, **options)
    return Cost(*(end - start for start, end in zip(before, clocks(), strict=True)))


def run(module, *words, status=0, **options):
    command = [sys.executable, "-m", module, *map(str, words)]
    ended = subprocess.run(command, capture_output=True, text=True, **options)
    assert ended.returncode == status, ended.stderr[-500:]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def listening(port, module, *words):
    """Gives a program's process once it listens on this port, and kills it afterwards."""
    command = [sys.executable, "-m", module, *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            while port not in (c.laddr.port for c in psutil.Process(process.pid).net_connections()):
                assert process.poll() is None, process.stdout.read()
                time.sleep(0.02)
            yield process
        finally:
            process.kill()
