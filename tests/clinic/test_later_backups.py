"""A backup beside an earlier one."""

import errno
import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest

from caselight import Library
from tests.clinic import faults


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A library, its backup `disk/first`, and two cases that came after it."""
    folder = tmp_path_factory.mktemp("backed-up")
    library = Library(folder / "library")
    library.add(faults.draw_cases(folder, "old", 8), scale="mild,severe")
    library.train(**faults.PIXELS)
    for name in ("clinic.toml", "weights/own.onnx"):
        (library.folder / name).parent.mkdir(exist_ok=True)
        (library.folder / name).write_text(f"# {name}")
    assert library.backup(folder / "disk/first").notes == []
    library.add(faults.draw_cases(folder, "new", 2))
    return folder


@pytest.fixture
def library(template, tmp_path):
    return Library(shutil.copytree(template / "library", tmp_path / "library"))


@pytest.fixture
def first(template, tmp_path):
    return shutil.copytree(template / "disk/first", tmp_path / "disk/first")


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def written_anew(backup):
    return {name for name in contents(backup) if (backup / name).stat().st_nlink == 1}


def restored(backup):
    library = Library(backup.parents[1] / "restored")
    assert (library.restore(backup).problems, library.verify()) == ([], [])
    return library


def test_only_what_is_new_is_copied_and_it_restores_alone(library, first, tmp_path):
    other = Library(tmp_path / "other")
    other.add(faults.draw_cases(tmp_path, "other", 2))
    other.backup(first.with_name("of another library"))
    second = library.backup(first.with_name("second"))
    new = contents(second.folder).keys() - contents(first).keys()
    always = {Path(name) for name in ("library.sqlite", "backup.json", "clinic.toml")}
    assert (len(new), written_anew(second.folder)) == (2, new | always)
    assert [str(first) in note for note in second.notes] == [True]
    shutil.rmtree(first)
    assert restored(second.folder.rename(first.with_name("moved"))).info() == library.info()


def test_erasing_changes_no_backup_and_the_next_one_lacks_the_patient(library, first, template):
    second = library.backup(first.with_name("second")).folder
    before = contents(first.parent)
    used = restored(second)
    assert written_anew(used.folder) == contents(used.folder).keys()
    used.erase("old-0-id")
    assert contents(first.parent) == before
    third = contents(used.backup(first.with_name("third")).folder).values()
    assert (template / "old1.png").read_bytes() in third
    assert (template / "old0.png").read_bytes() not in third
    assert not any(b"old-0-id" in content for content in third)


def test_damage_on_either_side_is_named_and_not_inherited(library, first):
    theirs, ours, *_ = (file.relative_to(first) for file in first.glob("images/*/*"))
    (first / theirs).write_bytes(b"rot")
    (library.folder / ours).write_bytes(b"rot")
    second = library.backup(first.with_name("second"))
    assert f"{first / theirs} is damaged" in second.notes[0]
    assert [ours.name in problem for problem in second.problems] == [True]
    assert (first / theirs).read_bytes() == b"rot"
    restored(second.folder)


def test_a_disk_without_links_gets_a_whole_copy_and_is_named(library, first, monkeypatch):
    monkeypatch.setattr(os, "link", Mock(side_effect=OSError(errno.EPERM, "Not permitted")))
    second = library.backup(first.with_name("second"))
    assert ["no hard link" in note for note in second.notes] == [True]
    restored(second.folder)


def test_no_backup_shares_a_file_with_the_library(library, first):
    name = next(first.glob("images/*/*")).relative_to(first)
    (first / name).unlink()
    os.link(library.folder / name, first / name)
    assert name in written_anew(library.backup(first.with_name("second")).folder)


def test_an_interrupted_backup_leaves_the_earlier_one_as_it_was(library, first):
    before = contents(first.parent)
    stopped = Library(library.folder, progress=Mock(side_effect=[None] * 5 + [KeyboardInterrupt]))
    with pytest.raises(KeyboardInterrupt):
        stopped.backup(first.with_name("second"))
    assert contents(first.parent) == before
