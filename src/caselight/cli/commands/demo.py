"""`caselight demo`"""

from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from caselight import demo as demonstration
from caselight import web
from caselight.cli.output import progress_bars, say, show, show_table
from caselight.domain.reading import Reading


def demo(
    folder: Annotated[Path, typer.Argument(help="Where to put it.")] = Path("caselight-demo"),
    serve: Annotated[bool, typer.Option("--serve", help="Then open the reading room.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
) -> None:
    """Draw synthetic cases, learn from them and read new ones. It needs no data."""
    with progress_bars() as progress:
        shown = demonstration.demonstrate(folder, say, progress)
    show("These cases are synthetic. They show how caselight works, and nothing of its accuracy.")
    for each in shown:
        show()
        if each.pictures is None:
            _show_visits(each.readings)
        else:
            _show_images(each.readings[:4])
            show(f"All {len(each.readings)}, each beside its nearest cases: {each.pictures}")
    libraries = [each.library for each in shown]
    if serve:
        web.serve(libraries, "127.0.0.1", port)
    else:
        show(f"\nTo review and sign them: caselight serve {' '.join(map(str, libraries))}")


def _show_visits(readings: list[Reading]) -> None:
    rows = []
    for _, group in groupby(readings, lambda reading: reading.visit):
        first = (images := list(group))[0]
        sites = {image.site.name: image.site.grades for image in images if image.site}
        grades = "\n".join(
            f"{name}: {', '.join(f'{key} {each.grade}' for key, each in by_scale.items())}"
            for name, by_scale in sites.items()
            if by_scale
        )
        outcome = first.outcome.title if first.outcome else None
        rows.append((first.patient, str(len(images)), grades, outcome))
    show_table(("Patient", "Images", "Grades", "Outcome"), rows)


def _show_images(readings: list[Reading]) -> None:
    show_table(
        ("Image", "Grade", "Nearest cases", "Draft"),
        (
            (Path(r.source).stem, r.grade, " ".join(str(n.case) for n in r.nearest), r.draft)
            for r in readings
        ),
    )
