"""`caselight erase`"""

import sys
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from caselight.cli.options import LibraryPath
from caselight.cli.output import progress_bars, say, show
from caselight.domain.errors import CaselightError

if TYPE_CHECKING:
    from caselight.clinic.safekeeping.erase import Erasure


def erase(
    library: LibraryPath,
    patient: Annotated[str, typer.Option(metavar="ID", help="The patient to erase.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")] = False,
) -> None:
    """Remove a patient for good: cases, reports, features, and models that learnt from them."""
    from caselight.clinic.safekeeping import erase as workflow
    from caselight.store.store import Store

    with closing(Store(library)) as store:
        if not yes:
            say(f"This removes for good: {_counts(workflow.plan_erasure(store, patient))}.")
            say("To go on, type the patient's ID again:")
            if sys.stdin.readline().strip() != patient:
                raise CaselightError("Nothing was erased. Type the ID to confirm, or give --yes.")
        with progress_bars() as progress:
            result = workflow.erase(store, patient, progress=progress)
    show(f"Erased: {_counts(result)}.")
    if result.new_model is not None:
        show(f"Trained model {result.new_model} without this patient.")
    for note in result.notes:
        say(note)


def _counts(erasure: "Erasure") -> str:
    counts = {
        "case": erasure.cases,
        "visit": erasure.visits,
        "signed report": erasure.reports,
        "model": len(erasure.models),
    }
    return ", ".join(f"{n} {thing}{'' if n == 1 else 's'}" for thing, n in counts.items())
