"""Recipes for the tuned network, against a plain one. It uses no test rows.

python -m benchmarks.networks DATA_FOLDER [WORD ...]

Words choose the tables whose titles hold them. A row is five tunings for each seed: a quarter of a
minute on an H100, and about an hour on two cores. Estimates stay in benchmarks/out, so nothing
is tuned twice. To try a recipe, add a row to `tables`.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import sem

from benchmarks.network_trials import Ridge, Row, Search, Trial
from benchmarks.network_tuning import Recipe


def costing(times, recipe, **changes):
    """Returns the changed recipe, with views that make it so many times the plain one's work."""
    recipe = replace(recipe, **changes)
    return replace(recipe, views=int(round(recipe.views * times * Recipe().work / recipe.work, -2)))


def tables():
    """Returns each table's rows. The first is what the others are compared with."""
    joint = Recipe(weights=(4, 1, 9))
    revised = replace(joint, pooling="own", rare_findings=True, rate=3e-5)
    recommended = replace(revised, head_rate=3e-3)
    turned = {"turn": 180, "zoom": 0.1}
    small = Recipe(pooling="own", rate=3e-5, views=2400, **turned)
    gentle = replace(small, starter=revised, views=1200, rate=1e-5, head_rate=2e-4)
    convolutional = replace(joint, convolutional="tf_efficientnetv2_b0.in1k", rare_findings=True)
    convolutional = replace(convolutional, views=16000, batch=16, rate=7e-4, **turned)
    today = [Trial("odir", Recipe()), Trial("odir", Recipe(weights=(0, 1, 0)))]
    winner, ridge = Trial("odir", recommended), Ridge("odir", 224, mirrored=False)
    on_trunk = replace(ridge, side=336, taps=(2, 4, 6))

    def odir(title, recipe, seeds=1, *, times=1, **changes):
        return Row(title, {Trial("odir", costing(times, recipe, **changes)): 1}, seeds)

    def alone(title, trial):
        return Row(title, {trial: 1}, 3)

    def rahim(patients, views):
        own = Trial("rahim", replace(small, views=views), patients)
        frozen = Ridge("rahim", patients=patients)
        return [
            alone("Ridge", frozen),
            alone("Tuned", own),
            Row("Tuned, with ridge", {own: 0.7, frozen: 0.3}, 3),
            alone("Starter, only recut", Trial("rahim", Recipe(views=0, starter=revised))),
            alone("Starter, and ridge on what it leaves", replace(frozen, starter=revised)),
            alone("Starter, tuned gently", Trial("rahim", gentle, patients)),
        ]

    def library(data, recipe, patients=None):
        own, frozen = Trial(data, recipe, patients), Ridge(data, patients=patients)
        both = Row("Tuned, with ridge", {own: 0.7, frozen: 0.3}, 3)
        return [alone("Ridge", frozen), alone("Tuned", own), both]

    def cheaper(data, patients=None):
        fine = Ridge(data, patients=patients)
        changes = {
            "Two views at 392 pixels": {},
            "One view": {"mirrored": False},
            "Two views at 280 pixels": {"side": 280},
            "Two views at 336 pixels": {"side": 336},
            "Two views, as far as block 8": {"taps": (3, 5, 8)},
            "Two views, as far as block 6": {"taps": (2, 4, 6)},
            "One view at 224 pixels": {"side": 224, "mirrored": False},
        }
        return [alone(title, replace(fine, **its)) for title, its in changes.items()]

    return {
        "odir, one pass": [
            Row("Recommended, with ridge", {winner: 0.7, ridge: 0.3}, 3),
            Row("With ridge on its own frozen blocks", {winner: 0.7, on_trunk: 0.3}, 3),
            alone("Ridge alone", ridge),
            alone("Ridge alone, on those blocks", on_trunk),
        ],
        **{
            f"cheaper features, {data}, {patients or 'all'} patients": cheaper(data, patients)
            for data, patients in [
                ("rahim", None),
                ("rahim", 50),
                ("odir", 300),
                ("csdi", None),
                ("edd", None),
            ]
        },
        "odir, against the plain recipe": [
            Row("A network for each scale", dict.fromkeys(today, 1), 3),
            Row("The same, with ridge", {**dict.fromkeys(today, 0.7), ridge: 0.3}, 3),
            odir("Joint", joint, 3),
            odir("Revised", revised, 3),
            odir("Recommended", recommended, 3),
            Row("Recommended, with ridge", {winner: 0.7, ridge: 0.3}, 3),
            odir("The grade alone, at half the rate", Recipe(), rate=3e-5),
        ],
        "odir, changes to the joint recipe": [
            odir("Joint", joint, 3),
            odir("Attention for each output", joint, 3, pooling="own"),
            odir("Rare findings more often", joint, 3, rare_findings=True),
            odir("Rate 2.5e-5", joint, 3, rate=2.5e-5),
            odir("Rate 1.5e-4", joint, rate=1.5e-4),
            odir("Any rotation, and zoom", joint, 2, **turned),
            odir("Rotation by 20°, and zoom", joint, turn=20, zoom=0.1),
            odir("Less colour, no blur", joint, colour=0.3, blurred=0),
            odir("More views, at 252 pixels", joint, side=252),
            odir("More views, of half the patches", joint, kept=0.5),
            odir("Fewer views, at 448 pixels", joint, side=448),
            odir("Blocks 1 to 6", joint, frozen=0, depth=6),
            odir("Blocks 4 to 9", joint, frozen=3),
            odir("Blocks 9 to 12", joint, frozen=8, depth=12),
        ],
        "odir, changes to the revised recipe": [
            odir("Revised", revised, 3),
            odir("Head's rate 3e-3", recommended, 3),
            odir("Head's rate 1e-2", revised, head_rate=1e-2),
            odir("Head's rate 3e-4", revised, head_rate=3e-4),
            odir("Rate 1.2e-5", revised, rate=1.2e-5),
            odir("Averaged weights", revised, 2, averaged=0.4),
            Row("Four fifths of the patients", {Trial("odir", revised, 1300): 1}, 3),
            odir("Twice the views", revised, times=2),
            odir("Twice the views, any rotation, zoom", revised, times=2, **turned),
            odir("Twice the work, at 392 pixels", revised, times=2, side=392),
            odir("More views, at 280 pixels", revised, side=280),
            odir("More views, of 0.7 of the patches", revised, kept=0.7),
            odir("Blocks 7 and 8", revised, depth=8),
            odir("Blocks 8 to 10", revised, frozen=7, depth=10),
            odir("Blocks 4 to 9, the lower ones slower", revised, frozen=3, rate_decay=0.6),
            odir("Local contrast raised", revised, contrast=2),
            odir("Rare classes more often still", revised, rarity=0.75),
            odir("The grade's loss four times", revised, weights=(16, 1, 9)),
            odir("Batches of 4", revised, batch=4),
            odir("Batches of 16", revised, batch=16),
        ],
        "odir, changes to the recommended recipe": [
            odir("Recommended", recommended, 3),
            odir("Twice the views", recommended, 3, times=2),
            Row("Read with its mirror image", {winner: 1}, 3, mirrored=True),
            Row("EfficientNetV2-B0 instead", {Trial("odir", convolutional): 1}, 2),
            Row("EfficientNetV2-B0 beside it", {winner: 0.7, Trial("odir", convolutional): 0.3}, 2),
        ],
        "rahim": [
            *rahim(None, 2400),
            alone("Tuned by the plain recipe", Trial("rahim", Recipe(views=1200))),
            alone("Tuned, no rotation or zoom", Trial("rahim", replace(small, turn=0, zoom=0))),
            alone("Starter, tuned on tiles", Trial("rahim", replace(gentle, side=672, tiles=2))),
            Row("Frozen tiles", {Trial("rahim", replace(small, side=672, tiles=2, frozen=9)): 1}),
        ],
        "rahim, 50 patients": rahim(50, 1200),
        "odir, 300 patients": library("odir", replace(revised, views=2400), 300),
        "csdi": library("csdi", small),
        "edd": library("edd", replace(small, weights=(0, 1, 0))),
    }


def lines(search, rows):
    """Gives each figure, and its gain on the same folds and seeds with a standard error by fold."""
    yield "| Recipe | Work | Seeds | Weighted kappa | Balanced accuracy | Findings' AUC |"
    yield "| --- " * 6 + "|"
    for row in rows:
        own = row.scores(search, row.seeds)
        cells = [row.title, f"{row.work / Recipe().work:.1f}", str(row.seeds)]
        for figure, gain in zip(
            own.mean(0), (own - rows[0].scores(search, row.seeds)).T, strict=True
        ):
            cells.append("" if np.isnan(figure) else f"{figure:.3f}")
            if row is not rows[0] and np.isfinite(gain).all():
                cells[-1] += f" ({gain.mean():+.3f} ± {sem(gain):.3f})"
        yield f"| {' | '.join(cells)} |"


def main(folder, words):
    search = Search(folder)
    for title, rows in tables().items():
        if all(word in title for word in words):
            print(f"\n{title}\n")
            for line in lines(search, rows):
                print(line, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
