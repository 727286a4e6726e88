"""What a draft says from the record: the age, sex and eye, where the clinic writes those."""

import re
from dataclasses import replace

from caselight.domain.reading import Ground, Sentence
from caselight.domain.record import Eye, Record
from caselight.drafting.habits import Habits
from caselight.text.demographics import PATIENT, ages_in, sexes_in
from caselight.text.sentences import as_sentence, as_text
from caselight.text.sides import sides_in

_CHINESE_EYES = {Eye.LEFT: "左眼", Eye.RIGHT: "右眼"}


def eye_heading(eye: Eye, chinese: bool) -> str:
    return _CHINESE_EYES[eye] if chinese else f"{eye.title()} eye"


def with_record(body: list[Sentence], record: Record, habits: Habits) -> list[Sentence]:
    text = as_text(sentence.text for sentence in body)
    opening = []
    person = None if ages_in(text) or sexes_in(text) else habits.describe(record)
    if person:
        first = _with_person(body[0].text, person)
        if first == body[0].text:
            opening.append(person)
        body = [replace(body[0], text=first), *body[1:]]
    if record.eye and habits.eye and not sides_in(text):
        opening.append(eye_heading(record.eye, habits.chinese))
    return [*(Sentence(as_sentence([part]), Ground.RECORD) for part in opening), *body]


def _with_person(sentence: str, person: str) -> str:
    article = "an" if re.match(r"8|1[18]-", person) else "a"
    filled = re.sub(rf"(?i)\b{PATIENT}\b", person, sentence, count=1)
    filled = re.sub(rf"(?i)\ban? (?={re.escape(person)})", f"{article} ", filled)
    return as_sentence([filled])
