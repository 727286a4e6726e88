"""The sentences that rest on what is known: the record, the keywords and the grade."""

import re
from dataclasses import dataclass, replace

from caselight.domain.reading import Ground, Sentence
from caselight.domain.record import Eye, Record
from caselight.domain.scale import Scale
from caselight.drafting.habits import Habits
from caselight.drafting.keywords import Settled
from caselight.text.conflicts import undermines
from caselight.text.demographics import PATIENT, ages_in, sexes_in
from caselight.text.grades import chinese_wording, claims, known_disease
from caselight.text.negation import findings, reflects
from caselight.text.sentences import as_sentence, as_text
from caselight.text.sides import sides_in
from caselight.text.words import words

_CHINESE_EYES = {Eye.LEFT: "左眼", Eye.RIGHT: "右眼"}


def eye_heading(eye: Eye, chinese: bool) -> str:
    return _CHINESE_EYES[eye] if chinese else f"{eye.title()} eye"


@dataclass(frozen=True)
class Statements:
    record: Record
    settled: Settled
    habits: Habits
    scale: Scale | None

    def complete(self, borrowed: list[Sentence]) -> list[Sentence]:
        """Returns the borrowed sentences, with whatever is known that they do not yet say."""
        body = list(borrowed)
        # The fullest first, so that "drusen" is not said again after "soft drusen".
        missing: list[str] = []
        for keyword in sorted(self.settled.keywords, key=len, reverse=True):
            if not self._is_said(keyword, [*(sentence.text for sentence in body), *missing]):
                missing.append(keyword)
        body += [self._of_keyword(k) for k in self.settled.keywords if k in missing]
        body += self._of_grade(as_text(sentence.text for sentence in body))
        return self._with_record(body) if body else []

    def _is_said(self, keyword: str, texts: list[str]) -> bool:
        if not findings(keyword):
            return any(words(keyword) == words(text) for text in texts)
        grade = self._bare_grade(keyword)
        if grade and (self.habits.chinese or not known_disease(keyword)):
            return self._names(grade, texts)  # a bare "II" is said by any wording of that grade
        return any(reflects(text, keyword) for text in texts)

    def _of_keyword(self, keyword: str) -> Sentence:
        grade = self._bare_grade(keyword)
        is_label = not known_disease(keyword) and self.scale and self.scale.ordered
        text = self._wording(grade) if grade and is_label else as_sentence([keyword])
        return Sentence(text, Ground.KEYWORD, check=keyword in self.settled.doubtful)

    def _of_grade(self, text: str) -> list[Sentence]:
        grade = self.settled.grade
        if grade is None or self.scale is None or self._names(grade, [text]):
            return []
        wording = self._wording(grade)
        is_denial = all(finding.denied for finding in findings(wording))
        said = reflects(text, wording) or (is_denial and claims(text, self.scale))
        return [] if said else [Sentence(wording, Ground.GRADE)]

    def _wording(self, grade: str) -> str:
        assert self.scale is not None
        if self.habits.chinese:
            return chinese_wording(grade, self.scale)
        wording = self.scale.wording.get(grade, f"Grade: {grade}.")
        diagnosis, _, definition = wording.partition(":")
        if grade in self.scale.wording and any(
            undermines(definition, keyword) for keyword in self.settled.keywords
        ):
            return as_sentence([diagnosis])
        return wording

    def _bare_grade(self, keyword: str) -> str | None:
        """Returns the grade that a keyword gives, if it says nothing else."""
        grade = self.scale.find(keyword) if self.scale else None
        return grade if grade == self.settled.grade else None

    def _names(self, grade: str, texts: list[str]) -> bool:
        return self.scale is not None and any(
            claim.named and grade in claim.grades
            for text in texts
            for claim in claims(text, self.scale)
        )

    def _with_record(self, body: list[Sentence]) -> list[Sentence]:
        text = as_text(sentence.text for sentence in body)
        opening = []
        person = None if ages_in(text) or sexes_in(text) else self.habits.describe(self.record)
        if person:
            first = _with_person(body[0].text, person)
            if first == body[0].text:
                opening.append(person)
            body = [replace(body[0], text=first), *body[1:]]
        if self.record.eye and self.habits.eye and not sides_in(text):
            opening.append(eye_heading(self.record.eye, self.habits.chinese))
        return [*(Sentence(as_sentence([part]), Ground.RECORD) for part in opening), *body]


def _with_person(sentence: str, person: str) -> str:
    article = "an" if re.match(r"8|1[18]-", person) else "a"
    filled = re.sub(rf"(?i)\b{PATIENT}\b", person, sentence, count=1)
    filled = re.sub(rf"(?i)\ban? (?={re.escape(person)})", f"{article} ", filled)
    return as_sentence([filled])
