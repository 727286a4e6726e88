"""What a patient is told of a report.

The protocol's sentences speak of grades and findings. Those here say what they leave open, so that
good news about one thing is never taken for good news about everything.
"""

from collections.abc import Iterator

from caselight.domain.outcome import Outcome
from caselight.domain.protocol import Protocol
from caselight.domain.record import Eye
from caselight.domain.report import Report, SiteReport
from caselight.exchange.wording import Graded, day_words, grades_of
from caselight.findings.reader import reader_of

REFERRED = "You need further care. Please follow the advice below."
REFERRED_BY_CHOICE = (
    "The doctor who looked at your images wants you to have further care. Please follow the advice "
    "below. Your own doctor can tell you why."
)
UNGRADABLE = "We could not judge this from the images, so we cannot say whether it is healthy."
UNSEEN = "We had no image of this eye, so it was not checked."
NO_RESULT = "We have no result for this."
NOT_CLEARED = "We cannot give you a final result for this yet."
IN_DOUBT = "There may be changes here that need a closer look."
NOTED = "The doctor has made notes on this, which your own doctor can explain to you."
NORMAL = "This looked normal."


def opening(outcome: Outcome) -> str:
    """Returns what stands before the results, so that none is read apart from a referral."""
    if not outcome.referral:
        return ""
    return REFERRED_BY_CHOICE if outcome.overridden else REFERRED


def results(report: Report, outcome: Outcome, protocol: Protocol) -> dict[str, str]:
    """Returns the sentences on each site, by its title.

    Where the outcome is not routine, good news is told only of a site with nothing else to tell,
    and only if the rules went by another site.
    """
    concerns = {site.name: [*_concerns(report, site, outcome, protocol)] for site in report.sites}
    is_explained = not outcome.overridden and any(concerns.values())
    told = {}
    for site in report.sites:
        own, good = concerns[site.name], [*_good_news(report, site)]
        if not outcome.routine and (own or not is_explained):
            good = [NOT_CLEARED] if good and not own else []
        ungraded = [key for key, grade in site.grades.items() if not grade]
        is_partial = ungraded and any(site.grades.values())
        limits = [f"This result does not cover {' or '.join(ungraded)}."] if is_partial else []
        told[site.title] = " ".join([*own, *good, *limits]) or NO_RESULT
    return told | dict.fromkeys(unseen_eyes(report, protocol), UNSEEN)


def unseen_eyes(report: Report, protocol: Protocol) -> list[str]:
    """Returns the title of the fellow eye, where a report on one eye has no image of it."""
    seen = {site.eye for site in report.sites if site.eye}
    return [protocol.site(eye).title for eye in Eye if seen and eye not in seen]


def next_step(report: Report, outcome: Outcome) -> str:
    if outcome.due is None:
        when = "when we invite you"
    elif outcome.within_days == 0:
        when = "at once"
    elif outcome.due < report.signed_at.astimezone().date():
        when = f"as soon as possible (it was due by {day_words(outcome.due)})"
    else:
        when = f"by {day_words(outcome.due)}"
    said = outcome.plain.format(when=when) or f"{outcome.title}."
    return f"{said} This is due {when}." if outcome.due and when not in said else said


def _good_news(report: Report, site: SiteReport) -> Iterator[str]:
    grades = grades_of(report, site)
    for graded in filter(_is_healthy, grades):
        if graded.grade in graded.scale.plain:
            yield graded.scale.plain[graded.grade]
        elif graded is grades[0] or not graded.scale.plain:
            yield f"{graded.scale.diagnosis(graded.grade)}."
    if site.normal and not grades:
        yield NORMAL


def _concerns(
    report: Report, site: SiteReport, outcome: Outcome, protocol: Protocol
) -> Iterator[str]:
    if not site.gradable:
        yield UNGRADABLE
    for graded in grades_of(report, site):
        if not _is_healthy(graded):
            named = f"{graded.scale.diagnosis(graded.grade)}. Your doctor can explain this grade."
            yield graded.scale.plain.get(graded.grade, named)
    yield from site.plain_findings
    if site.in_doubt and not outcome.routine:
        yield IN_DOUBT
    if _says_more(report, site, protocol):
        yield NOTED


def _is_healthy(graded: Graded) -> bool:
    return graded.grade in graded.scale.healthy


def _says_more(report: Report, site: SiteReport, protocol: Protocol) -> bool:
    """Tells whether the doctor said something of a site for which there are no plain words."""
    reader = reader_of(protocol)
    for name, status in site.findings.items():
        is_told = protocol.terms.kind(
            name
        ).plain in site.plain_findings or reader.is_name_of_a_grade(name)
        if status == "suspected" or (status == "present" and not is_told):
            return True
    for statement in reader.keywords(site.keywords, site.name):
        for mention in (each for each in statement.mentions if each.may_be_abnormal):
            is_finding = mention.is_understood and (mention.findings or mention.claims)
            if not (is_finding or mention.ungradable):
                return True
    is_only_text = not (any(site.grades.values()) or site.findings or site.normal)
    return is_only_text and site.gradable and bool(site.text)
