import pytest

from tests.clinic.visits import eye_library


@pytest.fixture
def store(tmp_path):
    return eye_library(tmp_path / "library")
