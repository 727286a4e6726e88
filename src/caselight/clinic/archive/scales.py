"""Which scale a library has once `add` has seen the new grades, and what follows from a change."""

from collections.abc import Collection

from caselight.domain.errors import CaselightError
from caselight.domain.scale import Scale, inferred_scale
from caselight.store.transaction import Transaction
from caselight.store.visits import StateFilter


def settle_scale(
    db: Transaction, stated: Scale | None, grades: Collection[str], new_grades: bool
) -> list[str]:
    """Gives the library its scale from now on, and returns what the user should be told.

    A scale that was gathered from cases grows only on request, or a typing error would become a
    grade. One grade alone is no scale yet.
    """
    scale = old = db.settings.scale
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
    if scale is None or scale == old:
        return []
    return ([_describe_gathered(scale)] if scale.open else []) + replace_scale(db, scale)


def replace_scale(db: Transaction, scale: Scale | None) -> list[str]:
    """Sets the scale. A model of another order goes out of use, and its readings with it."""
    old, model = db.settings.scale, db.settings.model
    db.settings.set("scale", scale and scale.to_json())
    is_outdated = bool(model and old and scale and not scale.keeps_order_of(old))
    if is_outdated:
        db.settings.set("model", None)
    for visit in db.visits.all(StateFilter.TO_READ):
        for image in visit.images if is_outdated else ():
            db.visits.update_image(image.id, reading=None, due=True)
        db.visits.update(visit.id, edited=False)
    note = f"Model {model} learnt the grades in another order, so it is out of use. Train again."
    return [note] if is_outdated else []


def _restate(db: Transaction, old: Scale, new: Scale) -> None:
    """Gives the same grades an order, a name or company. No grade is ever converted."""
    spellings = {grade: new.find(grade) for grade in old.grades}
    in_use = {count.grade for count in db.cases.counts()} & spellings.keys()
    kept = {new.find(grade) for grade in in_use if grade} - {None}
    if old.name or len(kept) < len(in_use):
        raise CaselightError(
            f"This library has the {old.title + ' ' if old.title else ''}scale "
            f"{', '.join(old.grades)}, and grades are never converted. Leave out --scale, or "
            "start another library."
        )
    for case in db.cases.all():
        if case.grade and spellings.get(case.grade, case.grade) != case.grade:
            if case.signed:
                raise CaselightError(
                    f"Signed reports have the grade '{case.grade}'. Spell it that way in --scale."
                )
            db.cases.change(case.id, grade=new.find(case.grade))


def _describe_gathered(scale: Scale) -> str:
    if scale.ordered:
        order = " < ".join(scale.grades)
        return f"The grades are taken in the order {order}. No disease is assumed."
    return (
        f"The grades are taken as having no order: {', '.join(scale.grades[:50])}"
        f"{', …' if len(scale.grades) > 50 else ''}. If they have one, give it with --scale a,b,c."
    )
