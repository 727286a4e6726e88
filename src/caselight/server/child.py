"""The process that does one job. It reads its order from standard input, and reports in JSON."""

import json
import os
import shutil
import sys
import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from caselight.clinic.curation.overview import grades_in_use
from caselight.domain.progress import Progress
from caselight.server.faults import explain
from caselight.server.jobs import JobKind, result_file
from caselight.store.access_log import now
from caselight.store.files import write_file
from caselight.store.store import Store

_Facts = dict[str, Any]
_LOW_PRIORITY = 10  # not the lowest: a starved job could hold the database's lock too long
_REPORT_SECONDS = 0.2


def _add(store: Store, order: _Facts, progress: Progress) -> _Facts:
    from caselight.clinic.archive.add import AddOptions, add
    from caselight.intake.options import SourceOptions

    upload = Path(order["upload"])
    source = SourceOptions(inside=upload, **order["source"])
    options = AddOptions(source, by=order["by"], **order["options"])
    result = add(store, [upload], options, progress)
    if not options.dry_run:
        shutil.rmtree(upload, ignore_errors=True)
    if result.left_out_table:  # it names files of the upload, which is gone
        result.left_out_table.unlink()
    return {
        **asdict(result),
        "left_out_table": None,
        "dry_run": options.dry_run,
        "columns": {Path(table).name: meanings for table, meanings in result.columns.items()},
        "left_out": [{**asdict(item), "cells": None} for item in result.left_out],
    }


def _train(store: Store, order: _Facts, progress: Progress) -> _Facts:
    from caselight.models.training.train import TrainOptions, train

    # A model that the doctors know stays until an administrator has compared the two.
    first = store.models.current() is None
    return {"model": train(store, TrainOptions(**order["options"]), progress, switch=first).number}


def _evaluate(store: Store, order: _Facts, progress: Progress) -> _Facts:
    from caselight.studies.evaluate import evaluate

    evaluation = evaluate(store, [], progress=progress)
    sections = [
        {"title": part.title, "text": part.text, "header": part.header, "rows": part.rows}
        for part in evaluation.tables()
    ]
    return {"figures": evaluation.to_json(), "sections": sections, "html": evaluation.to_html()}


def _audit(store: Store, order: _Facts, progress: Progress) -> _Facts:
    from caselight.clinic.curation.audit import audit

    grades = grades_in_use(store)  # to tell later which cases were regraded since
    return {"findings": [asdict(finding) for finding in audit(store, progress)], "grades": grades}


def _prune(store: Store, order: _Facts, progress: Progress) -> _Facts:
    from caselight.clinic.curation.prune import plan_pruning

    return {"keep": order["keep"], "plan": asdict(plan_pruning(store, order["keep"], progress))}


_WORK: dict[JobKind, Callable[[Store, _Facts, Progress], _Facts]] = {
    JobKind.ADD: _add,
    JobKind.TRAIN: _train,
    JobKind.EVALUATE: _evaluate,
    JobKind.AUDIT: _audit,
    JobKind.PRUNE: _prune,
}


def main() -> int:
    if sys.platform != "win32":
        os.nice(_LOW_PRIORITY)
    warnings.simplefilter("ignore")  # as in the server, whose log this process shares
    order, to_server = json.loads(sys.stdin.readline()), os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints must not pass for a report
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    last_report = 0.0

    def progress(task: str, done: int, total: int) -> None:
        nonlocal last_report
        if done in (0, total) or time.monotonic() - last_report > _REPORT_SECONDS:
            last_report = time.monotonic()
            report = {"task": task, "done": int(done), "total": int(total)}
            print(json.dumps(report), file=to_server, flush=True)

    try:
        store, kind = Store(Path(order["folder"])), JobKind(order["kind"])
        result = _WORK[kind](store, order, progress) | {"at": now()}
        write_file(result_file(store, kind), json.dumps(result, default=str).encode())
    except Exception as error:
        print(json.dumps({"error": explain(error)}), file=to_server, flush=True)
        return 1
    return 0


def _end_with_the_server() -> None:
    """The pipe closes however the server ends, even if it is killed."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    sys.exit(main())
