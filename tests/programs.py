"""Outside programs that tests call. A test is skipped without one, which in CI is a failure."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest


def program(name):
    # A virtual environment has pynetdicom's `storescu`, which is no outside judge.
    folders = [f for f in os.get_exec_path() if not Path(f, "..", "pyvenv.cfg").exists()]
    path = shutil.which(name, path=os.pathsep.join([*folders, "/usr/sbin"]))
    if path is None:
        pytest.skip(f"{name} is not installed; .ci/run names its Debian package")
    return path


def in_namespaces(*flags):
    """The start of a command that runs as root of namespaces of its own."""
    command = [program("unshare"), "--map-root-user", *flags]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("this system does not let a user make namespaces")
    return command
