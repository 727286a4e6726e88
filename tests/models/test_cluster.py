import os
import subprocess
import sys
from pathlib import Path

from caselight import Library
from tests.coloured_cases import coloured_rows, write_table
from tests.programs import in_namespaces, program


def test_a_cluster_that_loses_a_worker_gives_the_same_readings(tmp_path):
    rows = coloured_rows(tmp_path / "images", 20)
    Library(tmp_path / "library").add(write_table(tmp_path / "cases.csv", rows[:18]))
    new = write_table(tmp_path / "new.csv", [*rows[18:], {**rows[0], "image": "missing.png"}])
    script = Path(__file__).with_name("ray_cluster.py")
    # Ray listens on every interface, so it gets a network that has nothing but loopback.
    program("ip")
    isolated = in_namespaces("--net", "--pid", "--fork", "--kill-child", "--mount-proc")
    result = subprocess.run(
        [*isolated, sys.executable, script, tmp_path / "library", new],
        env=os.environ | {"RAY_USAGE_STATS_ENABLED": "0"},
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert "23 readings are the same" in result.stdout, result.stderr
