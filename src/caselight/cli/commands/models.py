"""`caselight models`"""

from dataclasses import asdict
from typing import Annotated

import typer

from caselight import store
from caselight.cli.libraries import working_on
from caselight.cli.options import AsJson, LibraryPath
from caselight.cli.output import say, show_json, show_table


def models(
    library: LibraryPath,
    use: Annotated[
        int | None, typer.Option(metavar="N", help="Switch to this model, or go back to it.")
    ] = None,
    delete: Annotated[
        int | None, typer.Option(metavar="N", help="Remove a model that is damaged, or not in use.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List a library's models side by side, switch between them, or delete one."""
    with working_on(library) as opened:
        if use is not None:
            opened.use_model(use)
            say(f"Model {use} is now in use.")
        if delete is not None:
            opened.delete_model(delete)
            say(f"Model {delete} is deleted.")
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
    checked = grading and "{metric} {score:.2f}, {cases} cases".format(**grading["validation"])
    return (
        f"{model.number} (in use)" if model.current else model.number,
        model.trained_at[:16].replace("T", " "),
        model.summary["cases"],
        f"{grading['chosen']} on {model.summary['features']['grader']}" if grading else "none",
        checked or "",
        drafting["chosen"] or "none",
    )
