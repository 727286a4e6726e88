"""The grades that a text states."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from caselight.domain.scale import Scale, means_healthy
from caselight.text.assertion import asserted, plainly_stated
from caselight.text.negation import findings, is_denied, topics
from caselight.text.sentences import all_clauses, sentences
from caselight.text.words import terms, words

# Other names of the built-in scales' diseases.
_DISEASES = {
    "cataract": r"cataracts?|白内障",
    "esophagitis": r"o?esophagitis|食[管道]炎",
    "diabetic retinopathy": r"diabetic retinopathy|(?-i:N?PDR|DR)|(?<=proliferative )retinopathy"
    r"|(?:(?<=mild )|(?<=moderate )|(?<=severe )|(?<=no ))retinopathy|糖尿病性?视网膜病变",
}
_CHINESE_DISEASES = {"cataract": "白内障", "diabetic retinopathy": "糖尿病视网膜病变"}
_CHINESE = {"轻": "mild", "中": "moderate", "重": "severe"}
_DEGREES = r"trace|minimal|slight|mild|moderate|(?:very )?severe|early|advanced|low|medium|high"
_CODE = r"(?:[0-9]|(?-i:[A-E])|iv|vi?|i{1,3}|(?<=grade )[a-e])(?![a-z0-9]|\.\d)"
_TO = r"\s*(?:-?to-?|or|[-–/~至到])\s*"
_LABELLED = re.compile(
    r"\b(?:grade|grado|stage|class|level|(?-i:LA|SM)|los angeles|savary[- ]miller)[\s:-]*"
    rf"({_CODE}(?:{_TO}{_CODE})?)|({_CODE})\s?级(?!分支|血管|以上)",
    re.I,
)
_HEDGE = re.compile(r"\b(?:suspect\w*|possible|query|rule out|risk|screening)\b|\?|疑", re.I)
_ALL_NORMAL = re.compile(
    r"^(?:\w+: )?(?:an? |the )?(?:(?:normal|unremarkable|healthy) (?P<a>\w+)"
    r"|(?P<b>\w+) (?:is |appears |looks )?(?:normal|unremarkable))$",
    re.I,
)
_WHOLES = ("fundus", "retina", "eye", "exam", "examination", "study", "endoscopy", "esophagus")


@dataclass(frozen=True, slots=True)
class Claim:
    """One statement about the grade."""

    grades: frozenset[str]
    """The grades of which it is true: two for "mild to moderate cataract"."""
    named: bool
    """Whether it names grades, rather than only affirming or denying the disease."""


def claims(text: str, scale: Scale) -> list[Claim]:
    """Returns what a text says of the grade.

    "Mild blurring" says nothing: the disease must be named.
    """
    if (grade := scale.find(text.strip(" .。"))) is not None:
        return [Claim(frozenset([grade]), named=True)]
    return [claim for clause in all_clauses(text) for claim in _in_clause(clause, scale)]


def apparent_claims(text: str, scale: Scale) -> list[Claim]:
    """Returns the claims that a text seems to make of this image: enough to ask about them."""
    return [claim for part in sentences(text) for claim in claims(asserted(part), scale)]


def asserted_claims(keyword: str, scale: Scale) -> list[Claim]:
    """Returns the claims that a keyword plainly makes of this image: enough to act on them."""
    if scale.find(keyword.strip(" .。")) is not None:
        return claims(keyword, scale)
    aliases = (alias for each in scale.aliases.values() for alias in each)
    diseases = (found[0] for found in _disease_mentions(keyword, scale))
    subjects = (*scale.grades, *aliases, *scale.wording.values(), *diseases, *_WHOLES)
    return claims(plainly_stated(keyword, subjects), scale)


def grade_in_keywords(keywords: Iterable[str], scale: Scale | None) -> str | None:
    """Returns the one grade that the keywords state, if there is one."""
    stated = [c for keyword in keywords for c in asserted_claims(keyword, scale)] if scale else []
    named = {grade for claim in stated if claim.named for grade in claim.grades}
    return named.pop() if len(named) == 1 else None


def contradicts_grade(text: str, grade: str, scale: Scale) -> bool:
    return any(grade not in claim.grades for claim in apparent_claims(text, scale))


def is_degree(grade: str) -> bool:
    """Tells whether a grade, like "mild" or "II", means nothing without a disease beside it."""
    plain = grade.casefold()
    is_healthy = means_healthy(plain) and " " not in plain
    return is_healthy or bool(re.fullmatch(rf"{_DEGREES}|acceptable|.|\d+|[ivx]+", plain))


def beyond_grade(text: str, scale: Scale) -> set[str]:
    """Returns the terms of a text that are no part of stating the grade."""
    if scale.disease:
        text = _disease_pattern(scale.disease).sub(",", text)
    stating = [*scale.grades, *(wording.partition(":")[0] for wording in scale.wording.values())]
    return topics(_LABELLED.sub(",", text)) - set(
        terms(", ".join([*stating, "grade, la, sm, 轻度, 中度, 重度, 分级"]))
    )


def known_disease(text: str) -> str | None:
    """Returns the built-in scales' disease that a text names, if any."""
    return next((name for name in _DISEASES if _disease_pattern(name).search(text)), None)


