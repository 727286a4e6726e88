"""The sentences that follow from an assessment alone, with no drafter."""

from collections.abc import Sequence

from caselight.assessment.findings import beyond_keywords
from caselight.assessment.keywords import keyword_grade, says_ungradable, single_keywords
from caselight.assessment.sites import Site
from caselight.domain.protocol import Protocol
from caselight.domain.reading import Draft, Ground, Sentence
from caselight.domain.scale import MAIN, Scale
from caselight.text.conflicts import rules_out, says_all_is_normal, undermines
from caselight.text.negation import is_affirmed, reflects
from caselight.text.sentences import as_sentence, as_text
from caselight.text.sentences import sentences as sentences_of
from caselight.text.sides import sides_in

_UNGRADABLE = "The images do not allow a grade."


def statements(site: Site, protocol: Protocol) -> tuple[str, ...]:
    """Returns what a draft must say in the doctor's name: the keywords, and what was ticked."""
    kinds = {kind.name: kind for kind in protocol.findings_at(site.name)}
    untyped = beyond_keywords(site.notes.findings, site.notes.keywords, list(kinds.values()))
    ticked = []
    for name, status in untyped.items():
        wording = (kinds[name].wording if name in kinds else None) or name
        ticked.append(wording.rstrip(".") if status == "present" else f"no {name}")
    # A further scale's grade gets the protocol's own sentence.
    keywords = single_keywords(site.notes.keywords, protocol)
    return (*(k for k in keywords if not _is_grade(k, site.scales[1:], site, protocol)), *ticked)


def site_draft(site: Site, protocol: Protocol, drafted: Draft | None) -> Draft:
    """Returns a drafter's text with the other scales' grades or, with no drafter, a plain one."""
    said = statements(site, protocol)
    if drafted is None:
        stating = [
            k
            for k in said
            if not any(s.find(k) and s.find(k) == site.given[s.key] for s in site.scales)
        ]
        sentences = [Sentence(as_sentence([each]), Ground.KEYWORD) for each in stating]
    else:
        # The site's heading names the eye, and stays right when the eye is corrected.
        sentences = [s for s in drafted.sentences if not _only_names_the_eye(s)]
    for scale in site.scales[drafted is not None :]:
        sentences = _with_grade(sentences, scale, site, said)
    if not site.gradable and not says_ungradable(said, protocol):
        sentences.append(Sentence(_UNGRADABLE, Ground.GRADE))
    if is_normal(site, protocol):
        sentences.insert(0, Sentence(str(protocol.site(site.name).normal), Ground.KEYWORD))
    text = as_text(sentence.text for sentence in sentences)
    return Draft(text, tuple(sentences), drafted.warnings if drafted else ())


def is_normal(site: Site, protocol: Protocol) -> bool:
    """Tells whether the doctor called an organ normal, and nothing has been found in it since."""
    if not (site.notes.normal and site.gradable and (normal := protocol.site(site.name).normal)):
        return False
    said = (*statements(site, protocol), *sentences_of(site.notes.text or ""))
    found = (each for each in said if each != normal and not calls_normal(each, site))
    return not (any(map(is_affirmed, found)) or diseases(site))


def calls_normal(text: str, site: Site) -> bool:
    return says_all_is_normal(text.casefold().replace(site.name, ""))


def diseases(site: Site) -> list[str]:
    """Returns each grade that is not a healthy one, in words."""
    graded = ((scale, site.given[scale.key]) for scale in site.scales)
    return [
        scale.diagnosis(grade) for scale, grade in graded if grade and grade not in scale.healthy
    ]


def conclusion(site: Site, protocol: Protocol) -> str:
    """Returns a site's assessment in a sentence or two. It is empty where there is none."""
    kinds = {kind.name: kind for kind in protocol.findings_at(site.name)}
    graded = {key for key, grade in site.given.items() if grade}
    # A finding that only explains a grade is no conclusion of its own.
    own = [n for n in site.present if n not in kinds or graded.isdisjoint(kinds[n].implies)]
    found = diseases(site)
    if not site.gradable:
        found = ["Ungradable"]
    elif not found and site.scales and (grade := site.given[site.scales[0].key]):
        found = [site.scales[0].diagnosis(grade)]
    elif is_normal(site, protocol):
        found = ["Normal"]
    return as_text(as_sentence([each]) for each in (*found, *own))


def impression(sites: Sequence[Site], protocol: Protocol) -> str:
    """Returns a line for each site, in the order given. One with words alone points to them."""
    lines = []
    for site in sites:
        has_words = statements(site, protocol) or (site.notes.text or "").strip()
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


def _is_grade(keyword: str, scales: Sequence[Scale], site: Site, protocol: Protocol) -> bool:
    stated = ((scale.key, keyword_grade(scale, [keyword], protocol)) for scale in scales)
    return any(grade and grade == site.given[key] for key, grade in stated)


def _only_names_the_eye(sentence: Sentence) -> bool:
    return sentence.ground is Ground.RECORD and bool(sides_in(sentence.text))


def _with_grade(
    sentences: list[Sentence], scale: Scale, site: Site, said: Sequence[str]
) -> list[Sentence]:
    given = site.grades[scale.key]
    if given.grade is None:
        return sentences
    wording = scale.sentence(given.grade)
    if given.grade not in scale.healthy:
        sentences = [s for s in sentences if not (s.check and undermines(s.text, wording))]
    elif not given.is_doctors and any(
        rules_out(wording, k) or undermines(wording, k) for k in said
    ):
        return sentences
    is_said = scale.wording and any(reflects(s.text, wording) for s in sentences)
    return sentences if is_said else [*sentences, Sentence(wording, Ground.GRADE)]
