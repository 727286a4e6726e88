"""The sentences that follow from an assessment alone, with no drafter."""

from collections.abc import Iterator, Sequence

from caselight.assessment.grades import least_grade
from caselight.assessment.keywords import in_words
from caselight.assessment.points import points_of, warnings_of
from caselight.assessment.sites import Site
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Draft, Finding, Ground, Sentence
from caselight.domain.scale import MAIN
from caselight.findings.reader import reader_of
from caselight.text.sentences import as_sentence, as_text
from caselight.text.sides import sides_in


def site_draft(site: Site, protocol: Protocol, drafted: Draft | None) -> Draft:
    """Returns a drafter's text as it stands under the site's heading or, with none, a plain one."""
    if drafted is None:
        sentences = [point.sentence for point in points_of(site, protocol)]
        warnings = tuple(warnings_of(site, protocol))
    else:
        # The heading names the eye, and stays right when the eye is corrected.
        sentences = [each for each in drafted.sentences if not _only_names_the_eye(each)]
        warnings = drafted.warnings
    return Draft(as_text(sentence.text for sentence in sentences), tuple(sentences), warnings)


def findings_of(site: Site, draft: Draft, protocol: Protocol) -> Iterator[Finding]:
    """Yields the findings that the doctor gave, and then those that the draft has borrowed."""
    borrowed = (each.text for each in draft.sentences if each.cases)
    written = [m for text in borrowed for m in reader_of(protocol).prose(text, site.name)]
    given = {name for mention in site.said.mentions for name in mention.findings}
    for ground, mentions in ((Ground.KEYWORD, site.said.understood), (Ground.CASES, written)):
        for mention in mentions:
            if (status := mention.finding_status) and (
                ground is Ground.KEYWORD or not mention.claims
            ):
                names = (n for n in mention.findings if ground is Ground.KEYWORD or n not in given)
                yield from (Finding(name, status, ground, mention.qualifiers) for name in names)


def conclusion(site: Site, protocol: Protocol) -> str:
    """Returns a site's assessment in a sentence or two. It is empty where there is none."""
    graded = [scale for scale in site.scales if site.given[scale.key]]
    found = [
        scale.diagnosis(str(site.given[scale.key])) for scale in graded if site.has_disease(scale)
    ]
    if not site.gradable:
        found = ["Ungradable"]
    elif not found and site.scales and site.may_state(main := site.scales[0]):
        found = [main.diagnosis(str(site.given[main.key]))]
    elif site.is_normal:
        found = ["Normal"]
    diseased = [scale for scale in graded if site.has_disease(scale)]
    for name, status in site.findings.items():
        # A finding that only explains a grade is no conclusion of its own.
        is_sign = any(least_grade(name, scale, protocol.terms) for scale in diseased)
        is_grade = bool(diseased) and reader_of(protocol).is_name_of_a_grade(name)
        is_harmless = protocol.terms.kind(name).incidental
        if status == "suspected" or (
            status == "present" and not (is_sign or is_grade or is_harmless)
        ):
            found.append(in_words(name, status))
    return as_text(as_sentence([each]) for each in found)


def impression(sites: Sequence[Site], protocol: Protocol) -> str:
    """Returns a line for each site, in the order given. One with words alone points to them."""
    lines = []
    for site in sites:
        has_words = site.said.statements or (site.notes.text or "").strip()
        if said := conclusion(site, protocol) or (has_words and "See the findings."):
            lines.append(f"{site.title}: {said}")
    return "\n".join(lines)


def coverage(sites: Sequence[Site], protocol: Protocol) -> str:
    """Returns what was assessed, on which scales and from how many images, and what was not."""
    done, undone = [], []
    for site in sites:
        graded = [scale.key for scale in site.scales if site.given[scale.key]]
        name, count = site.title.lower(), len(site.images)
        if not site.gradable:
            undone.append(f"{name} (ungradable)")
        elif graded or not site.notes.is_empty:
            images = f"{count or 'no'} image{'s' * (count > 1)}"
            scales = ", ".join(key for key in graded if key != MAIN)
            done.append(f"{name} ({'; '.join(filter(None, [scales, images]))})")
            undone += [f"{s.key} in {site.place}" for s in site.scales if s.key not in graded]
        else:
            undone.append(name)
    names = {site.name for site in sites}
    absent = [protocol.site(eye).title.lower() for eye in ("right", "left") if eye not in names]
    undone += [f"{eye} (no image)" for eye in absent if protocol.paired]
    parts = (("Assessed", done), ("Not assessed", undone))
    return " ".join(f"{label}: {', '.join(items)}." for label, items in parts if items)


def _only_names_the_eye(sentence: Sentence) -> bool:
    return sentence.ground is Ground.RECORD and bool(sides_in(sentence.text))
