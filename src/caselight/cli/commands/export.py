"""`caselight export`"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from caselight.cli.options import LibraryPath
from caselight.cli.output import progress_bars, say, show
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
    from caselight.clinic.delivery.export import export_reports
    from caselight.clinic.safekeeping.research import export_research
    from caselight.store.store import Store

    if with_text and not research:
        raise CaselightError("--with-text goes with --research.")
    if research and (patient, visit, formats) != (None, None, "pdf"):
        raise CaselightError(
            "--research takes all cases: leave out --patient, --visit and --format."
        )
    with closing(Store(library)) as store, progress_bars() as progress:
        if research:
            copy = export_research(store, out, with_text=with_text, progress=progress)
            results, notes, failures = (
                [f"Wrote {copy.cases} cases to {copy.table}."],
                copy.notes,
                copy.failures,
            )
        else:
            names = [name.strip().casefold() for name in formats.split(",")]
            done = export_reports(
                store, out, names, patient=patient, visit=visit, progress=progress
            )
            results, notes, failures = list(map(str, done.files)), [], done.failures
    for message in (*notes, *failures):
        say(message)
    for line in results:
        show(line)
    raise typer.Exit(1 if failures else 0)
