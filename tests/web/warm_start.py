"""The program in a process of its own, forked from one that has done its slow imports."""

import multiprocessing
import os
import runpy
import sys

if sys.platform == "win32":
    _processes = multiprocessing.get_context("spawn")
else:
    _processes = multiprocessing.get_context("forkserver")
    _processes.set_forkserver_preload(
        [
            "pytest",
            "caselight.cli.app",
            "caselight.web.server",
            "caselight.clinic.worklist.signing",
            "caselight.grading.registry",
            "sklearn.linear_model",
        ]
    )


def start(arguments, output):
    """Starts `caselight`, and has all that it prints appended to the file `output`."""
    process = _processes.Process(target=_run, args=(arguments, output, dict(os.environ)))
    process.start()
    return process


def _run(arguments, output, environment):
    os.environ.clear()
    os.environ.update(environment)
    with output.open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    sys.argv = ["caselight", *arguments]
    runpy.run_module("caselight", run_name="__main__")
