"""The process that does one job. It reads its order from standard input, and reports in JSON."""

import json
import os
import sys
import threading
import time
import warnings
from dataclasses import asdict

from caselight.domain.remedy import cause_of, remedy_of
from caselight.domain.startup import spare_memory_work
from caselight.library import Library
from caselight.server.faults import explain
from caselight.server.job_results import keep_result
from caselight.server.orders import Assignment, Trained
from caselight.store.jobs import JobState

_REPORT_SECONDS = 0.2


class _Reports:
    """Tells the server how the job stands, and ends the job once the server no longer listens.

    The pipe breaks however the server ends. No thread may wait on standard input for that: on
    Windows, loading NumPy or SciPy would then wait for ever (numpy/numpy#24290).
    """

    def __init__(self) -> None:
        self.end: dict[str, object] = {}
        self._progress: dict[str, object] = {}
        self._to_server = os.fdopen(os.dup(1), "wb", buffering=0)
        os.dup2(2, 1)  # whatever a library prints must not pass for a report
        self._lock = threading.Lock()
        threading.Thread(target=self._keep_sending, daemon=True).start()

    def progress(self, task: str, done: int, total: int) -> None:
        self._progress = {"task": task, "done": int(done), "total": int(total)}

    def send(self) -> None:
        with self._lock:
            try:
                self._to_server.write(json.dumps([self._progress, self.end]).encode() + b"\n")
            except OSError:
                os._exit(1)

    def _keep_sending(self) -> None:
        while True:
            self.send()
            time.sleep(_REPORT_SECONDS)


def main() -> int:
    spare_memory_work()
    warnings.simplefilter("ignore")  # as in the server, whose log this process shares
    job, reports = Assignment.model_validate_json(sys.stdin.buffer.read()), _Reports()
    try:
        library = Library(job.folder, progress=reports.progress, notes=lambda _: None, by=job.by)
        with library.acting_as(job.by).opened() as store:
            with store.read() as db:
                erasures = db.settings.erasures
            keep_result(store, result := job.order.run(library), erasures)
            model = result.model if isinstance(result, Trained) else None
            reports.end = {"state": JobState.DONE, "model": model}
    except Exception as error:
        message = explain(error, job.folder)
        remedy = remedy_of(message)
        fault = {"error": cause_of(message), "remedy": remedy and asdict(remedy)}
        reports.end = {"state": JobState.FAILED, **fault}
        return 1
    finally:
        reports.send()
    return 0


if __name__ == "__main__":
    sys.exit(main())
