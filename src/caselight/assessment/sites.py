"""A visit's images grouped into sites, and what is concluded of each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from caselight.assessment.findings import findings_in_keywords
from caselight.assessment.keywords import keyword_grade, says_ungradable
from caselight.domain.decisions import FindingStatus, SiteNotes
from caselight.domain.hashing import content_hash
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Prediction, Reading, SitePrediction, Status
from caselight.domain.record import Eye
from caselight.domain.scale import Scale
from caselight.domain.visit import Visit, VisitImage

_BUILT_FROM_AN_IMAGE = "image-"


@dataclass(frozen=True, slots=True)
class SiteGrade:
    grade: str | None
    by: Literal["doctor", "keyword", "finding", "model"] | None
    """Who says so, in the order of precedence. A finding only ever raises the model's grade."""

    @property
    def is_doctors(self) -> bool:
        return self.by in ("doctor", "keyword")


@dataclass(frozen=True)
class Site:
    """An eye or an organ with its assessment."""

    name: str
    title: str
    images: tuple[VisitImage, ...]
    notes: SiteNotes
    """All that the doctor has said of it, as one."""
    scales: tuple[Scale, ...]
    prediction: SitePrediction
    gradable: bool
    grades: dict[str, SiteGrade]
    """By scale. An ungradable site has no grade."""
    findings: dict[str, FindingStatus]
    """Those that were ticked, and those that keywords name."""
    implied: dict[str, str]
    """By scale, the worst grade that a finding or keyword gives. It counts where there is none."""
    in_doubt: bool
    """Whether the model would refer, and no doctor has graded it."""

    @property
    def eye(self) -> Eye | None:
        return Eye(self.name) if self.name in tuple(Eye) else None

    @property
    def place(self) -> str:
        """Returns its name within a sentence, such as "the left eye"."""
        is_image = self.name.startswith(_BUILT_FROM_AN_IMAGE)
        return self.title.lower() if is_image else f"the {self.title.lower()}"

    @property
    def given(self) -> dict[str, str | None]:
        return {key: each.grade for key, each in self.grades.items()}

    @property
    def present(self) -> list[str]:
        return [name for name, status in self.findings.items() if status == "present"]

    def worst_first(self) -> list[VisitImage]:
        """Returns its images, from the one that the model finds worst to those it cannot read."""
        return sorted(self.images, key=lambda image: -_severity(image.reading, self.scales))


def site_name(image: VisitImage, protocol: Protocol) -> str:
    """Returns an image's site. The model may tell an organ, but never an eye."""
    organ = image.organ or (image.reading.predicted_site if image.reading else None)
    return protocol.site_of(image.eye, organ) or f"{_BUILT_FROM_AN_IMAGE}{image.id}"


def notes_site(notes: SiteNotes, visit: Visit, protocol: Protocol) -> str:
    if notes.organ and notes.organ in protocol.organs:
        return notes.organ
    own = (image for image in visit.images if image.id in notes.images)
    return site_name(next(own, visit.images[0]), protocol)


def evidence_of(visit: Visit, protocol: Protocol) -> str:
    """Returns a fingerprint of all that the sites' predictions rest on."""
    images = [
        (site_name(i, protocol), i.image, i.reading and i.reading.model) for i in visit.images
    ]
    scales = [(scale.key, scale.grades) for scale in protocol.scales]
    rules = [rule.grades for rule in protocol.rules if protocol.outcome(rule.outcome).referral]
    return content_hash(repr((images, scales, rules)).encode())


def sites_of(visit: Visit, protocol: Protocol) -> list[Site]:
    """Returns each eye that has an image, or every organ, since a report has a part for each."""
    images: dict[str, list[VisitImage]] = {organ: [] for organ in protocol.organs}
    for image in visit.images:
        images.setdefault(site_name(image, protocol), []).append(image)
    notes = defaultdict(list)
    for each in visit.decisions.notes:
        notes[notes_site(each, visit, protocol)].append(each)
    evidence, sites = evidence_of(visit, protocol), []
    for name, its_images in images.items():
        reading, scales = visit.readings.get(name), protocol.scales_at(name)
        if reading and reading.evidence == evidence:
            prediction = reading.prediction
        else:
            prediction = worst_prediction(usable_readings(its_images), protocol, name)
        title = protocol.site(name).title
        if name.startswith(_BUILT_FROM_AN_IMAGE):
            title = f"Image {visit.images.index(its_images[0]) + 1}"
        merged = _merged(notes[name], scales, protocol)
        sites.append(_assessed(name, title, tuple(its_images), merged, prediction, protocol))
    return sites


def usable_readings(images: Iterable[VisitImage]) -> list[Reading]:
    return [i.reading for i in images if i.reading and i.reading.status == Status.READ]


def are_all_refused(images: Iterable[VisitImage]) -> bool:
    return all(image.reading and image.reading.reason for image in images)


