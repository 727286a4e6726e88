"""The cases of one reproduction, chosen from a source and checked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from caselight.domain.case import Case
from caselight.domain.errors import CaselightError, InvalidValueError
from caselight.domain.groups import patient_groups
from caselight.domain.hashing import content_hash
from caselight.domain.progress import Progress
from caselight.domain.protocol_file import ProtocolSource, named_scale, protocol_of_standard
from caselight.domain.reading import Reading
from caselight.domain.scale import Scale, inferred_scale
from caselight.domain.training import TrainOptions
from caselight.features.workers import in_threads
from caselight.intake.batches import check_image
from caselight.intake.entry import Entry, LeftOut
from caselight.intake.options import SourceOptions
from caselight.intake.published import gather_published
from caselight.metrics.intervals import Rows
from caselight.models.dataset import Dataset
from caselight.models.feature_source import FeatureSource
from caselight.models.training.fit import fit_model
from caselight.store.feature_cache import FeatureCache
from caselight.studies.held_out import as_cases, read_held_out
from caselight.studies.pages.provenance import digest

Answer = Literal["grade", "report"]


@dataclass(frozen=True)
class StudyOptions:
    """Where a value is None, each paper has its own default."""

    source: SourceOptions = field(default_factory=SourceOptions)
    scale: str | None = None
    grades: tuple[str, ...] = ()
    """Only the cases of these grades. Empty for all."""
    per_grade: int | None = None
    features: str | None = None
    preset: str = "default"
    repeats: int | None = None
    seed: int = 0
    product: TrainOptions | None = field(default_factory=TrainOptions)
    """How the product's own row is trained. None leaves the row out."""

    def __post_init__(self) -> None:
        if self.preset not in ("default", "paper"):
            raise InvalidValueError(f"The preset is default or paper, not '{self.preset}'.")


@dataclass(frozen=True)
class Study:
    name: str
    entries: list[Entry]
    cases: list[Case]
    """One for each entry."""
    features: FeatureSource
    pictures: list[bytes | str]
    """Equal for copies of one photograph."""
    scale: Scale | None
    notes: list[str]
    left_out: list[LeftOut]

    @property
    def groups(self) -> Rows:
        return patient_groups([case.record.identity for case in self.cases], self.pictures)

    def read_as_product(
        self, learn: list[Case], test: Rows, options: TrainOptions
    ) -> list[Reading]:
        """Trains and reads as a library would, for the row of caselight's own default."""
        is_stated = self.scale is not None and self.scale.organ is not None
        paired = self.scale and self.scale.paired if is_stated else any(c.record.eye for c in learn)
        scales = (self.scale,) if self.scale else ()
        standard = self.scale.name if self.scale else None
        source = protocol_of_standard(standard) or ProtocolSource()
        protocol = replace(source.protocol(standard, bool(paired)), scales=scales)
        model, _ = fit_model(Dataset(learn, protocol), options, self.features)
        cases = [self.cases[row] for row in test]
        return list(read_held_out(model, cases, protocol, self.features))

    @property
    def digest(self) -> str:
        """Changes with any image or anything known of it, but not when the files move."""
        known = [(e.record, e.keywords, e.grade, e.report, e.split) for e in self.entries]
        return digest(
            [[case.image for case in self.cases], known, self.scale and self.scale.to_json()]
        )


