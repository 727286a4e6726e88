"""`caselight export`"""

from pathlib import Path
from typing import Annotated

import typer

from caselight.cli.libraries import working_on
from caselight.cli.options import LibraryPath
from caselight.cli.output import say, show
from caselight.domain.errors import CaselightError
from caselight.library import Library

_Detail = Annotated[str | None, typer.Option(help="Tells apart two people with one ID.")]


def export(
    library: LibraryPath,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write the files.")],
    formats: Annotated[
        str,
        typer.Option(
            "--format", help="One or more of pdf, letter, csv, sr, dicom-pdf and fhir: pdf,letter."
        ),
    ] = "pdf",
    patient: Annotated[str | None, typer.Option(help="Only this patient's reports.")] = None,
    name: _Detail = None,
    birth_date: _Detail = None,
    sex: _Detail = None,
    issuer: _Detail = None,
    visit: Annotated[int | None, typer.Option(help="Only this visit's report.")] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="DAY", help="Only those signed since YYYY-MM-DD, today or yesterday."),
    ] = None,
    research: Annotated[
        bool, typer.Option("--research", help="Write the cases without identities instead.")
    ] = False,
    with_text: Annotated[
        bool, typer.Option("--with-text", help="With --research: keep keywords and reports.")
    ] = False,
    held_back: Annotated[
        bool,
        typer.Option("--held-back", help="With --research: write only the images to look at."),
    ] = False,
    passed: Annotated[
        list[Path] | None,
        typer.Option("--pass", metavar="PATH", help="With --research: these show no name."),
    ] = None,
) -> None:
    """Write signed reports as files, or the cases as a copy for research."""
    if (with_text or held_back or passed) and not research:
        raise CaselightError("--with-text, --held-back and --pass go with --research.")
    details = {"name": name, "birth_date": birth_date, "sex": sex, "issuer": issuer}
    chosen = patient, visit, since, *details.values()
    if research and (formats != "pdf" or any(each is not None for each in chosen)):
        raise CaselightError("--research takes all cases: name no patient, visit, day or format.")
    failures: list[str] = []
    with working_on(library) as opened:
        if passed:
            say(f"Images passed: {opened.pass_images(*passed)}.")
        if held_back:
            results = [f"Wrote {len(opened.export_held_back(out))} images to {out}."]
            say(f"Delete each that shows a name. Then export with --research --pass {out}.")
        elif research:
            results, failures = _research_copy(opened, out, with_text)
        else:
            names = [each.strip().casefold() for each in formats.split(",")]
            done = opened.export(out, names, patient=patient, visit=visit, since=since, **details)
            for note in done.notes:
                say(note)
            results, failures = list(map(str, done.files)), done.failures
    for message in failures:
        say(message)
    for line in results:
        show(line)
    raise typer.Exit(1 if failures else 0)


def _research_copy(library: Library, out: Path, with_text: bool) -> tuple[list[str], list[str]]:
    """Returns the lines that tell the result, and those that name what was left out."""
    copy = library.export_research(out, with_text=with_text)
    for note in copy.notes:
        say(note)
    left_out = [*copy.failures, *copy.held_back.values()]
    if copy.held_back:
        left_out.append("To look at the held-back images: --research --held-back --out FOLDER.")
    return [f"Wrote {copy.cases} cases to {copy.table}."], left_out
