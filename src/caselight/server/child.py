"""The process that does one job. It reads its order from standard input, and reports in JSON."""

import json
import os
import sys
import threading
import time
import warnings

from caselight.library import Library
from caselight.server.faults import explain
from caselight.server.job_results import keep_result
from caselight.server.orders import Assignment

_LOW_PRIORITY = 10  # not the lowest: a starved job could hold the database's lock too long
_REPORT_SECONDS = 0.2


def main() -> int:
    if sys.platform != "win32":
        os.nice(_LOW_PRIORITY)
    warnings.simplefilter("ignore")  # as in the server, whose log this process shares
    job, to_server = Assignment.model_validate_json(sys.stdin.readline()), os.fdopen(os.dup(1), "w")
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
        library = Library(job.folder, progress=progress, notes=lambda _: None, by=job.by)
        with library.acting_as(job.by).opened() as store:
            with store.read() as db:
                erasures = db.settings.erasures
            keep_result(store, job.order.run(library), erasures)
    except Exception as error:
        print(json.dumps({"error": explain(error)}), file=to_server, flush=True)
        return 1
    return 0


def _end_with_the_server() -> None:
    # The pipe closes however the server ends, even if it is killed.
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    sys.exit(main())
