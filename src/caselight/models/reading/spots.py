"""The spots of a grade or finding, given only where the model sees that in the picture at all.

Every heat map has a hottest point. In a healthy eye it is the fovea or a vessel's bend.
"""

from pathlib import Path
from threading import Lock

from caselight.assessment.sites import prediction_on
from caselight.domain.errors import CaselightError, InvalidValueError
from caselight.domain.hashing import content_hash
from caselight.domain.places import Sighting
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Reading
from caselight.domain.scale import MAIN
from caselight.images.decode import decode, read_file
from caselight.models.heat import HeatMaps, Subject, counted_with
from caselight.models.predictor import Predictor

_LEAST_PROBABILITY = 0.1
_PICTURES_KEPT = 24


class SpotFinder:
    """It is safe to share between threads. Each `reading` is this predictor's, of the file."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._kept: dict[str, HeatMaps] = {}
        self._mapping = Lock()

    def find(
        self,
        file: Path,
        reading: Reading,
        protocol: Protocol,
        grade: str | None = None,
        scale: str | None = None,
        finding: str | None = None,
    ) -> Sighting:
        """Returns where the model sees a finding, or else a grade: unless one is named, its own."""
        if finding is not None and (grade, scale) != (None, None):
            raise InvalidValueError("Ask for the spots of a grade or of a finding, not both.")
        if reading.reason:
            raise CaselightError(f"The model has not read this image. {reading.reason}")
        if finding is not None:
            return self._of_finding(file, reading, finding)
        return self._of_grade(file, reading, protocol, grade, scale or MAIN)

    def _of_finding(self, file: Path, reading: Reading, name: str) -> Sighting:
        if (chance := reading.finding_probabilities.get(name)) is None:
            known = ", ".join(sorted(reading.finding_probabilities)) or "none"
            raise InvalidValueError(
                f"The model has not learnt the finding '{name!s:.80}'. It knows {known}."
            )
        if chance < _LEAST_PROBABILITY:
            return _unseen(name, chance)
        return self._seen(file, Subject(name, None), chance)

    def _of_grade(
        self, file: Path, reading: Reading, protocol: Protocol, grade: str | None, key: str
    ) -> Sighting:
        scale = protocol.scale_named(key)
        learnt = self._predictor.scales.get(slot := protocol.slot(scale))
        if learnt is None or (own := prediction_on(scale, reading, protocol)) is None:
            raise CaselightError(f"The model does not grade this image on the scale '{scale.key}'.")
        grade, known = own.grade if grade is None else grade, learnt.grader.grades
        if grade not in known:
            raise InvalidValueError(
                f"The model has not learnt the grade '{grade!s:.80}'. It knows {', '.join(known)}."
            )
        if not (counted := counted_with(grade, learnt)):
            return Sighting(grade, own.probabilities[grade], f"“{grade}” has no spots to show")
        chance = sum(own.probabilities.get(each, 0.0) for each in counted)
        # On an ordered scale, the signs of a milder disease are the best that speak for a worse.
        is_given = own.grade == grade or (scale.ordered and counted_with(own.grade, learnt))
        or_worse = " or worse" if len(counted) > 1 else ""
        if chance < _LEAST_PROBABILITY and not is_given:
            return _unseen(grade, chance, or_worse)
        return self._seen(file, Subject(grade, slot), chance, or_worse)

    def _seen(self, file: Path, subject: Subject, chance: float, or_worse: str = "") -> Sighting:
        spots = self._maps_of(file).spots(subject)
        said = "spots" if spots else "no one spot"
        caption = f"{said} for “{subject.name}”{or_worse} ({chance:.0%} in this image)"
        return Sighting(subject.name, round(chance, 4), caption, spots)

    def _maps_of(self, file: Path) -> HeatMaps:
        key = content_hash(content := read_file(file))
        side = max(each.decoded_side for each in self._predictor.extractors)
        with self._mapping:
            maps = self._kept.pop(key, None) or HeatMaps.of(self._predictor, decode(content, side))
            self._kept = dict([*self._kept.items(), (key, maps)][-_PICTURES_KEPT:])
        return maps


def _unseen(name: str, chance: float, or_worse: str = "") -> Sighting:
    caption = f"the model does not see “{name}”{or_worse} ({chance:.0%})"
    return Sighting(name, round(chance, 4), caption)
