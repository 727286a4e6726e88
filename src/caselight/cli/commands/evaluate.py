"""`caselight evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from caselight import store
from caselight.cli.libraries import working_on
from caselight.cli.options import (
    AsJson,
    Columns,
    DateOrder,
    Encoding,
    LibraryPath,
    Seed,
    Split,
    named_columns,
)
from caselight.cli.output import say, say_left_out, show_json
from caselight.cli.sections import show_sections


def evaluate(
    library: LibraryPath,
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[SOURCE...]",
            help="New cases with grades or reports. Without any, the library is cross-validated.",
        ),
    ] = None,
    split: Split = None,
    grade_from: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that holds the true grade.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Also give figures for each value of this column."),
    ] = None,
    seed: Seed = 0,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write evaluation.html and predictions.csv here."),
    ] = None,
    encoding: Encoding = None,
    columns: Columns = None,
    date_order: DateOrder = None,
    as_json: AsJson = False,
) -> None:
    """Measure referrals, grades and drafts on patients that the model has never seen."""
    with working_on(library) as opened:
        if out:
            store.make_folder(out)  # a bad folder should fail before the long work, not after
        evaluation = opened.evaluate(
            *sources or (),
            seed=seed,
            by=by or (),
            split=split,
            grade_from=grade_from,
            encoding=encoding,
            columns=named_columns(columns),
            date_order=date_order,
        )
    for item in evaluation.left_out:
        say_left_out(item)
    if as_json:
        show_json(evaluation.to_json())
    else:
        show_sections(evaluation.tables())
    if out:
        store.write_file(out / "evaluation.html", evaluation.to_html().encode())
        store.write_file(out / "predictions.csv", evaluation.to_csv())
        say(f"Wrote {out / 'evaluation.html'} and predictions.csv. Both hold patients' details.")
    raise typer.Exit(1 if evaluation.left_out else 0)
