import json
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from caselight import Library
from caselight.clinic.safekeeping.verify import verify
from caselight.domain.errors import CaselightError
from caselight.intake.sources import gather
from caselight.models.reading.reader import Reader
from caselight.models.registry import load_model
from caselight.store.store import DATABASE_FILE, Store
from tests.clinic import faults
from tests.programs import in_namespaces

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return faults.make_library(tmp_path_factory.mktemp("template"))


@pytest.fixture
def store(template, tmp_path):
    with closing(Store(shutil.copytree(template, tmp_path / "library"))) as store:
        yield store


def readings(store, table):
    with gather([table]) as found:
        return list(Reader(store, load_model(store)).read(found.items))


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def open_to_others(folder):
    if sys.platform != "win32":
        return [path for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077]
    import win32api
    import win32security as security

    user = security.LookupAccountName(None, win32api.GetUserName())[0]
    own = "S-1-5-18", "S-1-5-32-544", security.ConvertSidToStringSid(user)  # system, administrators
    listed = security.GetFileSecurity(str(folder), security.DACL_SECURITY_INFORMATION)
    entries = listed.GetSecurityDescriptorDacl()
    accounts = (entries.GetAce(each)[2] for each in range(entries.GetAceCount()))
    return [each for each in map(security.ConvertSidToStringSid, accounts) if each not in own]


def test_a_restored_library_gives_the_same_readings_and_keeps_its_settings(
    store, template, tmp_path
):
    faults.signing(store, None, lambda _: None)
    (store.folder / "clinic.toml").write_text("[letterhead]")
    Library(store.folder).backup(tmp_path / "backup")
    before = contents(tmp_path / "backup")
    assert Library(tmp_path / "new").restore(tmp_path / "backup").problems == []
    assert contents(tmp_path / "backup") == before
    with closing(Store(tmp_path / "new")) as restored:
        table = template.with_name("visit.csv")
        assert readings(restored, table) == readings(store, table)
        assert faults.counts(restored) == faults.counts(store)
    assert (tmp_path / "new/clinic.toml").read_text() == "[letterhead]"


def test_a_backup_taken_while_others_write_is_whole(store, template, tmp_path):
    begun = threading.Event()
    with ThreadPoolExecutor() as pool:
        adding = pool.submit(
            Library(store.folder, progress=lambda *_: begun.set()).add,
            template.with_name("new.csv"),
        )
        begun.wait()
        faults.signing(store, None, lambda _: None)
        assert Library(store.folder).backup(tmp_path / "backup").problems == []
        assert adding.result().added == faults.NEW
    Library(tmp_path / "new").restore(tmp_path / "backup")
    with closing(Store(tmp_path / "new")) as restored:
        assert (verify(restored), faults.counts(restored)["reports"]) == ([], faults.VISITS)


def test_a_damaged_backup_is_noticed_and_nothing_is_overwritten(store, tmp_path):
    copy = Library(store.folder).backup(tmp_path / "backup").folder
    for refused in (
        lambda: Library(store.folder).backup(copy),
        lambda: Library(store.folder).restore(copy),
    ):
        with pytest.raises(CaselightError, match="never overwritten"):
            refused()
    with pytest.raises(CaselightError, match="no caselight backup"):
        Library(tmp_path / "swapped").restore(store.folder)
    next(copy.glob("images/*/*")).write_bytes(b"rot")
    assert len(Library(tmp_path / "nearly").restore(copy).problems) == 1
    (copy / DATABASE_FILE).write_bytes(
        (copy / DATABASE_FILE).read_bytes().replace(b"mild", b"wild")
    )
    with pytest.raises(CaselightError, match=r"database .* is damaged"):
        Library(tmp_path / "never").restore(copy)
    assert not list(tmp_path.glob("*never*"))


