"""Kill each job at random moments, and check the library: python -m tests.clinic.faults KILLS

KILLS is for each job. A job runs in a fork of this warm process, on a fresh copy of a small
synthetic library, so that every kill lands in its work and none in Python's start. It tells what it
has confirmed through a pipe. SIGKILL tests a crash of the program, not a power cut.
"""

import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from PIL import Image

from caselight import Library
from caselight.clinic.safekeeping.verify import verify
from caselight.clinic.worklist.editing import edit
from caselight.clinic.worklist.queueing import queue
from caselight.clinic.worklist.signing import sign
from caselight.domain.errors import NotFoundError
from caselight.domain.visit import VisitState
from caselight.intake.sources import gather
from caselight.store.store import Store

PIXELS = {"grader": "pca", "features": "pixels"}
OLD, NEW, VISITS = 24, 210, 6  # NEW takes `add` more than one transaction
PLANS = {}


def draw_cases(folder, name, count):
    rng = np.random.default_rng(list(name.encode()))
    rows = ["image,patient,eye,grade"]
    for number in range(count):
        pixels = rng.integers(20, 120, (16, 16, 3)) + np.array([100 * (number % 2), 0, 0])
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{name}{number}.png")
        rows.append(f"{name}{number}.png,{name}-{number}-id,L,{('mild', 'severe')[number % 2]}")
    (folder / f"{name}.csv").write_text("\n".join(rows))
    return folder / f"{name}.csv"


def make_library(folder):
    """A trained library in folder/library, with visits ready to sign, and new.csv beside it."""
    folder.mkdir(exist_ok=True)
    draw_cases(folder, "new", NEW)
    Library(folder / "library").add(draw_cases(folder, "old", OLD), scale="mild,severe")
    with closing(Store(folder / "library")) as store:
        Library(store.folder).train(**PIXELS)
        with gather([draw_cases(folder, "visit", VISITS)]) as found:
            queue(store, found.items)
        for visit in store.ask(lambda db: db.visits.all()):
            edit(
                store.acting_as("reader"),
                visit.id,
                visit.revision,
                {visit.images[0].id: {"grade": "mild"}},
            )
    return folder / "library"


def counts(store):
    cases = store.ask(lambda db: db.cases.all())
    return {
        "cases": len(cases),
        "retired": sum(bool(case.retired) for case in cases),
        "signed cases": sum(case.signed for case in cases),
        "reports": len(store.ask(lambda db: db.reports.all())),
        "has a model": store.current_model is not None,
    }


# Each job confirms states that the library must not fall behind.


def adding(store, sources, confirm):
    Library(store.folder).add(sources / "new.csv")
    confirm({"cases": OLD + NEW})


def training(store, sources, confirm):
    shutil.rmtree(store.cache_folder, ignore_errors=True)
    confirm({"model": Library(store.folder).train(**PIXELS).number})


def pruning(store, sources, confirm):
    if not counts(store)["retired"]:  # pruning again would halve what is left
        # Planning writes nothing. It is done once, so that the kills land in the write.
        if sources not in PLANS:
            PLANS[sources] = Library(store.folder).prune(0.5)
        Library(store.folder).apply_pruning(PLANS[sources])
    confirm({"retired": counts(store)["retired"]})


def signing(store, sources, confirm):
    for visit in store.ask(lambda db: db.visits.all()):
        if visit.state == VisitState.OPEN:
            confirm(
                {
                    "report": sign(
                        store.acting_as("reader"), visit.id, visit.revision, confirmed=True
                    ).uid
                }
            )


def backing_up(store, sources, confirm):
    if not store.folder.with_name("backup").exists():
        Library(store.folder).backup(store.folder.with_name("backup"))
    confirm({"backup": True})


def erasing(store, sources, confirm):
    with suppress(NotFoundError):  # the killed run had finished
        Library(store.folder).erase("old-3-id")
    confirm({"erased": True})


JOBS = (adding, training, pruning, signing, backing_up, erasing)


def run_and_kill(job, library, sources, seconds):
    """What the job confirmed, and whether the kill came before its end."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with closing(Store(library)) as store:
                job(
                    store, sources, lambda what: os.write(writing, f"{json.dumps(what)}\n".encode())
                )
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writing)
    if seconds is not None:
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL), f"{job.__name__} failed by itself"
    with os.fdopen(reading) as pipe:
        return [json.loads(line) for line in pipe], code != 0


def faults_of(store, confirmed, finished):
    """What is wrong with a library, given what was confirmed and how a whole run ends."""
    now = counts(store)
    faults = verify(store)
    holds = {
        "cases": lambda count: now["cases"] == count,
        "retired": lambda count: now["retired"] == count,
        "model": lambda number: store.current_model == number,
        "report": lambda uid: (
            uid in {report.uid for report in store.ask(lambda db: db.reports.all())}
        ),
        "backup": lambda _: store.folder.with_name("backup").is_dir(),
        "erased": lambda _: (
            not any(
                b"old-3-id" in file.read_bytes()
                for file in store.folder.rglob("*")
                if file.is_file()
            )
        ),
    }
    faults += [
        f"lost {kind}" for what in confirmed for kind, v in what.items() if not holds[kind](v)
    ]
    if now["reports"] != now["signed cases"] or now["retired"] not in (0, finished["retired"]):
        faults.append("half a write")
    if (copy := store.folder.with_name("backup")).exists():
        with tempfile.TemporaryDirectory() as scratch:
            faults += Library(Path(scratch, "restored")).restore(copy).problems
    return faults


def try_job(job, template, kills, rng):
    sources, work = template.parent, template.parent.with_name("work")

    def fresh_library():
        shutil.rmtree(work, ignore_errors=True)
        return shutil.copytree(template, work / "library")

    with closing(Store(fresh_library())) as store:
        job(store, sources, lambda _: None)  # which also imports all that the job needs
        finished = counts(store)
    library, start = fresh_library(), time.monotonic()
    run_and_kill(job, library, sources, None)
    length = time.monotonic() - start
    result = {"job": job.__name__, "kills": 0, "left_changes": 0, "faults": []}
    while result["kills"] < kills:
        library = fresh_library()
        confirmed, was_killed = run_and_kill(job, library, sources, rng.uniform(0, length))
        result["kills"] += was_killed
        result["left_changes"] += was_killed and files_in(work) != files_in(
            template.parent, "library"
        )
        with closing(Store(library)) as store:
            result["faults"] += faults_of(store, confirmed, finished)
            again = []
            job(store, sources, again.append)
            result["faults"] += faults_of(store, again, finished)
            if counts(store) != finished:
                result["faults"].append("running again did not finish the job")
    return result


def files_in(folder, below="."):
    """The files that hold data, with their sizes."""
    files = (file for file in (folder / below).rglob("*") if file.is_file())
    sizes = {file.relative_to(folder): file.stat().st_size for file in files}
    return {name: size for name, size in sizes.items() if size and not name.name.endswith("-shm")}


def main(kills):
    rng = random.Random(0)
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        template = make_library(Path(scratch, "template"))
        for job in JOBS:
            results.append(try_job(job, template, kills, rng))
            print(json.dumps(results[-1]), flush=True)
    return any(result["faults"] for result in results)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
