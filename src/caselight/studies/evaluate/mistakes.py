"""The worst mistakes, as pictures."""

from collections.abc import Mapping, Sequence

from caselight.domain.protocol import Protocol
from caselight.domain.reading import Prediction
from caselight.domain.scale import Scale
from caselight.findings.reader import reader_of
from caselight.metrics.captions import score_pairs
from caselight.metrics.faults import against_inputs, against_reference
from caselight.studies.evaluate.answers import Answer, Scored, SiteAnswer
from caselight.studies.evaluate.figures import drafted
from caselight.studies.pages.page import Card
from caselight.studies.pages.pictures import thumbnail

_SHOWN = 8


def missed_referrals(sites: Sequence[SiteAnswer], protocol: Protocol) -> list[Card]:
    """Returns the sites that needed referral and got none, the most confident first."""
    missed = [site for site in sites if site.needs_referral and site.prediction.refer is False]
    missed.sort(key=lambda site: site.prediction.refer_probability or 0)
    return [
        _card(
            site.worst(protocol.scales[0]),
            ("True grades", _listed(site.grades)),
            (
                "Grades given",
                _listed({k: each.grade for k, each in site.prediction.grades.items()}),
            ),
            ("Chance of need", f"{site.prediction.refer_probability or 0:.0%}"),
        )
        for site in missed[:_SHOWN]
    ]


def worst_grades(scored: Sequence[Scored], scale: Scale) -> list[Card]:
    """Returns the grades that are farthest off, and among equals the most confident."""

    def badness(pair: tuple[Scored, Prediction]) -> tuple[int, float]:
        each, given = pair
        steps = abs(scale.rank(each.truth) - scale.rank(given.grade))
        return steps if scale.ordered else 1, given.probabilities[given.grade]

    wrong = [(s, s.prediction) for s in scored if s.prediction and s.prediction.grade != s.truth]
    return [
        _card(
            each.answer,
            ("True grade", each.truth),
            ("Grade given", f"{given.grade} ({given.probabilities[given.grade]:.0%})"),
            ("Plausible", ", ".join(given.plausible)),
        )
        for each, given in sorted(wrong, key=badness, reverse=True)[:_SHOWN]
    ]


def worst_drafts(answers: Sequence[Answer], protocol: Protocol) -> list[Card]:
    """Returns the drafts with most faults, and among equals the least like their references."""
    answers = [answer for answer in answers if answer.reading.draft is not None]
    reader = reader_of(protocol)
    texts = [drafted(answer, bool(protocol.paired)) for answer in answers]
    likeness = score_pairs([t.reference for t in texts], [t.draft for t in texts]).rouge_l
    faults = [
        [f"{fault} contradicts the inputs" for fault in _found(against_inputs(text, reader))]
        + [
            f"{fault} differs from the reference"
            for fault in _found(against_reference(text, reader))
        ]
        for text in texts
    ]
    imperfect = [row for row in range(len(texts)) if faults[row] or likeness[row] < 1]
    imperfect.sort(key=lambda row: (-len(faults[row]), likeness[row]))
    return [
        _card(
            answers[row],
            ("Keywords", ", ".join(texts[row].keywords)),
            ("Reference", texts[row].reference),
            ("Draft", texts[row].draft),
            ("Faults", "; ".join(faults[row])),
        )
        for row in imperfect[:_SHOWN]
    ]


def _listed(grades: Mapping[str, str | None]) -> str:
    return ", ".join(f"{key} {grade}" for key, grade in grades.items() if grade)


def _found(faults: dict[str, bool]) -> list[str]:
    return [fault for fault, found in faults.items() if found]


def _card(answer: Answer, *details: tuple[str, str | None]) -> Card:
    case = answer.case
    about = (("Image", case.source), ("Patient", case.record.patient), ("Eye", case.record.eye))
    known = [(label, str(detail)) for label, detail in (*about, *details) if detail]
    return Card(thumbnail(answer.file, case.source), known)
