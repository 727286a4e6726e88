"""`caselight info`"""

from typing import Annotated

import typer

from caselight import clinic
from caselight.cli.libraries import working_on
from caselight.cli.model_summary import show_model
from caselight.cli.options import AsJson, LibraryPath
from caselight.cli.output import say, show, show_json, show_table


def info(
    library: LibraryPath,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check the database and every file for damage.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show what a library holds."""
    with working_on(library) as opened:
        contents, problems = opened.info(), opened.verify() if verify else []
    if as_json:
        show_json({**contents, "problems": problems} if verify else contents)
    else:
        _show(contents)
    for problem in problems or (["Nothing is damaged or missing."] if verify else []):
        say(problem)
    raise typer.Exit(1 if problems else 0)


def _show(held: "clinic.LibraryInfo") -> None:
    show(
        f"{held['cases']} cases in use: {held['graded']} with a grade, {held['reports']} with a "
        f"report, of {held['patients']} known patients. {held['retired']} retired."
    )
    if protocol := held["protocol"]:
        show(f"Protocol: {protocol['title']} ({protocol['name'] or 'its own'}).")
    else:
        show("No protocol, so no rule gives an outcome: see `caselight protocol --help`.")
    for scale in held["scales"].values():
        order = "ordered" if scale["ordered"] else "unordered"
        show(f"\nScale: {scale['name'] or 'its own'}, {order}.")
        show_table((scale["label"], "Cases"), scale["cases"].items())
    if any(held["organs"].values()):
        show()
        show_table(("Organ", "Cases"), held["organs"].items())
    show()
    if held["model"] and held["training"]:
        show_model(held["model"], held["training"])
    else:
        show("No model in use: run `caselight train`.")
