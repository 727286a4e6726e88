"""One recipe's held-out estimates on one set, and their scores, for `benchmarks.networks`."""

from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score, roc_auc_score

from benchmarks.judging import OUT, features_of, rows_of
from benchmarks.network_tuning import (
    DEVICE,
    DIAGNOSIS,
    FINDINGS,
    GRADE,
    OUTPUTS,
    Recipe,
    Tuning,
    frozen_features,
    tune_together,
)
from caselight.domain.groups import patient_groups
from caselight.domain.identity import Identity
from caselight.features.backbone import DINOV2_SMALL
from caselight.features.workers import in_threads
from caselight.grading.folds import patient_folds
from caselight.images.decode import decode, read_file
from caselight.images.field import crop_to_field
from caselight.models.same_picture import PictureDigest

PARTS = GRADE, DIAGNOSIS, FINDINGS
ICDR = ("none", "mild", "moderate", "severe", "proliferative")
CATARACT = ("normal", "acceptable", "mild", "moderate", "severe")
KEYWORDS = (
    "cataract",
    "drusen",
    "dry age-related macular degeneration",
    "epiretinal membrane",
    "glaucoma",
    "hypertensive retinopathy",
    "macular epiretinal membrane",
    "myelinated nerve fibers",
    "pathological myopia",
)
"""Those of `odir` with 50 images or more, but for the grades of retinopathy."""


@dataclass(frozen=True)
class Data:
    """A set's train and valid rows."""

    folder: Path
    side: int
    grade: str = ""
    scale: tuple[str, ...] = ICDR
    diagnosis: str = ""
    has_findings: bool = False

    @cached_property
    def rows(self):
        return [row for row in rows_of(self.folder) if row["split"] != "test"]

    @cached_property
    def squares(self):
        def square(row):
            return np.asarray(crop_to_field(decode(read_file(row["file"])), self.side))

        squares = torch.from_numpy(np.stack(list(in_threads(square, self.rows))))
        return squares.to(DEVICE).permute(0, 3, 1, 2).contiguous()

    @cached_property
    def labels(self):
        labels = np.full((len(self.rows), OUTPUTS), np.nan)
        diagnoses = sorted({row.get(self.diagnosis) or "" for row in self.rows} - {""})
        for row, own in zip(self.rows, labels, strict=True):
            if grade := row.get(self.grade):
                own[GRADE] = self.scale.index(grade) > np.arange(GRADE.stop)
            if diagnosis := row.get(self.diagnosis):
                own[DIAGNOSIS] = diagnoses.index(diagnosis) == np.arange(len(own[DIAGNOSIS]))
            if self.has_findings:
                keywords = row["keywords"].replace("，", ",").split(",")
                own[FINDINGS] = np.isin(KEYWORDS, [each.strip() for each in keywords])
        return labels

    @cached_property
    def patients(self):
        """Copies of one picture count as one patient's."""
        pictures = [each.tobytes() for each in features_of(PictureDigest(), self.rows).vectors]
        return patient_groups([Identity(row["patient"]) for row in self.rows], pictures)

    @cached_property
    def folds(self):
        classes = [f"{row.get(self.grade)} {row.get(self.diagnosis)}" for row in self.rows]
        return patient_folds(np.array(classes), self.patients, 5, seed=0)

    def learnt(self, patients, seed):
        """Returns each fold's rows to learn from: all, or those of so many patients."""
        rng, chosen = np.random.default_rng(seed), []
        for rows, _ in self.folds:
            some = rng.permutation(np.unique(self.patients[rows]))[:patients]
            chosen.append(rows[np.isin(self.patients[rows], some)])
        return chosen


@dataclass(frozen=True)
class Trial:
    """One recipe on one set, learnt in each fold from all its patients or from so many."""

    data: str
    recipe: Recipe
    patients: int | None = None


@dataclass(frozen=True)
class Ridge:
    """The product's ridge on frozen features, by default those of `dinov2-small-fine`."""

    data: str
    side: int = 392
    mirrored: bool = True
    taps: tuple[int, ...] = DINOV2_SMALL.taps
    patients: int | None = None
    starter: Recipe | None = None
    """With one, the ridge learns what the starter's estimate leaves over."""


