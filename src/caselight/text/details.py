"""Ids, dates, measurements and history: what is true of one patient and cannot be seen."""

import re

from caselight.text.sentences import LONGEST_SENTENCE, mend
from caselight.text.words import lower_case

# Most patterns take lower-case text, since `re.I` makes long lists several times slower.
_CLINICAL_DIGITS = re.compile(
    r"\b(?:t[12](?:wi?)?|[ctls]\d{1,2}(?:[-/][ctls]?\d{1,2})?(?!\d|\s?m\d)|[23]-?d|b12)\b(?![-/.]\d)"
    r"|\b(?:grade|grado|stage|type|class|zone|level|la|sm)[ :-]*[0-6][a-c]?(?:(?:-| to )[0-6])?\b"
    r"(?![.,/-]\d| ?(?:[mc]m|%))"
    r"|\b(?:1st|2nd|3rd|4th)[- ](?:order|ventricle|part|portion|nerve|branch)"
    r"|(?<![\d.,/-])[1-4] (?:quadrants?|columns?|fields?)\b"
    r"|(?<![\d.])[1-5] ?(?:[级期型]|个象限)"
)
_SPELLED = (
    r"(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]{3,5}teen|twenty"
    r"|thirty|forty|fifty|sixty|seventy|eighty|ninety|hundred|half)"
)
_UNIT = (
    r"(?:[mcµμu]m|mmhg|dd|ml|mg|hu|%|per ?cent|(?:milli|centi|micro)met(?:er|re)s?|microns?"
    r"|dis[ck][- ](?:diameter|area)s?|diopt(?:er|re)s?|degrees?|inch(?:es)?|(?:clock )?hours?"
    r"|o['’]? ?clock)(?![a-z])"
)
_AMOUNT = rf"(?:\d+(?:[.,]\d+)?|\b{_SPELLED})"
_SIZE = rf"{_AMOUNT}(?:\s?(?:{_UNIT} )?(?:[x×-]|by|to)\s?{_AMOUNT})*[- ]?{_UNIT}"
_ROUGHLY = r"(?:(?:about|approximately|approx\.?|roughly|up to|around|under|over) )?"
_REMOVABLE = re.compile(
    rf",? (?:measuring|that measures|which measures) {_ROUGHLY}{_SIZE}"
    r"(?: in (?:\w+ )?(?:diameter|size|length|dimension)| long| across)?"
    rf"|(?:(?<=\ba )|(?<=\ban )|^){_ROUGHLY}{_SIZE}(?: long)? (?!of|from|above|below|in|to|at)"
    rf"|(?<!\bis)(?<!\bwas)(?<!\blies)(?<!ed) at {_ROUGHLY}{_SIZE}(?: from the \w+)?(?=[,.;]|$)",
    re.I,
)
_BRACKETS = re.compile(r" ?[(（\[][^()（）\[\]]*[)）\]]")
_NUMBERS = re.compile(
    rf"\d|{_SPELLED}[- ](?:{_UNIT}|point\b|tenths?\b)|\bpoint {_SPELLED}|@|https?:|www\."
    rf"|\b(?:ratio|pressure|acuity|measures?|measuring)\b.{{0,{LONGEST_SENTENCE}}} {_SPELLED}\b"
    r"|[一二两三四五六七八九十百半零〇]+个?(?:毫米|厘米|微米|年|月|日|天|周|岁|点|视盘直径)|百分之"
)
_DATES = re.compile(
    r"\b(?:january|february|march|april|(?<=in )may|(?<=of )may|(?<=last )may|june|july|august"
    r"|september|october|november|december|jan|feb|apr|jun|jul|aug|sept?|nov|dec"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun|yester)day|tomorrow|christmas|easter"
    r"|enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre"
    r"|janvier|février|mars|avril|mai|juin|juillet|août|septembre|octobre|novembre|décembre"
    r"|januar|februar|märz|juni|juli|oktober|dezember"
    r"|(?:январ|феврал|апрел|июн|июл|сентябр|октябр|ноябр|декабр)[ьяе]|(?:март|август)[ае]?"
    r"|mrn|dob|id|ref|tel|accession|born|phone|address)\b|[去今前]年|[上本]个?[月周]|昨[天日]|星期"
)
_HISTORY = re.compile(
    r"\b(?:history|hx|h/o|pmh|known|previous(?:ly)?|prior|formerly|past|earlier|ago|since|recent\w*"
    r"|last (?:visit|exam\w*|time|scan)|years?|months?|weeks?|days?|childhood|again"
    r"|unchanged|stable"
    r"|interval|compar(?:ed|ison)|recurren\w+|progress(?:ed|ion)|improved|worsened|resolved"
    r"|status[- ]post|s/p|post-?op\w*|underwent|undergone|operated|treated|received|receiving"
    r"|(?:after|following|post) (?:\w+ ){0,2}"
    r"(?:surgery|laser|treatment|therapy|injections?|\w+tomy)"
    r"|diagnosed|admitted|discharged|attend(?:s|ed)|referred|present(?:s|ed|ing) (?:with|for|to)"
    r"|complain\w*|reports|reported|denies|suffer\w*|symptoms?|asymptomatic|noticed|indication"
    r"|tak(?:es|ing)|medication|insulin|metformin|warfarin|aspirin|steroids?|\w+prazole|ppi"
    r"|chemotherapy|dialysis|transplant\w*|sedat\w+|midazolam|consent\w*|tolerated|allerg\w+"
    r"|biops(?:y|ies) (?:\w+ )?(?:taken|obtained|showed)|biopsied|diabetes|hypertension|hiv|aids"
    r"|diabetic(?! (?:retin|macul|change|eye|fundus|papill))|hepatitis|syphilis|stroke|pregnan\w+"
    r"|smok\w+|alcohol\w*|drinks|drug|accident|assault\w*|injured|pain|headaches?|heartburn"
    r"|dysphagia|floaters|acuity|(?:blurred|reduced|decreased|poor|loss of) vision"
    r"|family|mother|father|brother|son|daughter|wife|husband|twin|works?|worked|lives|retired"
    r"|he|she|who|patient (?:is|was|had|has|will|says|states|\w+ed)|same patient"
    r"|mujer|hombre|varón|mulher|homem|femme|homme|patiente|mann|patientin|donna|uomo|женщин\w+"
    r"|мужчин\w+|antecedentes?|antécédents?|anamnese|анамнез\w*)\b"
    r"|病史|既往|曾|自诉|主诉|术后|服用|家族|吸烟|饮酒|确诊|患有"
    r"|高血压(?!性?视网膜)|糖尿病(?!性?视网膜|性?黄斑)"
    r"|妊娠|怀孕|上次|较前|复诊|入院"
)
_POINTERS = re.compile(r"\b(?:arrow(?:head)?s?|asterisk|fig(?:ure)?|not shown)\b|箭头")


def has_history(clause: str) -> bool:
    return bool(_HISTORY.search(lower_case(clause)))


def has_detail(clause: str) -> bool:
    """Tells whether a clause holds an id, date, measurement or history.

    "T2" and "grade 3" are none.
    """
    plain = _CLINICAL_DIGITS.sub(" ", lower_case(clause))
    return any(pattern.search(plain) for pattern in (_NUMBERS, _DATES, _HISTORY, _POINTERS))


def without_asides(sentence: str) -> str:
    """Takes out the details that a sentence reads well without: "a 5 mm erosion (arrow)"."""
    plain = _BRACKETS.sub(lambda aside: "" if has_detail(aside[0]) else aside[0], sentence)
    plain = _REMOVABLE.sub("", plain)
    return sentence if plain == sentence else mend(plain)