def test_verify_names_each_damaged_or_missing_file(store):
    assert verify(store) == []
    first, second, *_ = sorted(store.folder.glob("images/*/*"))
    first.write_bytes(b"rot")
    second.unlink()
    next(store.model_files.folder.rglob("*.json")).write_text("{}")
    damaged, missing, model = verify(store)
    assert (first.name in damaged, second.name in missing) == (True, True)
    assert ("is damaged" in damaged, "is missing" in missing, "--delete 1" in model) == (True,) * 3


def test_verify_finds_a_damaged_database(store):
    store.close()
    with store.database.path.open("r+b") as file:
        file.seek(4096 * 5)
        file.write(b"\xff" * 4096)
    assert "library.sqlite is damaged" in verify(store)[0]


def test_a_newer_library_is_refused_untouched(store, template):
    store.close()
    with closing(sqlite3.connect(store.database.path)) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    before = contents(store.folder)
    for dry_run in (False, True):
        with pytest.raises(CaselightError, match="newer caselight"):
            Library(store.folder).add(template.with_name("visit.csv"), dry_run=dry_run)
    assert contents(store.folder) == before


def test_a_library_and_its_backup_are_private(store, template, tmp_path):
    Library(store.folder).backup(tmp_path / "backup")
    for folder in (template, tmp_path / "backup"):
        assert open_to_others(folder) == []


def test_two_programs_can_create_and_fill_one_library_at_once(template, tmp_path, cli):
    def run(_):
        return cli("add", tmp_path / "shared", template.with_name("new.csv"), "--json").stdout

    with ThreadPoolExecutor() as pool:
        assert sum(json.loads(out)["added"] for out in pool.map(run, range(2))) == faults.NEW
    with closing(Store(tmp_path / "shared")) as store:
        assert (verify(store), faults.counts(store)["cases"]) == ([], faults.NEW)


@pytest.mark.skipif(sys.platform == "win32", reason="it needs fork")
def test_a_killed_job_loses_nothing_and_finishes_when_run_again():
    command = [sys.executable, "-m", "tests.clinic.faults", "1"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count('"kills": 1') == len(faults.JOBS)


def test_a_full_disk_loses_nothing(template, tmp_path):
    command = [*in_namespaces("--mount"), sys.executable, "-m", "tests.clinic.full_disk"]
    result = subprocess.run(
        [*command, template, tmp_path], cwd=ROOT, capture_output=True, text=True
    )
    assert "Every job finished" in result.stdout, result.stderr[-3000:]


@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_a_library_on_a_failing_disk_is_backed_up_and_the_cause_is_named(template, tmp_path, fault):
    spoil = "cat /dev/zero > disk/filler || true" if fault == "full" else "mount -o remount,ro disk"
    script = f"""mkdir disk; mount -t tmpfs -o size=16m tmpfs disk; cp -a '{template}' disk
        {spoil}
        $0 -m caselight backup disk/library backup; $0 -m caselight prune disk/library --undo"""
    command = [*in_namespaces("--mount"), "bash", "-c", script, sys.executable]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ("Backed up" in result.stdout, f"is {fault}." in result.stderr) == (True, True), result
    restored = Library(tmp_path / "restored")
    assert restored.restore(tmp_path / "backup").problems == []
    assert restored.info() == Library(template).info()


def test_damaged_weights_are_named_and_not_backed_up(tmp_path, cli):
    library = Library(tmp_path / "library")
    library.add(faults.draw_cases(tmp_path, "old", 8))
    library.train(grader="pca", features="dinov2-small")
    for number, file in enumerate(sorted(library.folder.glob("weights/*"))):
        file.write_bytes((whole := file.read_bytes())[:-9] + b"some rot!")
        said = cli("backup", library.folder, copy := tmp_path / f"backup{number}", code=1).stderr
        assert (file.name in said, (copy / "weights" / file.name).exists()) == (True, False)
        assert [file.name in problem for problem in library.verify()] == [True]
        file.write_bytes(whole)
    assert (number, library.backup(tmp_path / "sound").problems) == (1, [])
