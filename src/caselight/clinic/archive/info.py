"""`info`: what a library holds."""

from typing import Any

import sqlalchemy as sa

from caselight.store.schema import cases
from caselight.store.store import Store


def info(store: Store) -> dict[str, Any]:
    """All counts but `retired` are of the cases in use."""
    scale, models = store.scale, store.models.all()
    in_use = cases.c.retired.is_(None)
    counts = {
        "cases": sa.func.count().filter(in_use),
        "retired": sa.func.count().filter(~in_use),
        "patients": sa.func.count(cases.c.patient.distinct()).filter(in_use),
        "graded": sa.func.count(cases.c.grade).filter(in_use),
        "reports": sa.func.count(cases.c.report).filter(in_use),
    }
    by_grade = sa.select(cases.c.grade, sa.func.count()).where(in_use).group_by(cases.c.grade)
    with store.database.read() as db:
        totals = db.execute(sa.select(*counts.values()).select_from(cases)).one()
        sizes = dict(db.execute(by_grade).all())
    current = next((model for model in models if model.current), None)
    return {
        **dict(zip(counts, totals, strict=True)),
        "scale": scale and {"name": scale.name, "grades": scale.grades, "ordered": scale.ordered},
        "grades": {grade: sizes.get(grade, 0) for grade in (scale.grades if scale else ())},
        "paired": store.paired,
        "models": len(models),
        "model": current and current.number,
        "training": current and {"trained_at": current.trained_at, **current.summary},
    }