@contextmanager
def open_study(
    source: Path, needs: Answer, options: StudyOptions, out: Path, progress: Progress
) -> Iterator[Study]:
    with gather_published(source, options.source, options.grades, progress) as found:
        left_out = [item for item in found.items if isinstance(item, LeftOut)]
        entries = [entry for entry in found.entries if getattr(entry, needs)]
        if not entries:
            raise CaselightError(_nothing_to_use(source, needs, left_out))
        if lacking := len(found.entries) - len(entries):
            found.notes.append(f"{lacking} images have no {needs}, and are not used.")

        scale, entries = _of_wanted_grades(entries, options, left_out, found.notes)
        usable: list[tuple[Entry, str]] = []
        for done, checked in enumerate(in_threads(_checked, entries), start=1):
            if isinstance(checked, LeftOut):
                left_out.append(checked)
            else:
                usable.append(checked)
            progress("Checking images", done, len(entries))
        if not usable:
            raise CaselightError(_nothing_to_use(source, needs, left_out))
        if options.per_grade:
            grades = [entry.grade for entry, _ in usable]
            usable = [usable[row] for row in _sample(grades, options.per_grade, options.seed)]
        entries, images = [entry for entry, _ in usable], [image for _, image in usable]
        name = "/".join(source.resolve().parts[-2 if source.is_file() else -1 :])
        files, cases = {image: entry.file for entry, image in usable}, as_cases(entries, images)
        features = FeatureSource(files.__getitem__, FeatureCache(out / "cache"), None, progress)
        pictures = replace(features, cache=None).pictures(cases)
        yield Study(name, entries, cases, features, pictures, scale, found.notes, left_out)


def _nothing_to_use(source: Path, needs: Answer, left_out: Sequence[LeftOut]) -> str:
    if left_out:
        first = left_out[0]
        return (
            f"No image in {source} can be used. {len(left_out)} were left out, the first being "
            f"{first.source}: {first.cause}"
        )
    flag = "--grade-from COLUMN" if needs == "grade" else "--column report=HEADING"
    return f"No image in {source} has a {needs}. If a column holds it, name it with {flag}."


def _of_wanted_grades(
    entries: list[Entry], options: StudyOptions, left_out: list[LeftOut], notes: list[str]
) -> tuple[Scale | None, list[Entry]]:
    """Returns the scale, and the entries that `--grades` keeps, spelt as the scale spells them."""
    written = list(dict.fromkeys(entry.grade for entry in entries if entry.grade))
    if not written:
        if options.grades or options.per_grade:
            raise CaselightError("--grades and --per-grade need grades. Give --grade-from COLUMN.")
        return None, entries
    scale = named_scale(options.scale) if options.scale else inferred_scale(written)
    spelt = []
    for entry in entries:
        try:
            spelt.append(replace(entry, grade=entry.grade and scale.parse(entry.grade)))
        except InvalidValueError as error:
            left_out.append(entry.left_out(str(error)))
    if not options.grades:
        return scale, spelt

    present = {entry.grade for entry in spelt}
    for grade in options.grades:
        if scale.find(grade) not in present:
            known = ", ".join(grade for grade in scale.grades if grade in present)
            raise CaselightError(f"No case has the grade '{grade}'. Choose --grades from {known}.")
    wanted = tuple(dict.fromkeys(map(scale.parse, options.grades)))
    kept = [entry for entry in spelt if entry.grade in wanted]
    if others := len(spelt) - len(kept):
        notes.append(f"{others} images have other grades, and are not used.")
    return scale if options.scale or scale.ordered else Scale(wanted), kept


def _checked(entry: Entry) -> tuple[Entry, str] | LeftOut:
    checked = check_image(entry)
    return checked if isinstance(checked, LeftOut) else (entry, content_hash(checked[1]))


def _sample(grades: Sequence[str | None], count: int, seed: int) -> list[int]:
    """Returns the rows of `count` cases of each grade."""
    sizes = Counter(filter(None, grades))
    if few := [f"{grade} has {size}" for grade, size in sizes.items() if size < count]:
        raise CaselightError(
            f"Too few cases for {count} of each grade: {', '.join(few)}. Lower --per-grade, or "
            "choose other grades with --grades."
        )
    random = np.random.default_rng(seed)
    rows_of = ([row for row, its in enumerate(grades) if its == grade] for grade in sizes)
    return sorted(int(row) for rows in rows_of for row in random.choice(rows, count, replace=False))
