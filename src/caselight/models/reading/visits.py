"""`read --by-visit`: a source's images grouped into visits, each with its sites and outcome."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from caselight.assessment.conclusion import SiteText, conclude
from caselight.assessment.conflicts import beyond_the_rules, grade_conflicts, unsaid_findings
from caselight.assessment.outcome import refers
from caselight.domain.decisions import Decisions
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Prediction, Reading, SiteSummary
from caselight.domain.record import Record
from caselight.domain.visit import MOST_CANDIDATES, Visit, VisitImage, in_chart_order, same_visit
from caselight.drafting.visit import visit_draft
from caselight.intake.entry import Entry, LeftOut
from caselight.models.extraction import ImageFeatures
from caselight.models.model import Model
from caselight.models.reading.sites import read_sites

Item = Entry | LeftOut


def visits_in(items: Sequence[Item]) -> list[list[int]]:
    """Returns the rows of each visit. Nothing is grouped by guess."""
    visits: list[tuple[Record, list[int]]] = []
    candidates: dict[object, list[int]] = defaultdict(list)
    known = defaultdict(list)
    for identity in dict.fromkeys(item.record.identity for item in items):
        known[identity.patient].append(identity)
    for row, item in enumerate(items):
        record = item.record
        together = getattr(item, "series", None) or getattr(item, "video", None) or row
        same_day = candidates[(record.patient, record.date) if record.patient else together]
        namesakes = known[record.patient] if record.patient else []
        for at in same_day[-MOST_CANDIDATES:]:
            if joined := same_visit(visits[at][0], record, namesakes):
                visits[at] = joined, visits[at][1]
                visits[at][1].append(row)
                break
        else:
            same_day.append(len(visits))
            visits.append((record, [row]))
    return [rows for _, rows in visits]


def read_visit(
    model: Model,
    protocol: Protocol,
    number: int,
    images: Sequence[tuple[Item, Reading, ImageFeatures]],
    beams: int = 3,
) -> list[Reading]:
    """Returns the readings of one visit's images, each with its site and the visit's outcome."""
    record, decisions, held = Record(), Decisions(), []
    for at, (item, reading, features) in enumerate(images):
        record = record.filled_from(item.record)
        decisions = decisions.with_keywords(at, getattr(item, "keywords", ()))
        organ = protocol.find_organ(getattr(item, "organ", None) or "")
        image = VisitImage(at, features.image, item.source, item.record.eye, organ)
        held.append(replace(image, reading=reading, due=False))
    visit = Visit(number, replace(record, eye=None), in_chart_order(held), decisions)
    readings = read_sites(model, visit, protocol, lambda image: images[image.id][2], beams)
    conclusion = conclude(replace(visit, readings=readings), protocol, has_model=True)
    whole = visit_draft(conclusion, protocol)
    is_routine = not (conclusion.outcome and conclusion.outcome.referral)
    doubts = {part.site.name: _doubts(part, protocol, is_routine) for part in conclusion.parts}
    return [
        replace(
            reading,
            visit=number,
            visit_draft=whole,
            site=_summary(conclusion.of_image(at), protocol),
            outcome=conclusion.outcome,
            warnings=(*reading.warnings, *doubts[conclusion.of_image(at).site.name]),
        )
        for at, (_, reading, _) in enumerate(images)
    ]


def _doubts(part: SiteText, protocol: Protocol, is_routine: bool) -> list[str]:
    """Returns what signing would ask about keywords that the outcome does not count."""
    unknown = beyond_the_rules(part.site, protocol) if protocol.rules and is_routine else ()
    doubts = [*grade_conflicts(part, protocol), *(f"no rule knows “{k}”." for k in unknown)]
    doubts += unsaid_findings(part, protocol, is_routine) if part.site.scales else ()
    return [f"{part.site.title}: {doubt}" for doubt in doubts]


def _summary(part: SiteText, protocol: Protocol) -> SiteSummary:
    site, grades = part.site, {}
    for key, grade in site.given.items():
        if grade:
            predicted = site.prediction.grades.get(key) or Prediction(grade, {}, (), {})
            grades[key] = replace(predicted, grade=grade)
    is_known = bool(site.eye) or not protocol.paired
    return SiteSummary(
        name=site.name if is_known else None,
        gradable=site.gradable,
        grade=protocol.on_main_scale(site.given),
        grades=grades,
        refer=refers(site, protocol),
        refer_probability=site.prediction.refer_probability,
        draft=part.text or None,
    )
