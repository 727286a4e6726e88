"""Which scale a library has once `add` has seen the new grades."""

from collections.abc import Collection

import sqlalchemy as sa

from caselight.domain.errors import CaselightError
from caselight.domain.scale import Scale, inferred_scale
from caselight.store.cases import change_case, list_cases
from caselight.store.schema import cases
from caselight.store.settings import get_setting, set_setting


def settle_scale(
    db: sa.Connection, stated: Scale | None, grades: Collection[str], new_grades: bool
) -> tuple[Scale | None, bool]:
    """The library's scale from now on, and whether it has changed.

    A scale that was gathered from cases grows only on request, or a typing error would become a
    grade. One grade alone is no scale yet.
    """
    facts = get_setting(db, "scale")
    scale = old = Scale.from_json(facts) if facts else None
    if stated is not None:
        if old is not None and (old.name, old.grades) != (stated.name, stated.grades):
            _restate(db, old, stated)
        scale = stated
    elif old is None:
        scale = inferred_scale(grades) if grades else None
    elif old.open and (new_grades or len(old.grades) < 2):
        scale = inferred_scale([*old.grades, *grades])
    elif new_grades:
        raise CaselightError(
            f"This library's scale was stated ({', '.join(old.grades)}), so --new-grades cannot "
            "tell where a new grade belongs. List all the grades in order with --scale a,b,c."
        )
    if scale is not None and scale != old:
        set_setting(db, "scale", scale.to_json())
    return scale, scale != old


def _restate(db: sa.Connection, old: Scale, new: Scale) -> None:
    """Give the same grades an order, a name or company. No grade is ever converted."""
    spellings = {grade: new.find(grade) for grade in old.grades}
    in_use = set(db.scalars(sa.select(cases.c.grade).distinct())) & spellings.keys()
    kept = {spellings[grade] for grade in in_use} - {None}
    if old.name or len(kept) < len(in_use):
        raise CaselightError(
            f"This library has the {old.title + ' ' if old.title else ''}scale "
            f"{', '.join(old.grades)}, and grades are never converted. Leave out --scale, or "
            "start another library."
        )
    for case in list_cases(db, cases.c.grade.in_([g for g in in_use if spellings[g] != g])):
        if case.signed:
            raise CaselightError(
                f"Signed reports have the grade '{case.grade}'. Spell it that way in --scale."
            )
        change_case(db, case.id, "add --scale", grade=new.find(case.grade or ""))
