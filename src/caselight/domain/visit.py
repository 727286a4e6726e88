"""One patient's images from one examination, on their way to a report."""

import datetime
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from caselight.domain.errors import InvalidValueError, NotFoundError
from caselight.domain.groups import surely_of
from caselight.domain.identity import Identity, differences
from caselight.domain.instance import Instance
from caselight.domain.reading import Reading, Sentence
from caselight.domain.record import Eye, Record
from caselight.domain.report import Part
from caselight.domain.scale import Scale

UNREAD = -1.0
"""The urgency of a visit that nobody has read."""
_CANNOT_TELL = 0.5
MOST_CANDIDATES = 5
"""How many of a patient's latest visits of one day a new image may join."""
EARLIEST_DATE = datetime.date(1880, 1, 1)


class VisitState(StrEnum):
    OPEN = "open"
    SIGNED = "signed"
    AMENDING = "amending"
    DISMISSED = "dismissed"


EDITABLE = (VisitState.OPEN, VisitState.AMENDING)


@dataclass(frozen=True, slots=True)
class VisitImage:
    """The doctor's choices and the model's reading lie apart, so neither overwrites the other."""

    id: int
    image: str
    source: str
    eye: Eye | None = None
    keywords: tuple[str, ...] = ()
    chosen: bool = False
    """Whether the doctor chose the grade. Choosing none is a choice too."""
    chosen_grade: str | None = None
    keyword_grade: str | None = None
    """The grade that the keywords state. It stands until the doctor chooses one."""
    written: str | None = None
    """The doctor's words. While there are none, the draft stands."""
    reading: Reading | None = None
    drafted: tuple[Sentence, ...] = ()
    """The sentences of every draft so far, since the doctor's words may keep any of them."""
    due: bool = True
    """Whether the model has yet to read it as it now stands."""
    case: int | None = None
    instance: Instance | None = None

    @property
    def has_doctors_grade(self) -> bool:
        return self.chosen or self.keyword_grade is not None

    @property
    def grade(self) -> str | None:
        if self.chosen:
            return self.chosen_grade
        return self.keyword_grade or (self.reading.grade if self.reading else None)

    @property
    def draft(self) -> str | None:
        return self.reading.draft if self.reading else None

    @property
    def text(self) -> str:
        return (self.draft or "") if self.written is None else self.written

    @property
    def sentences(self) -> tuple[Sentence, ...]:
        """Returns the drafted sentences that still stand in the text, in its order."""
        standing = [sentence for sentence in self.drafted if sentence.text in self.text]
        return tuple(sorted(standing, key=lambda sentence: self.text.index(sentence.text)))

    def part(self) -> Part:
        frame = self.instance.frame if self.instance else None
        return Part(self.image, self.eye, self.grade, self.text.strip(), self.keywords, frame)


@dataclass(frozen=True, slots=True)
class Visit:
    id: int
    record: Record
    """Without the eye, which belongs to each image."""
    images: tuple[VisitImage, ...]
    """Right eye first, as charts have it."""
    state: VisitState
    revision: int
    """Counts every change. Signing needs the latest, so that nothing is signed unseen."""
    edited_revision: int
    """The latest change by a person. An edit based on anything older is a conflict."""
    edited_by: str | None
    reason: str | None
    """Why it is being amended."""

    def record_of(self, image: VisitImage) -> Record:
        return replace(self.record, eye=image.eye)

    def image(self, image_id: int) -> VisitImage:
        for image in self.images:
            if image.id == image_id:
                return image
        raise NotFoundError(f"Image {image_id} is not in visit {self.id}.")


def check_date(date: datetime.date | None) -> None:
    """Refuses a date out of range. A browser takes a year typed as 24 for the year 0024."""
    latest = datetime.date.today() + datetime.timedelta(days=1)  # the desk may lie further east
    if date and not EARLIEST_DATE <= date <= latest:
        raise InvalidValueError(
            f"The date {date} is not between {EARLIEST_DATE.year} and today. Check its year."
        )


def joined_record(first: Record, second: Record) -> Record | None:
    """Returns all that two records of one visit know, or None where they contradict each other."""
    pairs = (first.patient, second.patient), (first.date, second.date), (first.age, second.age)
    if differences(first.identity, second.identity) or any(len({*p} - {None}) > 1 for p in pairs):
        return None
    return replace(first.filled_from(second), eye=None)


def same_visit(visit: Record, arrival: Record, known: Collection[Identity]) -> Record | None:
    """Returns a visit's record with a new image's, where that image can join it without asking.

    `known` holds the identities under the same ID, any of whom a sparse record might be.
    """
    is_sure = visit.identity in (surely_of(arrival.identity, known) or [arrival.identity])
    return joined_record(visit, arrival) if is_sure else None


def urgency(images: Sequence[VisitImage], scale: Scale | None) -> float:
    """Returns the worst image's urgency, from 0 for healthy to about 1 for the worst grade.

    An image that the model refused lies midway: whatever hides the view may be the disease.
    """
    return max((_urgency(image, scale) for image in images), default=UNREAD)


def _urgency(image: VisitImage, scale: Scale | None) -> float:
    if scale is None or image.grade not in scale.grades:
        return _CANNOT_TELL if image.reading else UNREAD
    chances = {image.grade: 1.0}
    if image.reading and not image.has_doctors_grade:
        chances = image.reading.probabilities
    if not scale.ordered:
        healthy = sum(chances.get(grade, 0.0) for grade in scale.healthy)
        if not scale.healthy:
            return _CANNOT_TELL
        return ((image.grade not in scale.healthy) * 2 + 1 - healthy) / 3
    # A stated order may put the healthy grade last, as in "yes, no".
    order = sorted(scale.grades, key=lambda grade: grade not in scale.healthy)
    expected = sum(rank * chances.get(grade, 0.0) for rank, grade in enumerate(order))
    # The grade decides, and the probabilities order the visits within it.
    return (order.index(image.grade) + expected / len(order)) / len(order)
