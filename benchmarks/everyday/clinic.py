"""A retinopathy clinic of `odir` photographs, and all that an action needs before it is timed."""

import csv
import itertools
import os
import shutil
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.everyday.timing import free_port, listening
from benchmarks.judging import OUT, rows_of
from caselight import Library
from caselight.domain.hashing import file_hash
from caselight.features.table import load_extractor
from caselight.models.training.tune import WORTH_TUNING
from caselight.server.second_reader import SecondReader
from caselight.store.feature_cache import FeatureCache
from tests.images.pictures import dicom, dicom_bytes

HOME = OUT / "everyday"
CASES, SIGNED_VISITS, NEW_IMAGES = 200, 10, 10
"""At the usual size."""
WAITING_VISITS = 14
STORESCP = "pynetdicom", "storescp", "--bind-address", "127.0.0.1"
_NEVER_CHANGED = {"images", "models", "weights"}


def write_table(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w", encoding="utf-8", newline="") as opened:
        table = csv.DictWriter(opened, rows[0])
        table.writeheader()
        table.writerows(rows)
    return file


def read_waiting(library):
    """Does what the reading room does in the background."""
    with library.opened() as store:
        (reader := SecondReader(store)).read_all_due()
    assert not reader.problem, reader.problem


def _assessment(grade, words):
    """Returns all that a doctor must say of an eye before signing."""
    grades = {"retinopathy": grade, "maculopathy": "absent"}
    return {"gradable": True, "grades": grades, "text": f"The view is clear. It shows {words}."}


class Clinic:
    """Its library is built once. Each action gets a copy, in `folder`.

    A property makes what it gives, so that a command's template can name it.
    """

    def __init__(self, data, times):
        self.data, self.times, self.home = data, times, HOME / f"times-{times}"
        self.folder, self.kept = self.home / "work" / "eyes", self.home / "eyes"
        self.new, self.starter = self.home / "new", self.home / "starter.safetensors"
        self.held_back, self.first_forty = self.home / "held-back", self.home / "forty.csv"
        self.library = Library(self.folder, notes=lambda _: None)
        self.signed_visits = SIGNED_VISITS * times
        # Naming what the light install chooses by itself keeps a large library from tuning.
        self.features = "auto" if CASES * times < WORTH_TUNING else "dinov2-small"
        self._numbers, self._programs = itertools.count(), ExitStack()

    def prepare(self):
        if not self.kept.exists():
            shutil.rmtree(self.home, ignore_errors=True)
            with self._programs:
                self._build()

    def __enter__(self):
        self._waiting = itertools.count(self.signed_visits + 1)
        self._signed = itertools.count(2)
        shutil.rmtree(self.folder.parent, ignore_errors=True)
        shutil.copytree(self.kept, self.folder, copy_function=self._link_or_copy)
        return self

    def __exit__(self, *_):
        self._programs.close()

    def __getitem__(self, name):
        return getattr(self, name)

    @property
    def out(self):
        return self.folder.parent / f"out-{next(self._numbers)}"

    @property
    def image(self):
        return min(self.new.glob("*.jpg"))

    @property
    def empty(self):
        with (library := Library(self.out)).opened(create=True):
            return library

    @property
    def backup(self):
        self.library.backup(folder := self.out)
        return folder

    @property
    def waiting(self):
        """The number of an open visit that the model has read."""
        return next(self._waiting)

    @property
    def diseased(self):
        """An open visit whose every image has a grade with spots to show."""
        visits = map(self.library.visit, itertools.count(self.signed_visits + WAITING_VISITS, -1))
        return next(
            v.id for v in visits if {i.reading.grade for i in v.images}.isdisjoint({None, "none"})
        )

    @property
    def signed(self):
        return next(self._signed)

    @property
    def assessed(self):
        sites = dict.fromkeys(("left", "right"), _assessment("mild", "a few microaneurysms"))
        return self.library.edit(*self.latest(self.waiting), changes={"sites": sites}).id

    @property
    def amending(self):
        return self.library.begin_amendment(*self.latest(self.signed)).id

    @property
    def dismissed(self):
        return self.library.dismiss(*self.latest(self.waiting)).id

    @property
    def one_of_two(self):
        """An open visit whose patient has the next one too."""
        first = self.library.visit(self.waiting)
        self.library.set_record(*self.latest(self.waiting), replace(first.record, date=None))
        return first.id

    @property
    def patient(self):
        return self.library.visit(self.signed).record.patient

    @property
    def report(self):
        return self.library.removals()[0].report

    @property
    def pacs_port(self):
        port = free_port()
        self._programs.enter_context(listening(port, *STORESCP, port, "--ignore"))
        return port

    @property
    def with_pacs(self):
        """The library's folder, once it has a PACS and nothing to remove from it."""
        self.configure(f'[pacs]\nhost = "127.0.0.1"\nport = {self.pacs_port}\ntitle = "PACS"')
        for removal in self.library.removals():
            self.library.confirm_removal(removal.report)
        return self.folder

    @property
    def dicom_files(self):
        (folder := self.out).mkdir()
        for row in rows_of(self.new):
            header = {"PatientID": row["patient"], "ImageLaterality": row["eye"][0].upper()}
            content = dicom_bytes(dicom(np.array(Image.open(row["file"])), **header))
            (folder / row["image"]).with_suffix(".dcm").write_bytes(content)
        return folder

    def configure(self, text):
        (self.folder / "clinic.toml").write_text(text)

    def latest(self, visit):
        """Returns what every change of a visit begins with: its number and its revision."""
        return visit, self.library.visit(visit).revision

    def _link_or_copy(self, source, target):
        is_fixed = Path(source).relative_to(self.kept).parts[0] in _NEVER_CHANGED
        (os.link if is_fixed else shutil.copy2)(source, target)

    def _build(self):
        library, patients = self.library, _patients(self.data / "odir")
        sizes = NEW_IMAGES * self.times // 2, self.signed_visits, WAITING_VISITS
        new, signed, waiting = ([next(patients) for _ in range(size)] for size in sizes)
        older = itertools.islice(patients, CASES * self.times // 2 - len(signed) - 1)

        # Two close-ups with no border, which the audit lists and a research copy holds back.
        close_ups = [row | {"image": self.home / f"{row['eye']}.png"} for row in next(patients)]
        self.new.mkdir(parents=True)
        for row, other in zip(close_ups, new[0], strict=True):
            Image.open(other["image"]).crop((64, 64, 192, 192)).save(row["image"])
        library.add(self._table([close_ups]), protocol="diabetic-eye")
        library.export_held_back(self.held_back)
        for row in itertools.chain(*new):
            row["image"] = Path(shutil.copy(row["image"], self.new)).name
        write_table(self.new / "cases.csv", [*itertools.chain(*new)])

        # A first, quick model reads the visits that are then signed.
        library.add(self._table(itertools.islice(older, 20), "forty"))
        library.train(grader="pca", features="pixels", drafter_features="pixels")
        library.add(self._table(older))
        numbers = library.queue(self._table(signed)).visits
        read_waiting(library)
        for number, rows in zip(numbers, signed, strict=True):
            sites = {row["eye"]: _assessment(row["retinopathy"], row["keywords"]) for row in rows}
            library.edit(*self.latest(number), changes={"sites": sites})
            library.sign(*self.latest(number), confirmed=True)
            if number == 1:
                self._misfile(number)
        library.queue(self._table(waiting))

        self._carry_features(OUT / "features", self.folder / "cache")
        library.train(features=self.features)
        library.audit()  # which caches the pixels that the first, quick model has not
        read_waiting(library)
        self._carry_features(self.folder / "cache", OUT / "features")
        # From a copy, since a library refuses its own starter.
        Library(shutil.copytree(self.folder, self.out)).export_starter(self.starter)
        self.folder.rename(self.kept)

    def _misfile(self, number):
        library, settings = self.library, self.with_pacs / "clinic.toml"
        library.deliver()
        settings.unlink()
        visit = library.begin_amendment(*self.latest(number))
        visit = library.set_record(number, visit.revision, replace(visit.record, patient="MRN 42"))
        library.edit(number, visit.revision, reason="Wrong patient.")
        library.sign(*self.latest(number), confirmed=True)

    def _table(self, patients, name="cases"):
        return write_table(self.home / f"{name}.csv", [*itertools.chain(*patients)])

    def _carry_features(self, source, target):
        """The network takes a fixed time for each image, so its results are kept between runs."""
        name = "dinov2-small-fine" if self.features == "auto" else self.features
        key, images = load_extractor(name).cache_key, self.folder.glob("images/*/*")
        known = FeatureCache(source).get(key, [*map(file_hash, images)])
        FeatureCache(target).put(key, dict(known))


def _patients(folder):
    """Gives the two rows of each patient whose eyes are both graded, with a day in the past."""
    by_patient = defaultdict(list)
    for row in rows_of(folder):
        day = date.today() - timedelta(days=int(row["patient"]) % 500)
        kept = {name: row[name] for name in ("patient", "eye", "age", "sex", "keywords")}
        added = {"image": row["file"].absolute(), "date": day, "retinopathy": row["dr_grade"]}
        by_patient[row["patient"]] += [kept | added] if row["dr_grade"] else []
    return (rows for rows in by_patient.values() if len(rows) == 2)
