"""Jobs on a disk that is full at many different points. It mounts one, so use `unshare -m`."""

import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from caselight.domain.errors import CaselightError
from caselight.store.store import Store
from tests.clinic import faults

FREE_KILOBYTES = (0, 60, 150)


def main(template, disk):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk], check=True)
    with closing(Store(shutil.copytree(template, disk / "roomy"))) as store:
        faults.pruning(store, template.parent, lambda _: None)
        finished = faults.counts(store)
    for job in faults.JOBS:
        failures = 0
        for free in FREE_KILOBYTES:
            library = shutil.copytree(template, disk / "work" / "library")
            (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - 1024 * free))
            confirmed = []
            try:
                with closing(Store(library)) as store:
                    job(store, template.parent, confirmed.append)
            except (CaselightError, OSError):  # both of which the command shows as one line
                failures += 1
            (disk / "filler").unlink()
            with closing(Store(library)) as store:
                assert faults.faults_of(store, confirmed, finished) == []
                job(store, template.parent, confirmed.append)
                assert faults.faults_of(store, confirmed[-1:], finished) == []
                assert store.current_model is not None
            shutil.rmtree(disk / "work")
        assert failures, f"the disk was never full for {job.__name__}"
    print("Every job finished once there was room.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
