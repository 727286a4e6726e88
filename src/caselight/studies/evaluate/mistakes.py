"""The worst mistakes, as pictures."""

from collections.abc import Sequence

from caselight.domain.scale import Scale
from caselight.metrics.captions import score_pairs
from caselight.metrics.faults import against_inputs, against_reference
from caselight.studies.evaluate.figures import drafted, rank
from caselight.studies.evaluate.trials import Answer
from caselight.studies.pages.page import Card
from caselight.studies.pages.pictures import thumbnail

_SHOWN = 8


def worst_grades(answers: Sequence[Answer], scale: Scale) -> list[Card]:
    """Returns the grades that are farthest off, and among equals the most confident."""

    def steps_off(answer: Answer) -> int:
        steps = abs(rank(answer.entry.grade, scale) - rank(answer.reading.grade, scale))
        return steps if scale.ordered else min(steps, 1)

    def confidence(answer: Answer) -> float:
        return answer.reading.probabilities.get(answer.reading.grade or "", 0.0)

    wrong = [answer for answer in answers if answer.reading.grade and steps_off(answer)]
    wrong.sort(key=lambda answer: (steps_off(answer), confidence(answer)), reverse=True)
    return [
        _card(
            answer,
            ("True grade", answer.entry.grade),
            ("Grade given", f"{answer.reading.grade} ({confidence(answer):.0%})"),
            ("Plausible", ", ".join(answer.reading.plausible)),
        )
        for answer in wrong[:_SHOWN]
    ]


def worst_drafts(answers: Sequence[Answer], scale: Scale | None, paired: bool) -> list[Card]:
    """Returns the drafts with most faults, and among equals the least like their references."""
    answers = [answer for answer in answers if answer.reading.draft is not None]
    texts = [drafted(answer, paired) for answer in answers]
    likeness = score_pairs([t.reference for t in texts], [t.draft for t in texts]).rouge_l
    faults = [
        [f"{fault} contradicts the inputs" for fault in _found(against_inputs(text, scale))]
        + [
            f"{fault} differs from the reference"
            for fault in _found(against_reference(text, scale))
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


def _found(faults: dict[str, bool]) -> list[str]:
    return [fault for fault, found in faults.items() if found]


def _card(answer: Answer, *details: tuple[str, str | None]) -> Card:
    entry = answer.entry
    about = (("Image", entry.source), ("Patient", entry.record.patient), ("Eye", entry.record.eye))
    known = [(label, str(detail)) for label, detail in (*about, *details) if detail]
    return Card(thumbnail(entry.file, entry.source), known)
