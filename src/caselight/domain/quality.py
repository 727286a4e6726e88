"""What can be wrong with a photograph, and what a training tells of judging that."""

from enum import StrEnum
from typing import NotRequired

from typing_extensions import TypedDict


class Fault(StrEnum):
    BLUR = "blur"
    DARKNESS = "darkness"
    SHADOW = "shadow"
    GLARE = "glare"


HAZE = (Fault.BLUR, Fault.GLARE)
"""The faults that a clouded eye brings about too."""


class QualitySummary(TypedDict):
    """Where no fault is judged, `why` says what it takes."""

    limits: dict[str, float]
    """By fault that is judged, the strength of spoiling that the grades bear, from 0 to 1."""
    hazy_grades: NotRequired[list[str]]
    """Those of which haze is the sign."""
    marked: NotRequired[int]
    """The images that doctors called ungradable."""
    marked_found: NotRequired[int]
    """How many of those were found poor, with their patients held out."""
    why: NotRequired[str]


def described(summary: QualitySummary) -> str:
    if not summary["limits"]:
        return f"only a black, blank or burnt-out picture is refused. {summary['why']}"
    sentences = [f"judged for {', '.join(summary['limits'])}."]
    if summary["hazy_grades"]:
        sentences.append(f"Haze is no fault in {', '.join(summary['hazy_grades'])}.")
    if marked := summary["marked"]:
        found = summary["marked_found"]
        sentences.append(f"Of {marked} images marked ungradable, it finds {found} when held out.")
    return " ".join(sentences)
