"""One draft for a visit, with a part for each eye or organ."""

from caselight.assessment.conclusion import Conclusion, SiteText
from caselight.domain.protocol import Protocol
from caselight.domain.reading import BLANK, Ground
from caselight.drafting.opening import eye_heading
from caselight.text.sentences import as_text
from caselight.text.words import is_unspaced


def visit_draft(conclusion: Conclusion, protocol: Protocol) -> str:
    """Returns what the record says, once, and then a line for each site."""
    parts = [part for part in conclusion.parts if _has_a_line(part, protocol)]
    chinese = is_unspaced(" ".join(part.text for part in parts))
    of_record = [s.text for part in parts for s in part.sentences if s.ground is Ground.RECORD]
    lines = list(dict.fromkeys(text for text in of_record if text != BLANK))
    for part in parts:
        heading = part.site.title
        if part.site.eye:
            heading = eye_heading(part.site.eye, chinese)
        elif protocol.paired:
            heading = f"{BLANK}眼" if chinese else f"{BLANK} eye"
        lines.append(f"{heading}{'：' if chinese else ': '}{_body(part)}")
    return "\n".join(lines)


def _has_a_line(part: SiteText, protocol: Protocol) -> bool:
    """Leaves out an organ that is not graded, and of which nothing was said."""
    return bool(part.site.images and (part.text or part.site.scales or not protocol.organs))


def _body(part: SiteText) -> str:
    reasons = [image.reading.reason if image.reading else None for image in part.site.images]
    unread = [f"Not read. {reason}" for reason in dict.fromkeys(reasons) if all(reasons)]
    said = [s.text for s in part.sentences if s.ground is not Ground.RECORD]
    return as_text([*unread, *said]) or BLANK
