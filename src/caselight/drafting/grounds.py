"""Which statements one site's assessment gives grounds for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from caselight.assessment.grades import is_explained, least_grade, speaks_against_health
from caselight.assessment.points import Point
from caselight.assessment.seen import belies, unsaid
from caselight.assessment.sites import Site
from caselight.drafting.base import Admission
from caselight.drafting.usage import Usage, subjects
from caselight.findings.mention import Mention
from caselight.findings.reader import FindingReader
from caselight.findings.relations import affected, are_akin, may_share_a_place, opposes, seats
from caselight.text.sentences import lead_in
from caselight.text.sides import sides_in
from caselight.text.words import terms as stems

_USUAL = 0.05
"""The least share of like cases in which the clinic uses a word that only describes."""
_TOO_LIKELY_TO_DENY = 0.3

Place = tuple[int, int]
"""A point's number, and that of a mention in it."""


@dataclass(frozen=True)
class Grounds:
    site: Site
    points: Sequence[Point]
    reader: FindingReader
    usage: Usage
    chances: Mapping[str, float]
    """By term, the share of the most similar images' reports that affirm it."""
    thresholds: Mapping[str, float]
    """By term, the chance from which it held up in validation."""
    usual: Mapping[str, float]
    """By term, its share among the cases of this grade, if there is one, or with these keywords."""
    tied_to_grades: frozenset[str]
    other_organs: frozenset[str]

    def admit(self, text: str) -> Admission | None:
        """Returns what a statement does for the draft, or None if anything in it lacks grounds."""
        if (lead := lead_in(text)) and self._only_leads_in(lead):
            rest = self.admit(text.removeprefix(lead))
            if rest and rest.answers:
                return replace(rest, is_guess=True)
        mentions = [m for m in self.reader.sentence(text, self.site.name) if m.terms or m.claims]
        matches = [self._matches(mention) for mention in mentions]
        if not all(map(self._has_grounds, mentions, matches)):
            return None
        matched = {place for own in matches for place in own}
        answers = frozenset(number for number, _ in matched)
        if any(
            (n, at) not in matched for n in answers for at in range(len(self.points[n].mentions))
        ):
            return None  # it says only a part of a list
        if not (answers or any(map(self._is_about_findings, mentions))):
            return None
        reassuring = [mention for mention in mentions if mention.is_reassuring]
        denied = {term for mention in reassuring for term in mention.terms}
        topics = (subjects(text, self.reader) | denied) & self._topics
        return Admission(
            tuple(mentions),
            answers,
            self._bare_normals if reassuring == mentions else frozenset(),
            topics.union(*(mention.findings for mention in reassuring)),
            any(not own or self._extra(m, own) for m, own in zip(mentions, matches, strict=True)),
        )

    def clash(self, one: Admission, other: Admission) -> bool:
        """Tells whether two statements would say a thing twice, or in two ways."""
        if one.answers & other.answers:
            return True
        if one.topics & other.topics and not (one.answers and other.answers):
            return True
        return any(
            self._collide(first, second) for first in one.mentions for second in other.mentions
        )

    def _collide(self, one: Mention, other: Mention) -> bool:
        terms = self.reader.terms
        if one.terms == other.terms and _has_subject(one):
            return True
        if one.status == other.status:
            return one.status == "normal" and not set(one.structures).isdisjoint(other.structures)
        is_both = {one.status, other.status} == {"normal", "present"}
        return bool(is_both and seats(one, terms) & seats(other, terms)) or opposes(
            one, other, terms
        )

    def _only_leads_in(self, lead: str) -> bool:
        """Tells whether the words before "shows" name the picture, and nothing that is in it."""
        mentions = self.reader.sentence(lead)
        signs = (t for m in mentions for t in m.terms - m.details if self.usage.is_sign(t))
        return (
            all(m.status == "present" and not (m.findings or m.structures) for m in mentions)
            and all(self.chances.get(term, 0) >= _USUAL for term in signs)
            and not sides_in(lead)
        )

    def _matches(self, mention: Mention) -> list[Place]:
        """Returns the doctor's mentions, and the grades, that this one says in full."""
        found = []
        for number, point in enumerate(self.points):
            claim = mention.claims.get(point.scale or "")
            if claim and (claim.named or (mention.status == "absent" and mention.is_whole)):
                found.append((number, 0))
            found += [(number, at) for at, m in enumerate(point.mentions) if self._says(mention, m)]
        return found

    def _says(self, mention: Mention, wanted: Mention) -> bool:
        """Tells whether a mention has each of a keyword's terms, or the clinic's words for it."""
        if wanted.status != mention.status or not wanted.terms:
            return False
        if wanted.terms == mention.terms:
            return True
        missing, usage = wanted.terms - mention.terms, self.usage
        if wanted.is_reassuring or wanted.unknown or not missing.isdisjoint(wanted.findings):
            return False
        own = mention.terms - mention.details - (self._typed - wanted.terms)
        stood_for = {term for word in own for term in usage.stands_for.get(word, ())}
        if wanted.terms.isdisjoint(own | stood_for) or missing & wanted.details - stood_for:
            return False
        # A word that no list has may be a denial, in a language that is not understood.
        is_checked = wanted.findings or usage.goes_with(own, wanted.terms - wanted.details)
        return bool(is_checked) and missing <= usage.meant_by(own)

    def _given(self, matches: list[Place]) -> list[Mention]:
        return [self.points[n].mentions[at] for n, at in matches if self.points[n].mentions]

    def _extra(self, mention: Mention, matches: list[Place]) -> frozenset[str]:
        """Returns the terms of a mention that neither the doctor's words nor the grade give."""
        stating: set[str] = set()
        for scale in (scale for scale in self.site.scales if scale.key in mention.claims):
            grade = str(self.site.given[scale.key])
            names = (scale.diagnosis(grade), grade, *scale.aliases.get(grade, ()))
            stating.update(*(m.terms for name in names for m in self.reader.sentence(name)))
            stating.update(filter(self.reader.is_name_of_a_grade, mention.findings))
        return mention.terms.difference(stating, *(each.terms for each in self._given(matches)))

    def _has_grounds(self, mention: Mention, matches: list[Place]) -> bool:
        if mention.status not in ("present", "absent", "normal") or mention.ungradable:
            return False
        given = self._given(matches)
        if not given and (self._is_elsewhere(mention) or not self._fits_grades(mention, matches)):
            return False
        if mention.is_reassuring:
            return bool(matches) or self._may_reassure(mention)
        if not matches and self._is_spoken_for(mention):
            return False
        known = {term for each in given for term in each.terms}
        return all(
            self._may_add(term, mention, answers_keyword=bool(given))
            if known.isdisjoint(self.usage.stands_for.get(term, ()))
            else self.usage.meant_by(frozenset([term])) <= self._typed  # or it says more
            for term in self._extra(mention, matches)
        )

    def _is_elsewhere(self, mention: Mention) -> bool:
        return not self.other_organs.isdisjoint(affected(mention, self.reader.terms))

    def _fits_grades(self, mention: Mention, matches: list[Place]) -> bool:
        terms = self.reader.terms
        for scale in self.site.scales:
            grade, claim = self.site.given[scale.key], mention.claims.get(scale.key)
            if claim and (grade not in claim.grades or (claim.named and len(claim.grades) > 1)):
                return False
            if claim and mention.findings and not matches:
                return False  # the doctor has said it, or it is withheld, or it says too little
            implied = (least_grade(name, scale, terms) for name in mention.findings)
            if grade and mention.status == "present" and scale.worst([grade, *implied]) != grade:
                return False
            if (
                scale.wording
                and grade in scale.healthy
                and speaks_against_health(mention, scale, terms)
            ):
                return False
        return True

    def _is_spoken_for(self, mention: Mention) -> bool:
        """Tells whether the doctor's own words already cover what an abnormal mention is about."""
        terms = self.reader.terms
        for said in (each for each in self.site.said.mentions if each.status != "other"):
            if said.status == "normal":
                if not _has_subject(said) or said.terms & (
                    affected(mention, terms) | mention.terms
                ):
                    return True
            elif not said.claims and (
                are_akin(said, mention, terms) or _heads(said) & _heads(mention)
            ):
                return True
        return False

    def _may_add(self, term: str, mention: Mention, answers_keyword: bool) -> bool:
        """Tells whether a term that no keyword gives may stand in an abnormal mention."""
        is_detail = term in {*mention.details, *mention.structures}
        if self._has_keywords and self.usage.is_sign(term) and not is_detail:
            return False  # this clinic types it, and the doctor has not
        if answers_keyword and term.partition(" ")[0] == "not":
            return False
        if term in self._trusted:
            return True
        if term in mention.findings:
            is_finding = not is_explained(term, self._diseases, self.reader.terms)
        elif is_detail:
            is_finding = answers_keyword and not mention.claims  # it would pass for the doctor's
        else:
            is_finding = self.usage.is_sign(term)
        is_usual = self.usual.get(term, 0.0) >= _USUAL
        return not is_finding and is_usual and (answers_keyword or any(self.site.given.values()))

    def _may_reassure(self, mention: Mention) -> bool:
        """Tells whether something may be denied, or called normal, that the doctor has not."""
        terms, usage, own = self.reader.terms, self.usage, mention.terms - mention.details
        if not self.site.is_understood or not self._at_odds.isdisjoint(own | _heads(mention)):
            return False
        if not own <= usage.numbers.keys():
            return False
        if not self._has_keywords and belies(self._unsaid, mention, terms):
            return False
        signs = [
            term
            for term in own.difference(mention.structures)
            if usage.is_sign(term) or term in mention.findings
        ]
        if mention.status == "normal" and any(map(usage.is_mostly_abnormal, signs)):
            return False
        if mention.status == "absent" and any(
            self.chances[term] >= _TOO_LIKELY_TO_DENY for term in signs
        ):
            return False
        for said in self.site.said.mentions:
            if said.may_be_abnormal and not said.claims:
                if not _has_subject(mention) or may_share_a_place(said, mention, terms):
                    return False
            elif said.terms and (are_akin(said, mention, terms) or said.terms <= mention.terms):
                return False
        diseased = {structure for disease in self._diseases for structure in terms.homes(disease)}
        return mention.status == "absent" or diseased.isdisjoint(mention.structures)

    def _is_about_findings(self, mention: Mention) -> bool:
        """Tells a finding from a place or a person, by the protocol or else the clinic's use."""
        usage, words = self.usage, mention.terms - mention.details
        if self._knows_the_language:
            return bool(mention.findings or mention.structures or mention.claims)
        is_graded = any(self.site.given.values())
        if mention.is_reassuring or any(map(usage.is_sign, words)):
            return True
        if is_graded:
            return not self.tied_to_grades.isdisjoint(words)
        return not usage.keyworded.columns.size

    @cached_property
    def seen(self) -> list[str]:
        """Returns the findings that the image shows, and that no grade or keyword accounts for."""
        terms, unstated = self.reader.terms, sorted(self._trusted - self.reader.terms_of_grades)
        return [
            term
            for term in unstated
            if (not self._has_keywords if self.usage.is_sign(term) else term in terms.findings)
            and not is_explained(term, self._diseases, terms)
        ]

    @cached_property
    def _unsaid(self) -> dict[str, float]:
        return unsaid(self.site, self.reader.terms)

    @cached_property
    def _trusted(self) -> frozenset[str]:
        return frozenset(t for t, least in self.thresholds.items() if self.chances[t] >= least)

    @cached_property
    def _knows_the_language(self) -> bool:
        return self.usage.speaks_in({*self.reader.terms.findings, *self.reader.terms.structures})

    @cached_property
    def _has_keywords(self) -> bool:
        return any(not mention.claims for mention in self.site.said.mentions)

    @cached_property
    def _typed(self) -> frozenset[str]:
        return frozenset(term for mention in self.site.said.mentions for term in mention.terms)

    @cached_property
    def _at_odds(self) -> frozenset[str]:
        abnormal = [m for m in self.site.said.mentions if m.may_be_abnormal and not m.claims]
        named = {term for each in abnormal for term in each.terms - each.details}
        learnt = (self.usage.at_odds_with(term) for term in named if self.usage.is_keyword(term))
        return frozenset(named).union(*map(_heads, abnormal), *learnt)

    @cached_property
    def _diseases(self) -> list[str]:
        """Returns the diseases of which there is any, even a trace that counts as healthy."""
        graded = (s for s in self.site.scales if self.site.given[s.key] not in (None, s.grades[0]))
        return [scale.disease for scale in graded if scale.disease]

    @cached_property
    def _bare_normals(self) -> frozenset[int]:
        """Returns the points that are just "normal", which any normal statements spell out."""
        said = ([(m.status, m.terms) for m in point.mentions] for point in self.points)
        return frozenset(n for n, own in enumerate(said) if own == [("normal", frozenset())])

    @cached_property
    def _topics(self) -> frozenset[str]:
        return frozenset(self.usage.topics)


def _has_subject(mention: Mention) -> bool:
    return bool(mention.findings or mention.structures or mention.has_other_subject)


def _heads(mention: Mention) -> set[str]:
    """Returns the last words of its findings: "haemorrhage" for a vitreous or a retinal one."""
    own = {word for name in mention.findings for word in stems(name)[-1:]}
    return own or set(mention.terms - mention.details)