def worst_prediction(readings: Sequence[Reading], protocol: Protocol, site: str) -> SitePrediction:
    """Returns on each scale the worst image's prediction: what one field shows, the eye has."""
    grades = {}
    for scale in protocol.scales_at(site):
        if found := [p for r in readings if (p := prediction_on(scale, r, protocol))]:
            grades[scale.key] = max(found, key=lambda p: scale.severity(p.grade, p.probabilities))
    refer = protocol.needs_referral({key: each.grade for key, each in grades.items()})
    return SitePrediction(grades, any(r.refer for r in readings) or refer if grades else None)


def prediction_on(scale: Scale, reading: Reading, protocol: Protocol) -> Prediction | None:
    found = reading.prediction if scale is protocol.scale else reading.grades.get(scale.key)
    return found if found and found.grade in scale.grades else None


def _assessed(
    name: str,
    title: str,
    images: tuple[VisitImage, ...],
    notes: SiteNotes,
    prediction: SitePrediction,
    protocol: Protocol,
) -> Site:
    scales, kinds = protocol.scales_at(name), protocol.findings_at(name)
    findings = findings_in_keywords(notes.keywords, kinds) | notes.findings
    implied = implied_grades(findings, notes.keywords, protocol, name)
    grades = {s.key: _grade(s, notes, prediction.grades, implied, protocol) for s in scales}
    gradable = notes.gradable
    if gradable is None:
        is_refused = bool(scales and images) and are_all_refused(images)
        main = grades[scales[0].key] if scales else SiteGrade(None, None)
        is_said = says_ungradable(notes.keywords, protocol)
        is_graded = main.grade and (main.by == "doctor" or (main.is_doctors and not is_said))
        gradable = bool(is_graded) or not (is_refused or is_said)
    if not gradable:
        grades = dict.fromkeys(grades, SiteGrade(None, None))
    is_unchecked = bool(scales) and not grades[scales[0].key].is_doctors
    in_doubt = gradable and (notes.in_doubt or (bool(prediction.refer) and is_unchecked))
    return Site(
        name,
        title,
        images,
        notes,
        scales,
        prediction,
        gradable,
        grades,
        findings,
        implied,
        in_doubt,
    )


def _grade(
    scale: Scale,
    notes: SiteNotes,
    predicted: Mapping[str, Prediction],
    implied: Mapping[str, str],
    protocol: Protocol,
) -> SiteGrade:
    if (slot := protocol.slot(scale)) in notes.grades:
        return SiteGrade(notes.grades[slot], "doctor")
    if stated := keyword_grade(scale, notes.keywords, protocol):
        return SiteGrade(stated, "keyword")
    models = predicted[scale.key].grade if scale.key in predicted else None
    grade = scale.worst([models, implied.get(scale.key)])
    return SiteGrade(grade, None if grade is None else "model" if grade == models else "finding")


def implied_grades(
    findings: Mapping[str, FindingStatus], keywords: Sequence[str], protocol: Protocol, site: str
) -> dict[str, str]:
    """Returns, by scale, the worst grade that a finding implies or a keyword states."""
    implying = [k.implies for k in protocol.findings_at(site) if findings.get(k.name) == "present"]
    implied = {}
    for scale in protocol.scales_at(site):
        stated = keyword_grade(scale, keywords, protocol)
        if worst := scale.worst([stated, *(each.get(scale.key) for each in implying)]):
            implied[scale.key] = worst
    return implied


def _merged(notes: Sequence[SiteNotes], scales: Sequence[Scale], protocol: Protocol) -> SiteNotes:
    """Returns several notes as one, with every word, and the worse of any two grades."""
    if len(notes) < 2:
        return notes[0] if notes else SiteNotes()
    grades = {slot: grade for each in notes for slot, grade in each.grades.items()}
    for scale in scales:
        if (slot := protocol.slot(scale)) in grades:
            grades[slot] = scale.worst(each.grades.get(slot) for each in notes) or grades[slot]
    findings = [pair for each in notes for pair in each.findings.items()]
    texts = dict.fromkeys(each.text.strip() for each in notes if each.text is not None)
    said = {each.gradable for each in notes} - {None}
    return replace(
        notes[0],
        # Only the images that a grade was chosen for, so that signing can ask about the others.
        images=tuple(image for each in notes if each.grades or not grades for image in each.images),
        grades=grades,
        gradable=all(said) if said else None,
        normal=all(each.normal for each in notes),
        findings=dict(sorted(findings, key=lambda pair: pair[1] == "present")),
        keywords=tuple(dict.fromkeys(keyword for each in notes for keyword in each.keywords)),
        text="\n".join(filter(None, texts)) if texts else None,
        in_doubt=any(each.in_doubt for each in notes),
    )


def _severity(reading: Reading | None, scales: Sequence[Scale]) -> float:
    if reading is None or reading.status != Status.READ:
        return -1
    if not scales or reading.grade not in scales[0].grades:
        return 0
    return scales[0].severity(reading.grade, reading.probabilities)
