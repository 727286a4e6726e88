import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """The public data sets, which live beside the checkout."""
    if not SHARED_DATA.is_dir():
        pytest.skip(f"the public data sets are not in {SHARED_DATA}")
    return SHARED_DATA


@pytest.fixture(scope="session")
def cli():
    """Run the real program, and check that it never shows a traceback."""

    def run(*arguments, code=0, env=None, **options):
        result = subprocess.run(
            [sys.executable, "-m", "caselight", *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            **options,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == code, result.stderr
        return result

    return run


def pytest_sessionfinish(session):
    """In CI a skipped test is a missing tool or data set, which must not pass unseen."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
