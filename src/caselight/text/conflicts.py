"""Whether two statements can stand in one report. In doubt, they cannot."""

import re

from caselight.text.negation import Finding, findings, topics
from caselight.text.words import terms

_OPPOSITES = [
    (frozenset(terms(one)), frozenset(terms(other)))
    for one, other in (
        ("clear sharp distinct crisp 清晰", "blurred blurry indistinct unclear hazy 模糊"),
        ("discernible identifiable distinguishable", "invisible indiscernible indistinguishable"),
        ("normal healthy unremarkable 正常", "abnormal reduced decreased increased 异常 降低 下降"),
        ("pink", "pale pallor"),
        ("flat", "elevated raised swollen"),
        ("regular smooth", "irregular"),
        ("dilated", "narrowed attenuated"),
        ("bright vivid 鲜明", "dim dull dark 暗淡"),
    )
]
_DEGREES = frozenset(terms("slight slightly mild mildly moderate moderately severe severely very"))
_QUALITIES = _DEGREES.union(*(one | other for one, other in _OPPOSITES))
_NORMAL = re.compile(
    r"\b(?:normal|healthy|unremarkable|intact|flat|dry"
    r"|no (?:\w+ )?(?:abnormal\w+|lesions?|patholog\w+))\b"
    r"|正常|未见(?:明显)?异常",
    re.I,
)
_EVERYTHING = frozenset(
    terms(
        "normal healthy unremarkable abnormality abnormalities lesion pathology fundus retina eye"
        " exam examination study esophagus mucosa endoscopy appearance limits otherwise overall"
        " left right photograph image 正常 异常 眼底 底正"
    )
)
_KINDS = frozenset(terms("area region change disease lesion sign left right eye"))
# Where a finding lies, when its name does not say.
_SITES = {
    site: frozenset(terms(names))
    for site, names in {
        "macul": "maculopathy fovea amd epiretinal drusen dme csme",
        "disc": "glaucoma glaucomatous papilledema cupping optic nvd",
        "vessel": "vein artery venous arteriolar occlusion neovascularization hypertensive",
        "mucos": "esophagitis erosion ulcer barrett",
    }.items()
}


def disagree(one: str, other: str) -> bool:
    """Tells whether one denies what the other affirms, or gives it the opposite quality."""
    return any(
        first.opposes(second) or _opposite_qualities(first, second)
        for first in findings(one)
        for second in findings(other)
    )


def undermines(clause: str, keyword: str) -> bool:
    """Tells whether borrowed wording may be at odds with a doctor's keyword.

    It is stricter than `disagree`: "no retinal haemorrhage" rules out "dot haemorrhages", and
    "macular hole" rules out "the macula is normal".
    """
    for given in findings(keyword):
        for written in findings(clause):
            denial, claim = (given, written) if given.denied else (written, given)
            overlap = _head(denial) in claim.terms or _head(claim) in denial.terms
            if given.denied != written.denied and overlap:
                return True
        if not given.denied and not _NORMAL.search(keyword) and _calls_normal(clause, given):
            return True
    return disagree(clause, keyword)


def rules_out(diagnosis: str, keyword: str) -> bool:
    """Tells whether a healthy verdict excludes a finding, as "no esophagitis" does erosions."""
    affirmed = [_head(finding) for finding in findings(keyword) if not finding.denied]
    if says_all_is_normal(diagnosis):
        return bool(affirmed) and not _NORMAL.search(keyword)
    kinds = [term for f in findings(diagnosis) if f.denied for term in f.terms[:-1]]
    return any(head in kinds for head in affirmed)


def says_all_is_normal(text: str) -> bool:
    return bool(_NORMAL.search(text)) and topics(text) <= _EVERYTHING


def _head(finding: Finding) -> str:
    return next((term for term in reversed(finding.terms) if term not in _KINDS), finding.terms[-1])


def _calls_normal(clause: str, abnormal: Finding) -> bool:
    if not _NORMAL.search(clause) or set(abnormal.terms) <= set(terms(clause)):
        return False
    sites = {site for site, names in _SITES.items() if names.intersection(abnormal.terms)}
    concerned = (sites | set(abnormal.terms)) - _KINDS - _QUALITIES
    return says_all_is_normal(clause) or not concerned.isdisjoint(terms(clause))


def _opposite_qualities(first: Finding, second: Finding) -> bool:
    subjects = [set(finding.terms) - _QUALITIES for finding in (first, second)]
    if first.denied or second.denied or not all(subjects):
        return False
    if not (subjects[0] <= subjects[1] or subjects[1] <= subjects[0]):
        return False
    leanings = (
        [bool(one & set(f.terms)) - bool(other & set(f.terms)) for f in (first, second)]
        for one, other in _OPPOSITES
    )
    return any(mine * theirs < 0 for mine, theirs in leanings)
