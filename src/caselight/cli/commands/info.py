"""`caselight info`"""

from typing import Annotated, Any

import typer

from caselight.cli.model_summary import show_model
from caselight.cli.options import AsJson, LibraryPath
from caselight.cli.output import progress_bars, say, show, show_json, show_table
from caselight.library import Library


def info(
    library: LibraryPath,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check the database and every file for damage.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show what a library holds."""
    with progress_bars() as progress:
        opened = Library(library, progress=progress)
        facts = opened.info()
        if verify:
            facts["problems"] = opened.verify()
    if as_json:
        show_json(facts)
    else:
        _show_facts(facts)
    for problem in facts.get("problems", ()):
        say(problem)
    if facts.get("problems"):
        raise typer.Exit(1)
    if verify:
        say("Nothing is damaged or missing.")


def _show_facts(facts: dict[str, Any]) -> None:
    show(
        f"{facts['cases']} cases in use: {facts['graded']} with a grade, {facts['reports']} with a "
        f"report, of {facts['patients']} known patients. {facts['retired']} retired."
    )
    if scale := facts["scale"]:
        order = "ordered" if scale["ordered"] else "unordered"
        show(f"Scale: {scale['name'] or 'its own'}, {order}.")
        show_table(("Grade", "Cases"), facts["grades"].items())
    if facts["model"]:
        show_model(facts["model"], facts["training"])
    else:
        show("No model yet: run `caselight train`.")
