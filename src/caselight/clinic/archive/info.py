"""`info`: what a library holds."""

from collections import Counter
from typing import TypedDict

from caselight.domain.groups import people
from caselight.domain.scale import Scale
from caselight.domain.training import TrainingSummary
from caselight.store.store import Store
from caselight.store.transaction import Transaction


class ScaleInfo(TypedDict):
    name: str | None
    grades: tuple[str, ...]
    ordered: bool


class CountedScale(ScaleInfo):
    label: str
    cases: dict[str, int]
    """By grade."""


class ProtocolInfo(TypedDict):
    name: str | None
    """A built-in protocol's."""
    title: str
    own: bool
    """Whether it is from the clinic's own file."""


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
    protocol: ProtocolInfo | None
    scales: dict[str, CountedScale]
    """By their names in this library, the main one first."""
    organs: dict[str, int]


def info(store: Store) -> LibraryInfo:
    with store.read() as db:
        protocol, own = db.settings.protocol, bool(db.settings.protocol_source.own_text)
        organs = db.cases.count_organs(in_use=True)
        scale, models, counts = protocol.scale, db.models.all(), db.cases.counts()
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
            protocol=ProtocolInfo(name=protocol.name, title=protocol.title, own=own)
            if protocol.name or own
            else None,
            scales={s.key: _counted(db, s, protocol.slot(s)) for s in protocol.scales},
            organs={organ: organs.get(organ, 0) for organ in protocol.organs},
        )


def _counted(db: Transaction, scale: Scale, slot: str) -> CountedScale:
    sizes = {count.grade: count.cases for count in db.cases.counts(slot) if not count.retired}
    return CountedScale(
        name=scale.name,
        grades=scale.grades,
        ordered=scale.ordered,
        label=scale.label,
        cases={grade: sizes.get(grade, 0) for grade in scale.grades},
    )
