"""`caselight models`"""

from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from caselight.cli.options import AsJson, LibraryPath
from caselight.cli.output import say, show_json, show_table

if TYPE_CHECKING:
    from caselight.store.models import ModelInfo


def models(
    library: LibraryPath,
    use: Annotated[
        int | None, typer.Option(metavar="N", help="Switch to this model, or go back to it.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List a library's models side by side, and switch between them."""
    from caselight.models.switch import switch_model
    from caselight.store.store import Store

    with closing(Store(library)) as store:
        if use is not None:
            switch_model(store, use, by="models")
            say(f"Model {use} is now in use.")
        trained = store.models.all()
    if as_json:
        show_json([asdict(model) for model in trained])
    elif trained:
        header = ("Model", "Trained (UTC)", "Cases", "Grader", "On patients held out", "Drafter")
        show_table(header, map(_row, trained))
    else:
        say(f"{library} has no model yet. Run `caselight train {library}`.")


def _row(model: "ModelInfo") -> tuple[object, ...]:
    grading, drafting = model.summary["grading"], model.summary["drafting"]
    checked = grading and "{metric} {score:.2f}, {cases} cases".format(**grading["validation"])
    return (
        f"{model.number} (in use)" if model.current else model.number,
        model.trained_at[:16].replace("T", " "),
        model.summary["cases"],
        f"{grading['chosen']} on {model.summary['features']['grader']}" if grading else "none",
        checked or "",
        drafting["chosen"] or "none",
    )
