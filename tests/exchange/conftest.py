import pytest

from tests.exchange.clinic import new_library, running_pacs


@pytest.fixture
def library(tmp_path):
    return new_library(tmp_path / "library")


@pytest.fixture
def pacs(library):
    with running_pacs(library.folder) as pacs:
        yield pacs
