import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# Beside any other busy process, idle BLAS and PyTorch threads make the tests many times slower.
os.environ.setdefault("OMP_NUM_THREADS", "1")

from caselight.domain import extras

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
HAS_TORCH = extras.is_installed("torch")

# These import PyTorch before a marker could be read.
collect_ignore = (
    [] if HAS_TORCH else [f"drafting/paper/test_{n}.py" for n in ("drafter", "network")]
)


@pytest.fixture(scope="session")
def shared_data():
    """The public data sets, which live beside the checkout."""
    if not SHARED_DATA.is_dir():
        pytest.skip(f"the public data sets are not in {SHARED_DATA}")
    return SHARED_DATA


@pytest.fixture(scope="session")
def dinov2_weights(tmp_path_factory):
    """A folder that holds DINOv2's weights and nothing else."""
    from caselight.features.dino import NETWORK
    from caselight.features.weights import find_weights

    folder = tmp_path_factory.mktemp("weights")
    shutil.copyfile(find_weights(NETWORK).path, folder / f"{NETWORK}.safetensors")
    return folder


@pytest.fixture
def without_torch(monkeypatch):
    """The light install, as far as this process can tell."""
    monkeypatch.setitem(extras._MODULES, "torch", ("a_module_that_is_not_installed",))


@pytest.fixture(scope="session")
def cli():
    """Run the real program, and check that it never shows a traceback. `code=None` takes any."""

    def run(*arguments, code=0, env=None, **options):
        result = subprocess.run(
            [sys.executable, "-m", "caselight", *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            **options,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert code in (None, result.returncode), result.stderr
        return result

    return run


def pytest_collection_modifyitems(config, items):
    """The light install leaves out the tests that are marked `torch`."""
    if not HAS_TORCH:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("torch")])
        items[:] = [item for item in items if not item.get_closest_marker("torch")]


def pytest_sessionfinish(session):
    """In CI a skipped test is a missing tool or data set, which must not pass unseen."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
