"""People's names in a library's reports, whatever their case or script."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from caselight.domain.names import name_forms
from caselight.domain.record import Record
from caselight.text.lexicon import is_known, is_name, plain
from caselight.text.sentences import clauses, sentences
from caselight.text.words import FILLER, WORD, is_unspaced, lower_case, tidy, words

_TITLE = (
    r"\b(?:(?-i:[Dd]rs?|DR(?=\.? [A-Z]{3})|[Mm]rs?|MRS|MR(?=\. [A-Z]{3})|[Mm]s)|dra|doctora?|prof"
    r"|professor|miss|mister|nurse|sister|sra?|señora?|herrn?|frau|mme|monsieur|madame|docteur"
    r"|dott|доктор|врач\w*|пациент(?:ка)?|الدكتور|دكتور|डॉ)\b\.?:? ?"
)
_AFTER_TITLE = re.compile(rf"(?:{_TITLE}|\bname: ?)(?:\w\. ?)*([^\W\d]{{3,}})", re.I)
_TITLED = re.compile(rf"(?i:{_TITLE})\w|\b(?:MD|FRC\w+|PhD|RN|GP)\b")
_NAMING = re.compile(
    r"\b(?:name[ds]?|nombre|signature|signed|dictated|transcribed|courtesy|attn|cc"
    r"|regards|sincerely|thanks?|dear|consultant|physician|surgeon|endoscopist|ophthalmologist"
    r"|optometrist|radiologist|photographer|technician|grader|reader|operator|assistant|resident"
    r"|hospital|clinic|ward|street|avenue|road)\b"
    r"|\b(?:reported|reviewed|read|examined|referred|graded|checked|verified|approved|performed"
    r"|taken|photographed|requested|assessed|authori[sz]ed|written|done|seen|confirmed)"
    r" (?:by|for)\b"
    r"|\b(?:discussed|agreed|spoke\w?|reviewed|seen) with\b|\b(?:copy|copied|sent|explained) to\b"
    r"|^(?:patient|pt):|医[生师院]|大夫|主任|教授|护士|先生|女士|姓名|签名|报告[人者]|审核|检查者"
    r"|さん|様|선생|님"
)
_SURNAMES = (
    "王李张刘陈杨赵吴徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭肖董袁潘蒋蔡杜苏魏吕丁沈"
    "姚卢姜崔谭陆汪廖贾韦邹孟熊秦邱尹薛闫雷侯陶贺郝龚邵覃戴莫汤張劉陳楊趙吳孫鄭"
)
_CHINESE_NAME = re.compile(
    rf"(?:^|患者|病人|[由经与请：:\s])(?!陈旧|马蹄|许多|张力)[{_SURNAMES}][\u4e00-\u9fff]"
    r"|(?:患者|病人)[黄白周高叶方石金江田余]"  # surnames that are also everyday words
)
_GERMAN = ("der", "das", "und", "mit", "ohne", "keine", "ist", "im", "unauffallig", "papille")
# Any sentence opens with a capital, but few that are not about a person open like these.
_PERSON_FIRST = re.compile(
    r"\w+(?:['’]s\b|$| (?:has|had|agree[sd]|saw|thinks|says|said|feels|believes|confirms|notes"
    r"|reviewed|examined|described|graded|checked|signed|called|came|returns|returned|will)\b)"
)
_LONGEST_ABBREVIATION = 4
_LONGEST_NAME = 4


def _name_words(name: str | None) -> list[str]:
    return [plain(word) for word in words(tidy(name or ""))]


@dataclass(frozen=True)
class Names:
    """What one library shows about which words are names. It is never saved."""

    people: frozenset[str]
    """Words from the records' names, and words that follow a title in some report."""
    full_names: frozenset[tuple[str, ...]]
    lower_case: frozenset[str]
    """Words that are written without a capital more often than with one."""
    capitals_tell: bool
    """False where most nouns have a capital: in German, or in text written like a title."""

    @classmethod
    def learn(cls, records: Iterable[Record], texts: Sequence[str]) -> Self:
        people: set[str] = set()
        full_names: set[tuple[str, ...]] = set()
        for record in set(records):
            for form in name_forms(record.name):
                name = _name_words(form)
                people.update(word for word in name if len(word) > 2 and not word.isdigit())
                if is_unspaced(form):
                    full_names.update(pairwise(name))
                elif len(start := tuple(name[:_LONGEST_NAME])) > 1:
                    full_names.update([start, start[::-1]])
            if (record.patient or "").isalpha():  # some archives use the name as the id
                people.update(word for word in _name_words(record.patient) if len(word) > 2)
        small: Counter[str] = Counter()
        capital: Counter[str] = Counter()
        for text in set(texts):
            people.update(map(plain, _AFTER_TITLE.findall(text)))
        for sentence, uses in Counter(each for text in texts for each in sentences(text)).items():
            for clause in clauses(sentence):
                for place, word in enumerate(WORD.findall(clause)):
                    if word.islower():
                        small[plain(word)] += uses
                    elif place and word.istitle():
                        capital[plain(word)] += uses
        is_german = sum(small[word] > 0 for word in _GERMAN) > 1
        is_titled = sum(capital[word] - small[word] for word in FILLER) > 0
        return cls(
            frozenset(word for word in people if not is_known(word)),
            frozenset(full_names),
            frozenset(word for word, count in small.items() if count > capital[word]),
            not (is_german or is_titled),
        )

    def known_in(self, text: str) -> bool:
        """Tells whether a text holds a name from the records, or a common one."""
        said = _name_words(text)
        if not self.people.isdisjoint(said) or any(map(is_name, said)):
            return True
        return bool(self.full_names) and any(
            tuple(said[start : start + length]) in self.full_names
            for length in range(2, _LONGEST_NAME + 1)
            for start in range(len(said))
        )

    def likely_in(self, clause: str, record: Record) -> bool:
        """Tells whether a clause of this patient's report may name anyone."""
        return (
            self.known_in(clause)
            or introduces_person(clause)
            or has_own_name(clause, record)
            or self._has_odd_capitals(clause, WORD.findall(clause))
        )

    def _has_odd_capitals(self, clause: str, written: list[str]) -> bool:
        odd = [self._is_odd(word) for word in written]
        if clause.isupper() and len(written) > _LONGEST_NAME:
            return False
        if not self.capitals_tell:
            neighbours = pairwise(odd if len(odd) == 2 else odd[1:])
            return any(first and second for first, second in neighbours)
        if any(first and second for first, second in pairwise(odd)):
            return True
        opens = _PERSON_FIRST.match(clause)
        return any(
            is_odd and (place > 0 or bool(opens))
            for place, (word, is_odd) in enumerate(zip(written, odd, strict=True))
            if not word.isupper() or len(word) > _LONGEST_ABBREVIATION
        )

    def _is_odd(self, word: str) -> bool:
        small = plain(word)
        if len(word) < 3 or not word[0].isupper() or not word.isalpha():
            return False
        return not (is_known(small) or {small, f"{small}s"} & self.lower_case)


def has_own_name(text: str, record: Record) -> bool:
    """Tells "White" in Mrs White's own report, which anywhere else is a colour."""
    own = {word for word in _name_words(record.name) if len(word) > 2} - FILLER
    return bool(own) and any(plain(w) in own and not w.islower() for w in WORD.findall(text))


def introduces_person(clause: str) -> bool:
    """Tells whether a clause has a title, a role or a phrase such as "reported by"."""
    return bool(
        _NAMING.search(lower_case(clause)) or _TITLED.search(clause) or _CHINESE_NAME.search(clause)
    )
