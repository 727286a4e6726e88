"""`caselight evaluate`"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from caselight.cli.options import AsJson, Columns, DateOrder, Encoding, LibraryPath, Seed, Split
from caselight.cli.output import progress_bars, say, show_json
from caselight.cli.sections import show_sections
from caselight.cli.sources import say_left_out, source_options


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
    seed: Seed = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write evaluation.html here.")
    ] = None,
    encoding: Encoding = None,
    columns: Columns = None,
    date_order: DateOrder = None,
    as_json: AsJson = False,
) -> None:
    """Measure grades and drafts on patients that the model has never seen."""
    from caselight.store.files import make_folder, write_file
    from caselight.store.store import Store
    from caselight.studies.evaluate import evaluate as evaluate_library

    options = source_options(split, encoding, columns, date_order, grade_from=grade_from)
    with closing(Store(library)) as store, progress_bars() as progress:
        if out:
            make_folder(out)  # a bad folder should fail before the long work, not after
        evaluation = evaluate_library(store, sources or (), options, seed, progress)
    for item in evaluation.left_out:
        say_left_out(item)
    if as_json:
        show_json(evaluation.to_json())
    else:
        show_sections(evaluation.tables())
    if out:
        write_file(out / "evaluation.html", evaluation.to_html().encode())
        say(f"Wrote {out / 'evaluation.html'}. It shows patients' images and reports.")
    raise typer.Exit(1 if evaluation.left_out else 0)
