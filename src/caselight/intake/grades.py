"""An entry's grades as they were written, to the grades of a library's scales."""

from dataclasses import replace
from typing import NoReturn

from caselight.domain.errors import InvalidValueError
from caselight.domain.protocol import Protocol
from caselight.domain.scale import MAIN, Scale
from caselight.intake.entry import Entry


def on_scales(entry: Entry, protocol: Protocol) -> Entry:
    """Returns the entry with each grade as its scale spells it, and where a `Case` keeps it.

    A cell that says "ungradable" becomes a detail under the scale's name. So does a procedure's
    grade on a still of another organ, which does not show it.
    """
    scales = {key: s for s in protocol.scales for key in (s.key, protocol.slot(s))}
    grades, details = {}, dict(entry.details)
    for key, text in written_grades(entry).items():
        if (scale := scales.get(key)) is None:
            details[key] = text
        elif (protocol.means_ungradable(text) and not scale.find(text)) or (
            entry.organ and scale not in protocol.scales_at(entry.organ)
        ):
            details[scale.key] = text
        else:
            grades[protocol.slot(scale)] = scale.find(text) or _refuse(
                scale, key, text, entry.where
            )
    return replace(entry, grade=grades.pop(MAIN, None), other_grades=grades, details=details)


def written_grades(entry: Entry) -> dict[str, str]:
    """Returns the entry's grades by scale, with the main one as "grade"."""
    return {**({MAIN: entry.grade} if entry.grade else {}), **entry.other_grades}


def _refuse(scale: Scale, key: str, text: str, where: str) -> NoReturn:
    place = f" in {where}" if where else ""
    title = scale.title if key == MAIN else key
    named = f"the {title} scale" if title else "this library's scale"
    advice = "use a library with another scale"
    if key != MAIN:
        advice = "give the column another heading, to keep it as a detail"
    raise InvalidValueError(
        f"Grade '{text}'{place} is not on {named} ({', '.join(scale.grades)}). "
        f"Correct it, or {advice}."
        + (" If it is a new grade, give --new-grades." if scale.open else "")
    )
