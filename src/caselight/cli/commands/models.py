"""`caselight models`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from caselight import store
from caselight.cli.libraries import working_on
from caselight.cli.options import AsJson, LibraryPath
from caselight.cli.output import say, show, show_json, show_table
from caselight.domain.errors import CaselightError


def models(
    library: LibraryPath,
    use: Annotated[
        int | None, typer.Option(metavar="N", help="Switch to this model, or go back to it.")
    ] = None,
    delete: Annotated[
        int | None, typer.Option(metavar="N", help="Remove a model that is damaged, or not in use.")
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="STARTER", help="Write the model in use as a starter for others."),
    ] = None,
    origin: Annotated[str | None, typer.Option(help="For the starter's card: who made it.")] = None,
    licence: Annotated[str | None, typer.Option(help="For its card: how it may be used.")] = None,
    as_json: AsJson = False,
) -> None:
    """List a library's models, switch between them, delete one, or export a starter."""
    if (origin or licence) and not export:
        raise CaselightError("--origin and --licence go on a starter's card. Give --export too.")
    with working_on(library) as opened:
        if use is not None:
            opened.use_model(use)
            say(f"Model {use} is now in use.")
        if delete is not None:
            opened.delete_model(delete)
            say(f"Model {delete} is deleted.")
        if export:
            card = opened.export_starter(export, origin=origin, licence=licence)
            say(f"The starter is in {export}.")
            if as_json:
                show_json(card.model_dump(mode="json"))
            for line in () if as_json else card.lines():
                show(line)
            return
        trained = opened.models()
    if as_json:
        show_json([asdict(model) for model in trained])
    elif trained:
        header = ("Model", "Trained (UTC)", "Cases", "Grader", "On patients held out", "Drafter")
        show_table(header, map(_row, trained))
    else:
        say(f"{library} has no model yet. Run `caselight train {library}`.")


def _row(model: "store.ModelInfo") -> tuple[object, ...]:
    grading, drafting = model.summary["grading"], model.summary["drafting"]
    without = "a starter's, unchecked" if "unchecked" in model.summary else "none"
    checked = grading and "{metric} {score:.2f}, {cases} cases".format(**grading["validation"])
    return (
        f"{model.number} (in use)" if model.current else model.number,
        model.trained_at[:16].replace("T", " "),
        model.summary["cases"],
        f"{grading['chosen']} on {model.summary['features']['grader']}" if grading else without,
        checked or "",
        drafting["chosen"] or "none",
    )
