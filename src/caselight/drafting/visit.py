"""One draft for a visit, with a part for each eye or still."""

from collections import Counter
from collections.abc import Sequence

from caselight.domain.reading import BLANK, Ground, Reading, Status
from caselight.domain.record import Eye
from caselight.drafting.statements import eye_heading
from caselight.text.sentences import as_text
from caselight.text.sides import sides_in
from caselight.text.words import is_unspaced

_ORDER = (Eye.RIGHT, Eye.LEFT, None)


def visit_draft(parts: Sequence[Reading], paired: bool = False) -> str:
    """Returns a line for each image, the right eye first. If `paired`, each names its eye."""
    chinese = is_unspaced(" ".join(part.draft or "" for part in parts))
    paired = paired or any(part.eye for part in parts)
    ordered = sorted(parts, key=lambda part: _ORDER.index(part.eye))
    of_record = [s.text for part in ordered for s in part.sentences if s.ground is Ground.RECORD]
    lines = list(dict.fromkeys(text for text in of_record if not sides_in(text)))
    counts = Counter(part.eye for part in parts)
    seen: Counter[Eye | None] = Counter()
    for part in ordered:
        seen[part.eye] += 1
        number = seen[part.eye] if counts[part.eye] > 1 or not paired else None
        heading = _heading(part.eye, number, paired, chinese)
        lines.append(f"{heading}{'：' if chinese else ': '}{_body(part)}")
    return "\n".join(lines)


def _heading(eye: Eye | None, number: int | None, paired: bool, chinese: bool) -> str:
    labels = []
    if eye:
        labels.append(eye_heading(eye, chinese))
    elif paired:
        labels.append(f"{BLANK}眼" if chinese else f"{BLANK} eye")
    if number:
        labels.append(f"图{number}" if chinese else f"image {number}")
    heading = ("，" if chinese else ", ").join(labels)
    return heading[0].upper() + heading[1:]


def _body(part: Reading) -> str:
    if part.status is not Status.READ:
        return f"Not read. {part.reason or ''}".strip()
    findings = as_text(s.text for s in part.sentences if s.ground is not Ground.RECORD)
    return findings or part.draft or (f"Grade: {part.grade}." if part.grade else BLANK)
