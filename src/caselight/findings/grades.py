"""What a mention says of each scale."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from caselight.domain.scale import Scale
from caselight.domain.terms import Terms
from caselight.findings.mention import Claim, Mention
from caselight.findings.tokens import Role, Token
from caselight.findings.vocabulary import Vocabulary
from caselight.text.words import is_unspaced

_LONGEST_CODE = 3  # such as B or III, which is a grade only beside a word such as "grade"
_BOUNDS = ("<", ">", "≤", "≥")
_RANGE = (Role.AT, Role.OR, Role.SLASH, Role.FILLER)


class GradeReader:
    """One scale's names, as the reader of findings sees them."""

    def __init__(
        self,
        scale: Scale,
        terms: Terms,
        vocabulary: Vocabulary,
        read: Callable[[str], Sequence[Mention]],
    ) -> None:
        self.scale, self._terms = scale, terms
        self._disease = _finding_named(scale.disease, vocabulary)
        diagnoses = () if scale.ordered else scale.grades
        self._diagnoses = {_finding_named(grade, vocabulary): grade for grade in diagnoses}
        self._wordings: dict[tuple[str, frozenset[str]], str] = {}
        for grade in scale.grades:
            diagnosis = scale.diagnosis(grade).partition(" (")[0] if scale.wording else ""
            for name in (diagnosis, grade, *scale.aliases.get(grade, ())):
                if len(said := read(name)) == 1 and said[0].findings:
                    self._wordings[said[0].status, said[0].terms] = grade

    def is_named_by(self, finding: str) -> bool:
        is_disease = self._disease in self._terms.lineage(finding)
        return (
            is_disease
            or finding in self._diagnoses
            or bool(self._terms.states(finding, self.scale.key))
        )

    def with_claim(self, mention: Mention, tokens: list[Token]) -> Mention:
        if (claim := self._claim(mention, tokens)) is None:
            return mention
        is_all = (
            len(claim.grades) == 1
            and claim.named
            and not mention.findings
            and self._says_no_more(tokens)
        )
        claims = {**mention.claims, self.scale.key: claim}
        return replace(mention, claims=claims, only_grades=mention.only_grades or is_all)

    def _claim(self, mention: Mention, tokens: list[Token]) -> Claim | None:
        scale = self.scale
        if grade := self._wordings.get((mention.status, mention.terms)):
            return Claim(frozenset([grade]), named=True)
        if mention.status == "present":
            return self._affirmed(mention, tokens)
        if mention.status == "absent" and self._disease:
            if not set(mention.findings) & set(self._terms.lineage(self._disease)):
                return None
            if degrees := set(self._degrees(tokens)):
                return Claim(frozenset(scale.grades) - degrees, named=False)
            is_healthy = replace(mention, terms=mention.terms - scale.healthy).is_whole  # "(R0)"
        else:
            is_healthy = mention.status == "normal" and self._covers_the_disease(mention, tokens)
        return Claim(scale.healthy, named=False) if is_healthy and scale.healthy else None

    def _affirmed(self, mention: Mention, tokens: list[Token]) -> Claim | None:
        scale = self.scale
        lineage = [wider for name in mention.findings for wider in self._terms.lineage(name)]
        named = [t.meaning.name for t in tokens if t.role is Role.GRADE]
        named += [self._diagnoses[name] for name in lineage if name in self._diagnoses][:1]
        if own := frozenset(named).intersection(scale.grades):
            return Claim(own, named=True)
        stated = [g for name in mention.findings for g in self._terms.states(name, scale.key)]
        is_titled = any(t.role is Role.SCALE and t.meaning.name == scale.key for t in tokens)
        if not (stated or is_titled or self._disease in lineage):
            return None
        allowed = frozenset(scale.grades).intersection(stated or set(scale.grades) - scale.healthy)
        if degrees := allowed.intersection(self._degrees(tokens)):
            return Claim(degrees, named=True)
        return Claim(allowed, named=len(allowed) == 1) if allowed else None

    def _degrees(self, tokens: list[Token]) -> Iterator[str]:
        """Yields the grades of "mild to moderate" and "grade B", but none for "2 cm"."""
        is_labelled = is_bound = False
        for token, following in zip(tokens, [*tokens[1:], None], strict=True):
            grade = None if token.negated or token.role is Role.CUE else self.scale.find(token.text)
            is_word = len(token.key) > _LONGEST_CODE or is_unspaced(token.text)
            is_before_label = following and following.role is Role.LABEL
            if is_bound:
                continue
            is_bound = token.key in _BOUNDS and (token is tokens[0] or bool(token.gap))
            if grade and (is_word or is_labelled or is_before_label):
                yield grade
            elif token.role not in _RANGE or token.key in ("at", "in"):
                is_labelled = token.role in (Role.LABEL, Role.SCALE)

    def _says_no_more(self, tokens: list[Token]) -> bool:
        silent = Role.GRADE, Role.SCALE, Role.LABEL, Role.FILLER, Role.SLASH
        return all(token.role in silent or self.scale.find(token.text) for token in tokens)

    def _covers_the_disease(self, mention: Mention, tokens: list[Token]) -> bool:
        """Tells whether "normal" is said of all that the disease could affect, and of no less."""
        is_plain = all(token.role is not Role.HEALTHY for token in tokens)
        if not is_plain or mention.terms != set(mention.structures):
            return False
        covering = self._terms.homes(self._disease) if self._disease else []
        covering = covering or [name for name, s in self._terms.structures.items() if s.whole]
        return not mention.structures or any(name in covering for name in mention.structures)


def _finding_named(name: str | None, vocabulary: Vocabulary) -> str | None:
    meaning = vocabulary.meaning(name) if name else None
    return meaning.name if meaning and meaning.role is Role.FINDING else None
