"""`caselight erase`"""

import sys
from functools import partial
from typing import Annotated

import typer

from caselight import clinic
from caselight.cli.libraries import working_on
from caselight.cli.options import LibraryPath
from caselight.cli.output import say, show
from caselight.domain.errors import CaselightError

_Detail = Annotated[str | None, typer.Option(help="To tell two people with one ID apart.")]


def erase(
    library: LibraryPath,
    patient: Annotated[str | None, typer.Option(metavar="ID", help="The patient to erase.")] = None,
    name: Annotated[str | None, typer.Option(help="Also for a patient who has no ID.")] = None,
    birth_date: _Detail = None,
    sex: _Detail = None,
    issuer: _Detail = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")] = False,
) -> None:
    """Remove a patient for good: cases, reports, features, and models that learnt from them."""

    def erasure(dry_run: bool) -> "clinic.Erasure":
        with working_on(library) as opened:
            whom = partial(opened.erase, patient, name=name, birth_date=birth_date, sex=sex)
            return whom(issuer=issuer, dry_run=dry_run)

    if not yes:
        plan = erasure(dry_run=True)
        for line in (f"This removes for good: {_described(plan)}", *plan.notes):
            say(line)
        say(f"To go on, type the patient's {'ID' if patient else 'name'} again:")
        if sys.stdin.readline().strip() != (patient or name):
            raise CaselightError("Nothing was erased. Type it to confirm, or give --yes.")
    result = erasure(dry_run=False)
    show(f"Erased: {_described(result)}")
    if result.new_model is not None:
        show(f"Trained model {result.new_model} without this patient.")
    for note in result.notes:
        say(note)


def _described(erasure: "clinic.Erasure") -> str:
    counts = {
        "case": erasure.cases,
        "visit": erasure.visits,
        "signed report": erasure.reports,
        "model": len(erasure.models),
    }
    what = ", ".join(f"{n} {thing}{'' if n == 1 else 's'}" for thing, n in counts.items())
    return "\n  On record with ".join([f"{what}.", *map(str, erasure.identities)])
