"""`caselight due`"""

from dataclasses import asdict
from typing import Annotated

import typer

from caselight import clinic
from caselight.cli.libraries import working_on
from caselight.cli.options import AsJson, LibraryPath
from caselight.cli.output import say, show, show_json, show_table


def due(
    library: LibraryPath,
    within: Annotated[int, typer.Option(metavar="DAYS", help="How far to look ahead.")] = 28,
    close: Annotated[
        int | None, typer.Option(metavar="VISIT", help="The patient was seen, or has left.")
    ] = None,
    reopen: Annotated[int | None, typer.Option(metavar="VISIT", help="Undo --close.")] = None,
    as_json: AsJson = False,
) -> None:
    """List who is due or overdue for a recall, a retake or a referral."""
    with working_on(library) as opened:
        for visit, closed in ((close, True), (reopen, False)):
            if visit is not None:
                opened.close_follow_up(visit, closed=closed)
                say(f"The follow-up of visit {visit} is {'closed' if closed else 'open again'}.")
        follow_ups = opened.follow_ups(within)
    if as_json:
        show_json([asdict(each) for each in follow_ups])
    elif follow_ups:
        show_table(("Due", "", "Visit", "Patient", "Name", "Outcome"), map(_row, follow_ups))
    else:
        show(f"Nobody is overdue, or due within {within} days.")


def _row(each: "clinic.FollowUp") -> tuple[object, ...]:
    days = f"{abs(each.days_left)} day{'s' * (abs(each.days_left) > 1)}"
    when = f"{days} overdue" if each.days_left < 0 else f"in {days}" if each.days_left else "today"
    who = each.record.patient, each.record.name or ""
    return each.outcome.due, when, each.visit, *who, each.outcome.title
