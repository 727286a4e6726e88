"""Which statements one site's assessment gives grounds for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from caselight.assessment.grades import is_explained, least_grade, speaks_against_health
from caselight.assessment.points import Point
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


@dataclass(frozen=True)
class Grounds:
    site: Site
    points: Sequence[Point]
    reader: FindingReader
    usage: Usage
    chances: Mapping[str, float]
    """By term, the share of the most similar images' reports that affirm it."""
    usual: Mapping[str, float]
    """The same for the cases of this grade, or with these keywords."""
    threshold: float
    knows_terms: bool
    """Whether the protocol's terms cover the language of this clinic's reports."""

    def admit(self, text: str) -> Admission | None:
        """Returns what a statement does for the draft, or None if anything in it lacks grounds."""
        if (lead := lead_in(text)) and self._only_leads_in(lead):
            rest = self.admit(text.removeprefix(lead))
            if rest and rest.answers:
                return replace(rest, is_guess=True)
        mentions = [m for m in self.reader.sentence(text, self.site.name) if m.terms or m.claims]
        matched: set[tuple[int, int]] = set()
        is_guess = False
        for mention in mentions:
            own = self._matches(mention)
            if (unsupported := self._beyond(mention, own)) is None:
                return None
            matched.update(own)
            is_guess |= unsupported
        answered = {n for n, _ in matched}
        is_whole = all(
            (n, at) in matched for n in answered for at in range(len(self.points[n].mentions))
        )
        if not (
            is_whole and mentions and (answered or any(map(self._is_about_findings, mentions)))
        ):
            return None
        topics = subjects(text, self.reader) & self._topics
        topics |= {
            t
            for m in mentions
            if m.is_reassuring
            for t in m.terms
            if t in self._topics or t in m.findings
        }
        implied = self._bare_normals if all(m.is_reassuring for m in mentions) else ()
        return Admission(
            tuple(mentions), frozenset(answered), frozenset(implied), frozenset(topics), is_guess
        )

    def clash(self, one: Admission, other: Admission) -> bool:
        """Tells whether two statements would say a thing twice, or in two ways."""
        if one.answers & other.answers or (
            one.topics & other.topics and not (one.answers and other.answers)
        ):
            return True
        terms = self.reader.terms
        return any(
            (
                first.terms == second.terms
                and bool(first.structures or first.findings or first.unknown)
            )
            or opposes(first, second, terms)
            or (
                {first.status, second.status} == {"normal", "present"}
                and bool(seats(first, terms) & seats(second, terms))
            )
            for first in one.mentions
            for second in other.mentions
        )

    def _only_leads_in(self, lead: str) -> bool:
        """Tells whether the words before "shows" name the picture, and nothing that is in it."""
        return all(
            mention.status == "present"
            and not (mention.findings or mention.structures)
            and all(
                self.chances.get(t, 0) >= _USUAL
                for t in mention.terms - mention.details
                if self.usage.is_sign(t)
            )
            and not sides_in(lead)
            for mention in self.reader.sentence(lead)
        )

    def _matches(self, mention: Mention) -> list[tuple[int, int]]:
        """Returns the doctor's mentions that this one says in full, by point and place."""
        found = []
        for number, point in enumerate(self.points):
            if point.scale and self._gives_grade(mention, point.scale):
                found.append((number, 0))
            for at, wanted in enumerate(point.mentions):
                if wanted.status != mention.status or not wanted.terms:
                    continue
                if wanted.terms == mention.terms or self._says(mention, wanted):
                    found.append((number, at))
        return found

    def _says(self, mention: Mention, wanted: Mention) -> bool:
        """Tells whether a mention has each of a keyword's terms, or the clinic's words for it."""
        missing, usage = wanted.terms - mention.terms, self.usage
        if wanted.is_reassuring or not missing.isdisjoint(wanted.findings):
            return False
        own = mention.terms - mention.details - (self._typed - wanted.terms)
        stood_for = {term for word in own for term in usage.stands_for.get(word, ())}
        if wanted.terms.isdisjoint(own | stood_for) or missing & wanted.details - stood_for:
            return False
        return missing <= usage.meant_by(own)

    def _gives_grade(self, mention: Mention, scale: str) -> bool:
        claim = mention.claims.get(scale)
        return bool(claim and (claim.named or (mention.status == "absent" and mention.is_whole)))

    def _beyond(self, mention: Mention, matches: list[tuple[int, int]]) -> bool | None:
        """Tells whether a mention says more than is known. None means that it may not."""
        if mention.status not in ("present", "absent", "normal") or mention.ungradable:
            return None
        given = [self.points[n].mentions[at] for n, at in matches if self.points[n].mentions]
        if not given and not self._fits_the_grades(mention, bool(matches)):
            return None
        if mention.is_reassuring:
            return False if matches else True if self._may_reassure(mention) else None
        known = frozenset[str]().union(*(each.terms for each in given))
        extra = mention.terms - known - self._stating(mention)
        unlicensed = {t for t in extra if known.isdisjoint(self.usage.stands_for.get(t, ()))}
        if not matches and self._is_spoken_for(mention):
            return None
        specific = (self.usage.meant_by(frozenset([term])) for term in extra - unlicensed)
        if any(meant - self._typed for meant in specific):
            return None  # the clinic's word for it says more than the doctor has
        if not all(self._may_add(term, mention, bool(given)) for term in unlicensed):
            return None
        return bool(extra) or not matches

    def _fits_the_grades(self, mention: Mention, is_wanted: bool) -> bool:
        site, terms = self.site, self.reader.terms
        for scale in site.scales:
            grade, claim = site.given[scale.key], mention.claims.get(scale.key)
            if claim and (grade not in claim.grades or (claim.named and len(claim.grades) > 1)):
                return False
            if claim and mention.findings and not is_wanted:
                return False  # the doctor has said it, or it is withheld, or it says too little
            for name in mention.findings if mention.status == "present" else ():
                if grade and scale.worst([grade, least_grade(name, scale, terms)]) != grade:
                    return False
            if (
                scale.wording
                and grade in scale.healthy
                and speaks_against_health(mention, scale, terms)
            ):
                return False
        return True

    def _stating(self, mention: Mention) -> set[str]:
        """Returns the terms with which a mention only gives the grade."""
        scales = [scale for scale in self.site.scales if scale.key in mention.claims]
        stating = {name for name in mention.findings if self.reader.is_name_of_a_grade(name)}
        for scale in scales:
            grade = str(self.site.given[scale.key])
            names = (scale.diagnosis(grade), grade, *scale.aliases.get(grade, ()))
            stating |= {t for name in names for m in self.reader.sentence(name) for t in m.terms}
        return stating if scales else set()

    def _is_spoken_for(self, mention: Mention) -> bool:
        """Tells whether the doctor's own words already cover what an abnormal mention is about."""
        terms = self.reader.terms
        for said in (each for each in self.site.said.mentions if each.status != "other"):
            if are_akin(said, mention, terms) and not mention.claims:
                return True
            if said.status == "normal" and (
                not said.terms or said.terms & (affected(mention, terms) | mention.terms)
            ):
                return True
            if said.is_reassuring and not said.claims and _words(said) & _words(mention):
                return True
        return False

    def _may_add(self, term: str, mention: Mention, answers_keyword: bool) -> bool:
        """Tells whether a term that no keyword gives may stand in an abnormal mention."""
        chance = self.chances.get(term, 0.0)
        if (
            self._has_keywords
            and self.usage.is_keyword(term)
            and term not in {*mention.details, *mention.structures}
        ):
            return False  # this clinic types it, and the doctor has not
        if chance >= self.threshold:
            return True
        terms, is_graded = self.reader.terms, any(self.site.given.values())
        if term in mention.findings:
            is_finding = not is_explained(term, self._diseases, terms)
        elif term in mention.details or term in mention.structures:
            is_finding = (
                answers_keyword and not mention.claims
            )  # it would be taken for the doctor's
        else:
            is_finding = self.usage.is_sign(term)
        is_usual = max(chance, self.usual.get(term, 0.0)) >= _USUAL
        return not is_finding and is_usual and (answers_keyword or is_graded)

    def _may_reassure(self, mention: Mention) -> bool:
        """Tells whether something may be denied, or called normal, that the doctor has not."""
        terms, usage = self.reader.terms, self.usage
        if not self.site.is_understood or not self._at_odds.isdisjoint(
            mention.terms - mention.details | _words(mention)
        ):
            return False
        learnt = [term for term in mention.terms if usage.is_sign(term)]
        if mention.status == "normal" and any(
            map(usage.is_mostly_abnormal, set(learnt) - set(mention.structures))
        ):
            return False
        for said in self.site.said.mentions:
            if said.may_be_abnormal and not said.claims:
                if not mention.terms or may_share_a_place(said, mention, terms):
                    return False
            elif said.terms and (are_akin(said, mention, terms) or said.terms == mention.terms):
                return False
        diseased = {
            s for d in self._diseases if (seat := terms.structure_of(d)) for s in terms.around(seat)
        }
        return mention.status == "absent" or diseased.isdisjoint(mention.structures)

    def _is_about_findings(self, mention: Mention) -> bool:
        if self.knows_terms:
            return bool(mention.findings or mention.structures or mention.claims)
        is_sign = any(self.usage.is_sign(term) for term in mention.terms - mention.details)
        return (
            mention.is_reassuring
            or is_sign
            or not self.usage.keyworded.nnz
            or any(self.site.given.values())
        )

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
        return frozenset(named).union(*map(_words, abnormal), *learnt)

    @cached_property
    def _diseases(self) -> list[str]:
        return [
            s.disease
            for s in self.site.scales
            if s.disease and self.site.given[s.key] not in (None, s.grades[0])
        ]

    @cached_property
    def _bare_normals(self) -> list[int]:
        """Returns the points that are just "normal", which any normal statements spell out."""
        bare = [[(m.status, m.terms) for m in point.mentions] for point in self.points]
        return [number for number, said in enumerate(bare) if said == [("normal", frozenset())]]

    @cached_property
    def _topics(self) -> frozenset[str]:
        return frozenset(self.usage.topics)


def _words(mention: Mention) -> set[str]:
    """Returns the last words of its findings: "haemorrhage" for a vitreous or a retinal one."""
    own = {word for name in mention.findings for word in stems(name)[-1:]}
    return own or set(mention.terms - mention.details)
