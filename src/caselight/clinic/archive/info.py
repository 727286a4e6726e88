"""`info`: what a library holds."""

from collections import Counter
from typing import TypedDict

from caselight.domain.groups import people
from caselight.domain.training import TrainingSummary
from caselight.store.store import Store


class ScaleInfo(TypedDict):
    name: str | None
    grades: tuple[str, ...]
    ordered: bool


class TrainingInfo(TrainingSummary):
    trained_at: str


class LibraryInfo(TypedDict):
    """All counts but `retired` are of the cases in use."""

    cases: int
    retired: int
    patients: int
    graded: int
    reports: int
    scale: ScaleInfo | None
    grades: dict[str, int]
    paired: bool
    models: int
    model: int | None
    training: TrainingInfo | None


def info(store: Store) -> LibraryInfo:
    with store.read() as db:
        scale, models, counts = db.settings.scale, db.models.all(), db.cases.counts()
        sizes = Counter({count.grade: count.cases for count in counts if not count.retired})
        current = next((model for model in models if model.current), None)
        return LibraryInfo(
            cases=sizes.total(),
            retired=sum(count.cases for count in counts if count.retired),
            patients=len(people(db.cases.identities(in_use=True))),
            graded=sizes.total() - sizes[None],
            reports=db.cases.count_reports(),
            scale=ScaleInfo(name=scale.name, grades=scale.grades, ordered=scale.ordered)
            if scale
            else None,
            grades={grade: sizes[grade] for grade in (scale.grades if scale else ())},
            paired=bool(db.settings.paired),
            models=len(models),
            model=db.settings.model,
            training={**current.summary, "trained_at": current.trained_at} if current else None,
        )