class Search:
    def __init__(self, folder):
        self.sets = {
            "odir": Data(folder / "odir", 448, "dr_grade", ICDR, "diagnosis", has_findings=True),
            "rahim": Data(folder / "rahim", 672, "retinopathy"),
            "csdi": Data(folder / "csdi", 448, "grade", CATARACT),
            "edd": Data(folder / "edd", 448, diagnosis="finding"),
        }
        self.starter, self.features = cache(self._starter), cache(self._features)

    def estimates(self, trial, seed):
        """Returns (views, rows, outputs) of held-out images. A network also views their mirrors."""
        is_ridge = isinstance(trial, Ridge)
        if is_ridge and not (trial.patients or trial.starter):
            seed = 0  # nothing in it is random
        file = OUT / "networks" / f"{_name(trial)}-{seed}.npy"
        if not file.exists():
            estimates = (self._by_ridge if is_ridge else self._by_network)(trial, seed)
            file.parent.mkdir(parents=True, exist_ok=True)
            np.save(file, estimates.astype(np.float16))
        return np.load(file).astype(float)

    def _by_network(self, trial, seed):
        data = self.sets[trial.data]
        networks = self._tuned(data, trial.recipe, data.learnt(trial.patients, seed), seed)
        estimates = np.empty((2, *data.labels.shape))
        for network, (_, held) in zip(networks, data.folds, strict=True):
            squares = data.squares[held]
            estimates[:, held] = network.estimates(squares), network.estimates(squares.flip(3))
        return estimates

    def _by_ridge(self, ridge, seed):
        data = self.sets[ridge.data]
        features = self.features(ridge.data, ridge.side, ridge.mirrored, ridge.taps)
        estimates = np.zeros_like(data.labels)
        if ridge.starter:
            as_it_is = Trial(ridge.data, Recipe(views=0, starter=ridge.starter))
            estimates = self.estimates(as_it_is, seed)[0]
        left = data.labels - estimates
        for learnt, (_, held) in zip(data.learnt(ridge.patients, seed), data.folds, strict=True):
            for part in PARTS:
                if len(rows := learnt[np.isfinite(left[learnt, part.start])]):
                    known = data.labels[rows, part]
                    worth = 1 / (known @ known.sum(0)) if part == DIAGNOSIS else np.ones(len(rows))
                    estimates[held, part] += _ridge(
                        features[rows], left[rows, part], worth / worth.mean(), features[held]
                    )
        return estimates[None]

    def _tuned(self, data, recipe, learnt, seed):
        start = recipe.starter and self.starter(recipe.starter, seed)
        if not recipe.views:
            return [start] * len(learnt)
        known = np.isfinite(data.labels[:, [part.start for part in PARTS]])
        teaches = known @ np.array(recipe.weights) > 0
        return tune_together(
            [
                Tuning(recipe, data.squares, data.labels, rows[teaches[rows]], 5 * seed + n, start)
                for n, rows in enumerate(learnt)
            ]
        )

    def _starter(self, recipe, seed):
        odir = self.sets["odir"]
        return self._tuned(odir, recipe, [np.arange(len(odir.rows))], seed)[0]

    def _features(self, name, side, mirrored, taps):
        squares = self.sets[name].squares
        views = [squares, squares.flip(3)][: 1 + mirrored]
        return sum(frozen_features(view, side, taps) for view in views) / len(views)


def _ridge(features, targets, worth, held):
    targets, worth = (torch.tensor(each, device=DEVICE) for each in (targets, worth[:, None]))
    spread = features.std(0).double()
    spread = spread.clamp(0.1 * spread.mean()) * len(spread) ** 0.5
    centre, usual = (features * worth).mean(0), (targets * worth).mean(0)
    design = (features - centre) / spread * worth.sqrt()
    products = design @ design.T + 2 * torch.eye(len(design), device=DEVICE)
    weights = design.T @ torch.linalg.solve(products, (targets - usual) * worth.sqrt())
    return ((held - centre) / spread @ weights + usual).cpu().numpy()


def scores(data, estimates):
    """Returns (folds, 3): weighted kappa, balanced accuracy and the findings' mean AUC."""
    table = np.full((len(data.folds), 3), np.nan)
    for own, (learnt, held) in zip(table, data.folds, strict=True):
        labels, estimated = data.labels[held], estimates[held]
        if (known := np.isfinite((labels + estimated)[:, GRADE.start])).any():
            ranks = estimated[known, GRADE].sum(1)
            cuts = np.quantile(ranks, 1 - np.nanmean(data.labels[learnt, GRADE], 0))
            truths, given = labels[known, GRADE].sum(1).astype(int), np.searchsorted(cuts, ranks)
            own[0] = cohen_kappa_score(truths, given, labels=range(5), weights="quadratic")
        if (known := np.isfinite((labels + estimated)[:, DIAGNOSIS.start])).any():
            truths, given = (each[known, DIAGNOSIS].argmax(1) for each in (labels, estimated))
            own[1] = balanced_accuracy_score(truths, given)
        if data.has_findings and np.isfinite(estimated[:, FINDINGS]).all():
            own[2] = roc_auc_score(labels[:, FINDINGS], estimated[:, FINDINGS])
    return table


def _name(choices):
    """Names what differs from the defaults, so that a new choice leaves old results valid."""
    own = [(each, getattr(choices, each.name)) for each in fields(choices)]
    return ",".join(
        f"{each.name}={f'({_name(value)})' if isinstance(value, Recipe) else value}"
        for each, value in own
        if value != each.default
    )


@dataclass(frozen=True)
class Row:
    title: str
    shares: dict[Trial | Ridge, float]
    """Whose estimates are averaged. Each counts only for the outputs that it has learnt."""
    seeds: int = 1
    mirrored: bool = False

    @property
    def work(self):
        return sum(each.recipe.work for each in self.shares if isinstance(each, Trial))

    def scores(self, search, seeds):
        """Returns (folds, 3), as the mean over the seeds."""
        data = search.sets[next(iter(self.shares)).data]
        return np.mean([scores(data, self._estimates(search, seed)) for seed in range(seeds)], 0)

    def _estimates(self, search, seed):
        total, worth = 0, np.zeros(OUTPUTS)
        for trial, share in self.shares.items():
            weights = trial.recipe.weights if isinstance(trial, Trial) else (1, 1, 1)
            own = share * np.repeat(np.sign(weights), [part.stop - part.start for part in PARTS])
            total += own * search.estimates(trial, seed)[: 1 + self.mirrored].mean(0)
            worth += own
        return total / np.where(worth, worth, np.nan)
