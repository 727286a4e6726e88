from contextlib import closing

import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from caselight.domain.errors import CaselightError
from caselight.domain.record import Record
from caselight.domain.state import State
from caselight.domain.system import can_be_named
from caselight.models.reading.case_watch import CaseWatch
from caselight.models.registry import delete_model
from caselight.store.schema import metadata
from caselight.store.store import Store


@pytest.fixture
def store(tmp_path):
    with closing(
        Store.open_or_create(tmp_path / ("100% a library" + "?" * can_be_named("?")))
    ) as opened:
        yield opened


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_the_migrations_build_the_tables_that_the_code_uses(store):
    with store.database.read() as db:
        differences = compare_metadata(MigrationContext.configure(db), metadata)
    # SQLite does not tell an index's direction, so Alembic cannot compare those.
    assert [each for each in differences if each[0] not in ("add_index", "remove_index")] == []


def test_a_failed_write_leaves_nothing(store):
    def add_twice():
        with store.write() as db:
            for _ in range(2):
                db.cases.insert("image", "a.png", Record())

    with pytest.raises(sa.exc.IntegrityError):
        add_twice()
    with store.read() as db:
        assert db.cases.all() == []


def test_a_change_is_kept_in_the_history(store):
    with store.write() as db:
        case = db.cases.insert("image", "a.png", Record("0042"), grade="mild")
        db.cases.change(case, grade="severe", patient="0042")
        [change] = db.cases.history(case)
    assert (change["field"], change["old"], change["new"]) == ("grade", "mild", "severe")


def test_models_share_what_repeats_until_the_last_is_deleted(store):
    def save(version):
        arrays = {"network": np.ones(50_000), "head": np.full(50_000, version), "cut": np.zeros(2)}
        with store.write() as db:
            store.model_files.save(db.models, State({"version": version}, arrays), {})

    def large_arrays():
        return sum(f.stat().st_size for f in store.model_files.folder.glob("*/*")) // 400_000

    for version in (1.0, 1.0, 2.0):
        save(version)
    assert large_arrays() == 3
    for file in store.model_files.paths(store.ask(lambda db: db.models.get(1))):
        file.write_bytes(b"rot")
    save(1.0)  # mends every model that shares them
    for deleted, left in ((1, 3), (4, 3), (2, 2)):
        delete_model(store, deleted)
        assert large_arrays() == left
    last = store.model_files.load(store.ask(lambda db: db.models.get(3)))
    assert {name: set(a) for name, a in last.arrays.items()} == {
        "network": {1},
        "head": {2},
        "cut": {0},
    }


def test_a_damaged_model_is_refused(store):
    with store.write() as db:
        number = store.model_files.save(db.models, State({"weight": 1}), {})
    next(store.model_files.folder.rglob("*.json")).write_text('{"weight": 2}')
    with pytest.raises(CaselightError, match="damaged"):
        store.model_files.load(store.ask(lambda db: db.models.get(number)))


def test_a_folder_of_other_files_does_not_become_a_library(tmp_path):
    (tmp_path / "photo.jpg").touch()
    with pytest.raises(CaselightError, match="not a library"):
        Store.open_or_create(tmp_path)


def test_a_watch_follows_new_regraded_and_retired_cases(store):
    watch = CaseWatch(1)
    with store.write() as db:
        first, second = (db.cases.insert(image, "a.png", Record(), grade="mild") for image in "ab")
        watch.catch_up(db)
        assert watch.of_grade("mild").nonzero()[0].tolist() == [first, second]
        db.cases.change(first, grade="severe")
        db.cases.change(second, retired="by hand")
        third = db.cases.insert("c", "c.png", Record())
        watch.catch_up(db)
    assert not watch.of_grade("mild").any()
    assert watch.graded().nonzero()[0].tolist() == [first]
    assert watch.in_use().nonzero()[0].tolist() == [first, third]


def test_an_emptied_database_does_not_pass_for_a_new_library(store):
    store.images.put(b"an image")
    store.close()
    store.database.path.write_bytes(b"")
    with pytest.raises(CaselightError, match="Restore a backup"):
        Store(store.folder)
