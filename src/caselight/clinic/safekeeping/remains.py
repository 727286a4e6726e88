"""Where other patients' records may still name an erased one. Only a person can judge these."""

from collections.abc import Iterable, Iterator
from functools import cache, partial

from caselight.clinic.safekeeping.mentions import Mentions
from caselight.store.transaction import Transaction

_MOST_LISTED = 30


def remains(db: Transaction, mentions: Mentions) -> list[str]:
    """Returns a note on the texts that surely name the patient, and one on those that may."""
    places: dict[bool, dict[str, None]] = {True: {}, False: {}}
    # Most texts are those of many cases.
    may_be_in = cache(partial(mentions.found_in, loosely=True))
    for place, texts in _texts(db):
        for text in filter(may_be_in, filter(None, texts)):
            places[mentions.found_in(text)][place] = None
    told = {
        "These are other patients', and stay, though they name this one": [*places[True]],
        "These have a word of this patient's name, their ID or their birth date, which may be "
        "someone else's, and stay": [each for each in places[False] if each not in places[True]],
    }
    return [f"{what}: {_listed(found)}." for what, found in told.items() if found]


def _texts(db: Transaction) -> Iterator[tuple[str, Iterable[str | None]]]:
    """Gives all that people have typed, or that came as text with a file, with its place."""
    for case in db.cases.all():
        texts = case.report, case.source, case.series, *case.keywords, *case.details.values()
        yield f"case {case.id}", texts
    for case_id, old in db.eraser.earlier_values():
        yield f"the history of case {case_id}", [str(old)]
    for report in db.reports.all():
        keywords = (keyword for site in report.sites for keyword in site.keywords)
        yield f"visit {report.visit}", [report.reason, *report.texts, *keywords]
    for visit in db.visits.all():
        said, place = visit.decisions, f"visit {visit.id}"
        yield place, [visit.reason, said.impression, said.outcome.reason if said.outcome else None]
        yield place, [text for notes in said.notes for text in (notes.text, *notes.keywords)]
        yield place, [image.source for image in visit.images]
    stated = db.left_out.identities()
    for line in db.left_out.lines():
        yield "the worklist's files left out", [line.source, line.cause, str(stated[line.id])]


def _listed(places: list[str]) -> str:
    more = len(places) - _MOST_LISTED
    return ", ".join(places[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
