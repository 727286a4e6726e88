"""Whether a chest report means what its keywords say.

It shares no code and no rules with caselight, so that a fault in one does not hide itself in the
other. What it knows of chests is in chest_findings.toml.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

TABLE = tomllib.loads(Path(__file__).with_name("chest_findings.toml").read_text(encoding="utf-8"))
FINDINGS = TABLE["findings"]
CALCIUM_EXPLAINED = {"atherosclerosis", "calcified nodes", "granuloma"}
NOTHING_ABNORMAL = {"normal", "no indexing"}


def any_of(wordings: Iterable[str]) -> re.Pattern[str]:
    gap = r"(?: (?!(?:and|with|without|no|normal|unremarkable|clear)\b)\w+){0,4}? "
    choices = "|".join(each.replace(" ~ ", gap) for each in wordings)
    return re.compile(rf"\b(?:{choices or '(?!)'})\w*")


def words(choices: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{choices})\b")


SAID = {name: any_of(entry["said"]) for name, entry in FINDINGS.items()}
LOOSELY = {name: any_of(entry.get("loosely", [])) for name, entry in FINDINGS.items()}
STRUCTURES = {name: any_of(wordings) for name, wordings in TABLE["structures"].items()}

NO = words(
    r"(?:no|not|without)(?! (?:\w+ ){0,2}(?:changed?|increase|worsening|progression|well)\b)"
    r"|neither|nor|negative for|free of|clear of|absence of|resolution of|removal of|resolved"
)
NO_AFTERWARDS = re.compile(
    r"(?: (?!and\b|with\b|which\b|that\b)\w+){0,7}? (?:absent|resolved|removed|cleared"
    r"|(?:not|no longer) (?:\w+ly )?(?:seen|identified|present|visualized|visible|evident"
    r"|appreciated|demonstrated))\b(?! (?:on|in) (?:the )?(?:prior|previous|lateral|frontal))"
)
# These end the reach of a "no" that stands before them.
TURN = re.compile(
    r"\b(?:but|however|although|though|except|besides|aside from|apart from|other than|which"
    r"|there (?:is|are)|(?<!consistent )(?<!compatible )with|and the|stable|unchanged)\b"
    r"|\bthe (?=(?:lungs|heart|aorta) (?:is|are)\b)|, (?:the|mild|minimal|small|moderate|severe)\b"
)
OPEN_QUESTION = words(
    r"if|exclude[ds]?|rule out|(?:could|may) obscure"
    r"|(?:evaluat\w+|correlate|sensitiv\w+|assess\w*) (?:for|of)"
)
EXCEPTION = words(
    "otherwise|remainder|remaining|rest of|elsewhere|except|besides|aside from|apart from"
    "|other than"
)
NORMAL = words(r"normal|unremarkable|clear|sharp|intact|wnl")
NEARLY = re.compile(
    r"\b(?:(?:not|no longer) (?:\w+ ){0,2}"
    r"|(?:upper|top|high|low|borderline|near|nearly) (?:(?:limits?|range|end|of|xxxx) )*)$"
)
# What may stand between a structure and the word that calls it normal.
NOUNS = (
    r",|and|the|of|both|size|sizes|contours?|silhouettes?|outlines?|shadow|configuration|shape|caliber"
    r"|appearance|appearing|pulmonary|cardio|lung|structures?|soft|tissues?|thorax|thoracic|chest"
    r"|trachea|angles?|sulci|visualized|overall|engorgement|xxxx|as|well"
    r"|left|right|pattern|pleura|upper|abdomen|"
    + "|".join(each.pattern for each in STRUCTURES.values())
)
VERBS = (
    r"is|are|appears?|looks?|remains?|seems?|has|have|a|to|be|again|stable|unchanged|within|in|limits"
    r"|grossly|bilaterally|\w+ly|\w*(?:inflated|expanded|aerated)"
)
SUBJECT = re.compile(rf"(?:(?<!\S)(?:{NOUNS}|{VERBS}) )+$")
OBJECT = re.compile(rf"(?: (?:{NOUNS})(?!\S))+")
FULL_VOLUMES = words(r"(?:normally|well|adequately|lungs(?: are)?|clear and) (?:inflated|expanded)")
NO_BONE_FINDING = words(r"no (?:bony|bone|osseous)(?: or soft tissue)? abnormalit\w+")

# "No large effusion" denies only an effusion that the keyword calls large.
NARROWING = {
    "large|larger|sizable|sizeable|significant|gross": "large|severe|moderate",
    "acute|active|displaced": "acute|active|displaced",
    "suspicious|concerning|worrisome|new|other|additional|further|noncalcified": "(?!)",
    "lobar|confluent|destructive|overt|tension|cavitary": "large|severe",
    "left": "left|bilateral",
    "right": "right|bilateral",
    "upper|apical": "upper|apex",
    "lower|basilar": "lower|base",
    "rib": "ribs?",
    "vertebral|compression": "vertebrae|spine",
    "interstitial": "interstitial",
    "nodular": "round|nodule",
    "mediastinal": "mediastinum|paratracheal",
    "hilar": "hilum|hilar",
}
# "No focal opacity" and "no airspace opacity" leave room for these.
NOT_FOCAL = words("interstitial|diffuse|reticular")
NOT_AIRSPACE = words("interstitial|reticular|streaky|round|density")
BOTH_SIDES = words(r"bilateral\w*|both|bibas\w+|biapical|bihilar|lungs|bases|apices|scattered")


@dataclass(frozen=True)
class Mention:
    finding: str
    status: str  # stated, denied, open or loose
    phrase: str  # its own item of a list, with the qualifiers
    sentence: str


def sentences(text: str) -> list[str]:
    parts = re.split(r"[;!?\n]|(?<!\d)\.|\.(?!\d)", text.lower())
    return [plain for part in parts if (plain := " ".join(re.findall(r"[^\W_]+|,", part)))]


def split_keywords(keywords: str) -> list[str]:
    terms = dict.fromkeys(term.strip() for term in keywords.split(","))
    return [term for term in terms if sentences(term) and term.lower() not in NOTHING_ABNORMAL]


def plain(keyword: str) -> str:
    return " ".join(sentences(keyword))


def side(text: str) -> str | None:
    named = set(re.findall(r"\b(?:left|right)\b", text))
    return named.pop() if len(named) == 1 and not BOTH_SIDES.search(text) else None


def status(sentence: str, start: int, end: int) -> str:
    turn = max((found.end() for found in TURN.finditer(sentence, 0, start)), default=0)
    if OPEN_QUESTION.search(sentence, turn, start) or re.match(
        r"( \w+){0,4} (not|cannot|should) (\w+ ){0,2}(excluded|ruled out)", sentence[end:]
    ):
        return "open"
    if re.search(r"\b(partial\w*|near\w*|almost|incomplete\w*|not) (\w+ )?resol", sentence):
        return "stated"
    before = any(turn <= found.start() < end for found in NO.finditer(sentence))
    return "denied" if before or NO_AFTERWARDS.match(sentence, end) else "stated"


def phrase(sentence: str, start: int, end: int) -> str:
    """A word like "new" or "other" straight after the "no" qualifies the whole list."""
    edge = r",|\b(?:or|and|no|without|with|to suggest)\b"
    shared = re.findall(r"\b(?:no|without) (new|other|additional)\b", sentence[:start])
    before, after = re.split(edge, sentence[:start])[-1], re.split(edge, sentence[end:])[0]
    return " ".join([*shared, before + sentence[start:end] + after])


@lru_cache(maxsize=20_000)
def mentions(sentence: str) -> tuple[Mention, ...]:
    found = []
    for name in FINDINGS:
        for match in SAID[name].finditer(sentence):
            span = match.span()
            found.append(Mention(name, status(sentence, *span), phrase(sentence, *span), sentence))
        for match in LOOSELY[name].finditer(sentence):
            if status(sentence, *match.span()) != "denied":
                found.append(Mention(name, "loose", match[0], sentence))
    named = {mention.finding for mention in found if mention.status != "loose"}
    if named & CALCIUM_EXPLAINED:
        found = [mention for mention in found if mention.finding != "calcification"]
    return tuple(found)


@lru_cache(maxsize=20_000)
def called_normal(sentence: str) -> frozenset[tuple[str, str, str | None]]:
    """Each structure that the sentence calls normal, with the word used and the side."""
    if EXCEPTION.search(sentence):
        return frozenset()
    # In "enlarged heart, mediastinum normal" the heart is spoken for.
    for name, entry in FINDINGS.items():
        if {"heart", "mediastinum", "hila", "aorta", "vessels", "spine", "diaphragm"} & set(
            entry.get("normal", [])
        ):
            sentence = SAID[name].sub("finding", sentence)
    sentence = re.sub(
        r"\b(finding|calci\w+|changes?|disease|blunt\w+|crowding)(?: (?:of|in|the|thoracic|left"
        r"|right))* (?:aort|spine|vascula|costophrenic)\w*",
        "finding",
        sentence,
    )
    found = set()
    for match in NORMAL.finditer(sentence):
        before, after = sentence[: match.start()], sentence[match.end() :]
        if NEARLY.search(before):
            continue
        after = re.sub(r"^ and (?:stable|unchanged)\b", "", after)
        subject, named = SUBJECT.search(before), OBJECT.match(after)
        about = subject[0] if subject else ""
        about = re.sub(r"^.*\b(?:stable|unchanged)\b[^,]*,", "", about)
        if named and not re.search(r"\b(?:is|are|within|appears?) $", before):
            # What has a verb of its own, or follows "is normal and", is another statement.
            rest = after[named.end() :]
            listed = named[0]
            if re.match(r" (?:is|are|appears?|remains?)\b", rest):
                listed = re.split(r",| and\b", listed)[0]
            if not re.match(r" (?:,|and)", listed):
                about += listed
        for name, wording in STRUCTURES.items():
            if wording.search(about) and (name != "volumes" or match[0] == "normal"):
                found.add((name, match[0], side(about)))
    if (full := FULL_VOLUMES.search(sentence)) and "not" not in sentence[: full.start()].split():
        found.add(("volumes", "normal" if "normally" in full[0] else "full", None))
    if NO_BONE_FINDING.search(sentence):
        found.add(("bones", "normal", None))
    return frozenset(found)


@cache
def meant(keyword: str) -> tuple[str, ...]:
    """The findings in an index term, its heading first."""
    for wordings in (SAID, LOOSELY):
        matches = {name: wording.search(plain(keyword)) for name, wording in wordings.items()}
        found = sorted((m.start(), -m.end(), name) for name, m in matches.items() if m)
        names = [name for *_, name in found if wordings is SAID or not FINDINGS[name]["said"]]
        if CALCIUM_EXPLAINED.intersection(names):
            names = [name for name in names if name != "calcification"]
        if names:
            return tuple(names)
    return ()


def opposite(mention: Mention, term: str) -> bool:
    sides = {side(mention.sentence), side(term)}
    return FINDINGS[mention.finding].get("sided", False) and sides == {"left", "right"}


def escapes(finding: str, term: str) -> bool:
    return not set(term.split()).isdisjoint(FINDINGS[finding].get("unless", []))


def denies(mention: Mention, finding: str, term: str) -> bool:
    wider = [] if escapes(finding, term) else FINDINGS[finding].get("ruled_out", [])
    if mention.status != "denied" or mention.finding not in (finding, *wider):
        return False
    if term in mention.phrase:
        return not EXCEPTION.search(mention.sentence) and not re.search(
            rf"\b(?:{'|'.join(NARROWING)})\b", mention.phrase.replace(term, "")
        )
    if EXCEPTION.search(mention.sentence) or (finding == "opacity" and escapes(finding, term)):
        return False
    if mention.finding == "opacity":
        if re.search("air ?space|alveolar", mention.phrase) and NOT_AIRSPACE.search(term):
            return False
        if "bon" in mention.phrase or "foreign" in mention.phrase:
            return False
    if re.search("focal|air ?space", mention.phrase) and NOT_FOCAL.search(term):
        return False
    return all(
        words(needed).search(term)
        for qualifier, needed in NARROWING.items()
        if words(qualifier).search(mention.phrase)
    )


def excludes(verdict: tuple[str, str, str | None], finding: str, term: str) -> bool:
    structure, word, where = verdict
    if structure not in FINDINGS[finding].get("normal", []) or escapes(finding, term):
        return False
    if {where, side(term)} == {"left", "right"}:
        return False
    if word == "intact":
        return finding == "fracture" and "healed" not in term
    if structure == "spine":
        return not re.search("shoulder|ribs|humerus", term)
    return not (word == "full" and finding == "hyperinflation")


def denied_keywords(text: str, keywords: str) -> list[str]:
    """The keywords that the text denies, outright or by calling their structure normal.

    Stating the keyword elsewhere in the text does not undo that.
    """
    parts, terms = sentences(text), split_keywords(keywords)
    found = [mention for sentence in parts for mention in mentions(sentence)]
    verdicts = {verdict for sentence in parts for verdict in called_normal(sentence)}
    # Radiologists call lungs clear beside a calcified spot, which indexers also list as a nodule.
    calcified = any({"calcification", "granuloma"} & set(meant(term)) for term in terms)

    def denied(keyword: str) -> bool:
        term = plain(keyword)
        if not meant(keyword):
            return "denied" in as_typed(parts, term)
        finding = meant(keyword)[0]
        if any(denies(mention, finding, term) for mention in found):
            return True
        if calcified and (finding == "nodule" or term.startswith("density")):
            return False
        return any(excludes(verdict, finding, term) for verdict in verdicts)

    return [keyword for keyword in terms if denied(keyword)]


def as_typed(parts: list[str], term: str) -> set[str]:
    wording = words(re.escape(term))
    return {status(part, m.start(), m.start()) for part in parts for m in wording.finditer(part)}


def added_findings(text: str, keywords: str) -> list[str]:
    """The table's names of the findings that the text affirms and no keyword gives.

    "May represent pneumonia" affirms it, and so does the right finding on the wrong side.
    """
    given = defaultdict(list)
    for keyword in split_keywords(keywords):
        for name in meant(keyword):
            entry = FINDINGS[name]
            for each in (name, *entry.get("kin", []), *entry.get("brings", [])):
                given[each].append(plain(keyword))
    added = (
        mention.finding
        for sentence in sentences(text)
        for mention in mentions(sentence)
        if mention.status == "stated"
        and all(opposite(mention, term) for term in given[mention.finding])
    )
    return list(dict.fromkeys(added))


def missed_keywords(text: str, keywords: str) -> list[str]:
    """The abnormal keywords that the text does not say. To deny one is not to say it."""
    parts = sentences(text)
    found = [m for sentence in parts for m in mentions(sentence) if m.status != "denied"]

    def said(keyword: str) -> bool:
        term = plain(keyword)
        if as_typed(parts, term) - {"denied"}:
            return True
        if not meant(keyword):
            stems = {word[:5] for word in term.split()}
            return any(
                2 * len(stems & {word[:5] for word in part.split()}) > len(stems)
                for part in parts
                if not NO.search(part) and not NORMAL.search(part)
            )
        finding = meant(keyword)[0]
        kin = FINDINGS[finding].get("kin", [])
        return any(
            (m.finding == finding or (m.finding in kin and m.status != "loose"))
            and not opposite(m, term)
            for m in found
        )

    return [keyword for keyword in split_keywords(keywords) if not said(keyword)]
