"""`caselight export`"""

from pathlib import Path
from typing import Annotated

import typer

from caselight.cli.libraries import working_on
from caselight.cli.options import LibraryPath
from caselight.cli.output import say, show
from caselight.domain.errors import CaselightError


def export(
    library: LibraryPath,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write the files.")],
    formats: Annotated[
        str, typer.Option("--format", help="One or more of pdf, sr, dicom-pdf and fhir: pdf,fhir.")
    ] = "pdf",
    patient: Annotated[str | None, typer.Option(help="Only this patient's reports.")] = None,
    visit: Annotated[int | None, typer.Option(help="Only this visit's report.")] = None,
    research: Annotated[
        bool, typer.Option("--research", help="Write the cases without identities instead.")
    ] = False,
    with_text: Annotated[
        bool, typer.Option("--with-text", help="With --research: keep keywords and reports.")
    ] = False,
) -> None:
    """Write signed reports as files, or the cases as a copy for research."""
    if with_text and not research:
        raise CaselightError("--with-text goes with --research.")
    if research and (patient, visit, formats) != (None, None, "pdf"):
        raise CaselightError(
            "--research takes all cases: leave out --patient, --visit and --format."
        )
    with working_on(library) as opened:
        if research:
            copy = opened.export_research(out, with_text=with_text)
            results, notes, failures = (
                [f"Wrote {copy.cases} cases to {copy.table}."],
                copy.notes,
                copy.failures,
            )
        else:
            names = [name.strip().casefold() for name in formats.split(",")]
            done = opened.export(out, names, patient=patient, visit=visit)
            results, notes, failures = list(map(str, done.files)), [], done.failures
    for message in (*notes, *failures):
        say(message)
    for line in results:
        show(line)
    raise typer.Exit(1 if failures else 0)
