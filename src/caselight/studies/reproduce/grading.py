"""The esophagitis paper's tables: three projections, two ratios, and repeated splits."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caselight.domain.groups import patient_groups
from caselight.domain.identity import Identity
from caselight.domain.progress import Progress, silent
from caselight.domain.training import TrainOptions
from caselight.grading.distances import DISTANCES
from caselight.grading.fisher import FisherGrader
from caselight.grading.ica import ICAGrader
from caselight.grading.pca import PCAGrader
from caselight.metrics.grades import NO_GRADE
from caselight.metrics.intervals import Rows
from caselight.studies.pages.page import Picture
from caselight.studies.pages.pictures import image_rows
from caselight.studies.pages.provenance import signature
from caselight.studies.reproduce.grading_page import grading_page
from caselight.studies.reproduce.grading_rows import Design, Trial, grading_claims, grading_row
from caselight.studies.reproduce.results import PRODUCT, Reproduction, SavedRuns
from caselight.studies.reproduce.splits import TEST_TENTHS, check_enough_to_grade, grading_split
from caselight.studies.reproduce.study import Study, StudyOptions, open_study

_GRADERS = {"pca": PCAGrader, "fisher": FisherGrader, "ica": ICAGrader}
_REPEATS = {"default": 10, "paper": 1}
_BASIS_IMAGES = 8


@dataclass(frozen=True)
class _Cases:
    vectors: NDArray[np.float32]
    grades: list[str]
    labels: Rows
    groups: dict[str, Rows]
    """For each way to split: "image", and "patient" if patients are known."""


def reproduce_grading(
    source: Path, out: Path, options: StudyOptions | None = None, progress: Progress = silent
) -> Reproduction:
    """Writes grading.md, grading.json and figures to `out`, and resumes from what is there."""
    options = options or StudyOptions()
    first = options.seed
    seeds = range(first, first + (options.repeats or _REPEATS[options.preset]))
    with open_study(source, "grade", options, out, progress) as study:
        grades, labels = _labels(study)
        groups = _ways_to_split(study)
        for way, its_groups in groups.items():
            check_enough_to_grade(labels, its_groups, grades, f"{way}s")
        extractor = study.features.extractor(options.features or "pixels", crop=False)
        vectors = study.features.table(extractor, study.cases).vectors
        cases = _Cases(vectors.astype(np.float32), grades, labels, groups)

        saved = SavedRuns(out / "runs", study.digest)
        designs = _designs(list(groups), with_product=options.product is not None)
        trials: dict[Design, list[Trial]] = {design: [] for design in designs}
        for done, (design, seed) in enumerate(((d, s) for d in designs for s in seeds), 1):
            recipe = extractor.key if design.method != PRODUCT else repr(options.product)
            run = partial(_run, cases, study, options.product, design, seed)
            answers = saved.get(design.method, [asdict(design), seed, recipe, grades], run)
            trials[design].append(Trial(**answers))
            progress("Fitting graders", done, len(designs) * len(seeds))

    rows = {design: grading_row(design, its, grades) for design, its in trials.items()}
    claims = grading_claims(trials)
    split = f"{len(seeds)} of each ratio, by {' and by '.join(groups)}"
    data = f"{study.name}, {len(labels)} images, {study.digest}"
    signed = signature(data, split, options.seed, f"each row's, on {extractor.key}")
    bases = [_basis_images(cases, extractor.side, first)] if extractor.name == "pixels" else []
    page = grading_page(study, grades, rows, claims, bases, signed)
    result = Reproduction(study, signed, list(rows.values()), claims, page)
    result.write(out, "grading")
    return result


def _labels(study: Study) -> tuple[list[str], Rows]:
    present = {entry.grade for entry in study.entries}
    grades = [grade for grade in study.scale.grades if grade in present] if study.scale else []
    return grades, np.array([grades.index(entry.grade or "") for entry in study.entries])


def _ways_to_split(study: Study) -> dict[str, Rows]:
    by_image = patient_groups([Identity()] * len(study.pictures), study.pictures)
    if any(entry.record.patient for entry in study.entries):
        return {"image": by_image, "patient": study.groups}
    study.notes.append("The source names no patients, so it can only be split by image.")
    return {"image": by_image}


def _designs(ways: list[str], with_product: bool) -> list[Design]:
    # The other distances are tried at 70:30, split the stricter way. The product comes last.
    tables = [Design(m, ratio, way) for way in ways for ratio in TEST_TENTHS for m in _GRADERS]
    others = [Design(m, "70:30", ways[-1], other) for m in _GRADERS for other in DISTANCES[1:]]
    product = [Design(PRODUCT, "70:30", way) for way in ways]
    return tables + others + (product if with_product else [])


def _run(
    cases: _Cases, study: Study, product: TrainOptions | None, design: Design, seed: int
) -> dict[str, Any]:
    learn, test = grading_split(cases.labels, cases.groups[design.split_by], design.ratio, seed)
    if product and design.method == PRODUCT:
        return asdict(_product_trial(cases, study, learn, test, replace(product, seed=seed)))
    return asdict(_paper_trial(cases, design, learn, test, seed))


def _paper_trial(cases: _Cases, design: Design, learn: Rows, test: Rows, seed: int) -> Trial:
    grader = _GRADERS[design.method](distance=design.distance, random_state=seed)
    started = perf_counter()
    grader.fit(cases.vectors[learn], cases.labels[learn], cases.groups[design.split_by][learn])
    fitted = perf_counter()
    given = grader.predict(cases.vectors[test])
    ms_each = 1000 * (perf_counter() - fitted) / len(test)
    times = {"fit_seconds": fitted - started, "classify_ms": ms_each}
    return Trial(cases.labels[test].tolist(), given.tolist(), times)


def _product_trial(
    cases: _Cases, study: Study, learn: Rows, test: Rows, options: TrainOptions
) -> Trial:
    graded = [replace(study.cases[row], report=None) for row in learn]
    label_of = {None: NO_GRADE} | {grade: label for label, grade in enumerate(cases.grades)}
    given = [label_of[reading.grade] for reading in study.read_as_product(graded, test, options)]
    return Trial(cases.labels[test].tolist(), given, times={})


def _basis_images(cases: _Cases, side: int, seed: int) -> Picture:
    pca, fisher, ica = (
        grader(random_state=seed).fit(cases.vectors, cases.labels) for grader in _GRADERS.values()
    )
    bases = {
        "Eigenimages": pca.components_,
        "Fisher images": fisher.components_,
        "Independent images": ica.sources_,
    }
    shaped = {name: rows[:_BASIS_IMAGES].reshape(-1, side, side, 3) for name, rows in bases.items()}
    return image_rows(shaped, "basis-images.png")
