"""`caselight train`"""

from functools import cache
from typing import Annotated

import typer

from caselight.cli.libraries import working_on
from caselight.cli.model_summary import show_model
from caselight.cli.options import AsJson, Cluster, LibraryPath, Seed
from caselight.cli.output import say, show_json


def train(
    library: LibraryPath,
    grader: Annotated[
        str,
        typer.Option(
            help="auto, pca, fisher, ica, ridge, vote, average, logistic, tuned or starter."
        ),
    ] = "auto",
    features: Annotated[
        str,
        typer.Option(
            help="auto, pixels, dinov2-small, dinov2-small-fine, a timm network, FILE.onnx, or "
            "FILE.pth,arch=NAME,size=224,pool=avg."
        ),
    ] = "auto",
    distance: Annotated[
        str,
        typer.Option(help="For pca, fisher and ica: euclidean, cosine, manhattan, mahalanobis."),
    ] = "euclidean",
    drafter: Annotated[
        str, typer.Option(help="auto, phrases, attention, context, karpathy, vinyals, jing or li.")
    ] = "auto",
    drafter_features: Annotated[str, typer.Option(help="As --features, for the drafter.")] = "auto",
    fusion: Annotated[
        str, typer.Option(help="For the papers' drafters: lstm, sum, product or average.")
    ] = "lstm",
    sensitivity: Annotated[
        float, typer.Option(help="The share of those who need referral that are to be referred.")
    ] = 0.9,
    start_from: Annotated[
        str | None,
        typer.Option(metavar="STARTER", help="Begin with this file from now on, or with 'none'."),
    ] = None,
    seed: Seed = 0,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Learn a new model from the cases in use, and make it the current one."""
    with working_on(library, cluster) as opened:
        opened.notes = say_once = cache(say)  # what is said at the start is in the summary too
        if start_from == "none":
            opened.drop_starter()
        model = opened.train(
            grader=grader,
            features=features,
            distance=distance,
            drafter=drafter,
            drafter_features=drafter_features,
            fusion=fusion,
            seed=seed,
            sensitivity=sensitivity,
            start_from=None if start_from == "none" else start_from,
        )
    for line in model.summary.get("starter", ()) if start_from else ():
        say(line)
    for note in (*model.summary["notes"], *model.summary["drafting"].get("notes", ())):
        say_once(note)
    if as_json:
        show_json({"model": model.number, **model.summary})
    else:
        show_model(model.number, model.summary)
    raise typer.Exit(1 if model.summary["left_out"] else 0)