def _in_clause(clause: str, scale: Scale) -> Iterator[Claim]:
    named = set(_labelled(clause, scale)) | set(_diagnoses(clause, scale))
    vague: list[frozenset[str]] = []
    for mention in _disease_mentions(clause, scale):
        before, after = clause[: mention.start()], clause[mention.end() :]
        degrees = _degrees(before + mention[0], len(before), after, scale)
        if not is_denied(clause, *mention.span()):
            named |= degrees
            if not _HEDGE.search(clause):
                vague.append(frozenset(scale.grades) - scale.healthy)
        elif degrees:
            vague.append(frozenset(scale.grades) - degrees)
        elif scale.healthy:
            vague.append(scale.healthy)
    if _says_all_normal(clause, scale) and scale.healthy:
        vague.append(scale.healthy)
    if named:
        yield Claim(frozenset(named), named=True)
    else:
        yield from (Claim(grades, named=False) for grades in vague)


def _labelled(clause: str, scale: Scale) -> Iterator[str]:
    for found in _LABELLED.finditer(clause):
        # "Grade 2 hypertensive retinopathy" is on another scale than the library's.
        follows = terms(clause[found.end() :].split(":")[0])[:1]
        ours = not follows or not scale.disease or any(_disease_mentions(clause, scale))
        if ours or re.match("(?i)l[ao]|s[am]", found[0]):
            codes = re.split(_TO, found[1] or found[2])
            yield from filter(None, map(scale.find, codes))
    if labelled := re.search(r"(?i)(?:\bgrade: |分级：)(.+)", clause):
        yield from filter(None, [scale.find(labelled[1])])


def _diagnoses(clause: str, scale: Scale) -> set[str]:
    """Returns grades such as "glaucoma", whose name is a statement by itself."""
    affirmed = [set(finding.terms) for finding in findings(clause) if not finding.denied]
    names = {
        grade: set(terms(grade))
        for grade in scale.grades
        if not scale.name and not is_degree(grade) and not any(f.denied for f in findings(grade))
    }
    found = {g for g, name in names.items() if name and any(name <= said for said in affirmed)}
    return {grade for grade in found if not any(names[grade] < names[other] for other in found)}


def _disease_mentions(clause: str, scale: Scale) -> Iterator[re.Match[str]]:
    if scale.disease:
        yield from _disease_pattern(scale.disease).finditer(clause)


@lru_cache
def _disease_pattern(disease: str) -> re.Pattern[str]:
    names = _DISEASES.get(disease, re.escape(disease.removesuffix("s")) + "s?")
    return re.compile(rf"(?<![a-z])(?:{names})(?![a-z])", re.I)


def _degrees(upto: str, start: int, after: str, scale: Scale) -> set[str]:
    """Returns the grades that stand beside the disease, which begins at `start` and ends `upto`."""
    if re.search(r"(?i)(?<!non)(?<!non[- ])\bproliferative\b|\bPDR|(?<!非)增[殖生]", upto) and (
        worst := scale.find("proliferative")
    ):
        return {worst}
    own = "|".join(re.escape(g) for g in scale.grades if len(g) > 3 and is_degree(g)) or _DEGREES
    degree = rf"\b(?:{_DEGREES}|{own})\b"
    span = rf"{degree}(?:{_TO}{degree})?"
    kind = r"(?:(?!(?:and|with|of|from|to|by|due|the|a|in|suggest\w*|indicat\w*) )[\w-]+ ){0,3}"
    link = r"(?:[:,]| \(| of| is| are| appears?| to be| in the| graded as| severity:?)+ ?"
    found = (
        re.search(rf"({span}) (?:degree of )?{kind}$", upto[:start], re.I)
        or re.match(rf"{link}({span})", after, re.I)
        or re.search(r"((?:[轻中重]度?[至到]?){1,2})(?:度|等程度)[^，,]{0,5}$", upto[:start])
    )
    if not found:
        return set()
    said = [_CHINESE.get(word, word) for word in words(found[1])]
    return set(filter(None, map(scale.find, [*said, " ".join(said)])))


def _says_all_normal(clause: str, scale: Scale) -> bool:
    found = _ALL_NORMAL.match(clause)
    whole = (found["a"] or found["b"]).casefold().replace("oe", "e") if found else None
    # A cataract lies in front of the retina, which may well be normal behind it.
    return whole in _WHOLES and not (scale.disease == "cataract" and whole in _WHOLES[:2])


def chinese_wording(grade: str, scale: Scale) -> str:
    """Returns a sentence that gives the grade. Only a named scale's says of which disease."""
    disease = _CHINESE_DISEASES.get(scale.disease or "") if scale.name else None
    degree = next((zh for zh, english in _CHINESE.items() if english == grade), None)
    if disease and grade in scale.healthy:
        return f"未见明显{disease}。"
    return f"提示{degree}度{disease}。" if disease and degree else f"分级：{grade}。"
