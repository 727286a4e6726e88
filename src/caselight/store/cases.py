"""Cases in the database. Every change to one is kept in its history."""

import datetime
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from caselight.domain.case import Case, Retired
from caselight.domain.errors import NotFoundError
from caselight.domain.identity import Identity
from caselight.domain.image_names import shown_name
from caselight.domain.instance import Instance
from caselight.domain.record import Record
from caselight.domain.scale import MAIN
from caselight.domain.timestamps import now
from caselight.store.schema import case_history, cases
from caselight.store.search import Search
from caselight.store.table import Condition, Queries, columns_of, is_among, is_of, record_of

PAGE = 60
_IN_USE = cases.c.retired.is_(None)
# Built once, since `add` runs these for each case.
_INSERT = sa.insert(cases)
_OF_IMAGES = sa.select(cases).where(is_among(cases.c.image, "images")).order_by(cases.c.id)


@dataclass(frozen=True)
class CaseFilter:
    grade: str | None = None
    ungraded: bool = False
    retired: bool = False
    text: str = ""
    ids: Sequence[int] | None = None
    page: int = 0
    scale: str = MAIN
    """Which scale `grade` and `ungraded` are about, by `Protocol.slot`."""


@dataclass(frozen=True)
class CasePage:
    cases: list[Case]
    total: int
    page_size: int = PAGE


@dataclass(frozen=True)
class Count:
    grade: str | None
    retired: str | None
    cases: int


class Cases(Queries):
    def all(self) -> list[Case]:
        """Returns the cases by id, the retired ones too."""
        return self._where()

    def get(self, case_id: int) -> Case:
        if found := self._where(cases.c.id == case_id):
            return found[0]
        raise NotFoundError(f"There is no case {case_id} in this library.")

    def by_id(self, ids: Iterable[int]) -> dict[int, Case]:
        return {case.id: case for case in self._where(cases.c.id.in_(list(ids)))}

    def ids(self) -> set[int]:
        return set(self._db.scalars(sa.select(cases.c.id)))

    def of_image(self, *images: str) -> list[Case]:
        """Returns one case for each patient that an image was added under."""
        return [_case(row) for row in self._db.execute(_OF_IMAGES, {"images": images})]

    def of_instance(self, instance: Instance) -> list[Case]:
        return self._where(cases.c.instance == instance.uid, cases.c.frame == instance.frame)

    def of_person(self, person: Iterable[Identity]) -> list[Case]:
        return self._where(is_of(cases, person))

    def ids_under(self, patients: Iterable[str]) -> list[int]:
        return list(self._db.scalars(sa.select(cases.c.id).where(cases.c.patient.in_(patients))))

    def identities(self, like: Identity | None = None, *, in_use: bool = False) -> list[Identity]:
        return self._identities(cases, like, _IN_USE if in_use else sa.true())

    def search(self, wanted: CaseFilter) -> CasePage:
        conditions: list[Condition] = [~_IN_USE if wanted.retired else _IN_USE]
        if wanted.grade is not None or wanted.ungraded:
            conditions.append(_grade(wanted.scale) == wanted.grade)
        if wanted.ids is not None:
            conditions.append(cases.c.id.in_(wanted.ids))
        search = Search(wanted.text, cases)
        conditions.append(search.condition)
        query = sa.select(cases).where(*conditions).order_by(*search.best_first, cases.c.id)
        found = [_case(r) for r in self._db.execute(query.limit(PAGE).offset(wanted.page * PAGE))]
        return CasePage(found, self._count(cases, *conditions))

    def counts(self, scale: str = MAIN) -> list[Count]:
        """Returns how many cases have each grade of a scale, which is named by `Protocol.slot`."""
        groups = (_grade(scale).label("given"), cases.c.retired)
        query = sa.select(*groups, sa.func.count()).group_by(*groups)
        return [Count(*row) for row in self._db.execute(query)]

    def count_organs(self, *, in_use: bool = False) -> dict[str, int]:
        wanted = (cases.c.organ.is_not(None), _IN_USE if in_use else sa.true())
        query = sa.select(cases.c.organ, sa.func.count()).where(*wanted).group_by(cases.c.organ)
        return dict(self._db.execute(query).all())

    def has_eyes(self) -> bool:
        return self._count(cases, cases.c.eye.is_not(None)) > 0

    def count_reports(self) -> int:
        return self._count(cases, _IN_USE, cases.c.report.is_not(None))

    def is_empty(self) -> bool:
        return self._db.scalar(sa.select(cases.c.id).limit(1)) is None

    def grades_in_use(self, scale: str = MAIN) -> dict[int, str | None]:
        # As one row: the driver gives up the GIL at each, and a busy server is slow to return it.
        pair = sa.func.json_array(cases.c.id, _grade(scale))
        query = sa.select(sa.func.json_group_array(pair, type_=sa.JSON)).where(_IN_USE)
        return dict(self._db.execute(query).scalar_one())

    def common_keywords(self, most: int = 2000) -> list[str]:
        keyword = sa.func.json_each(cases.c.keywords).table_valued("value", joins_implicitly=True)
        query = sa.select(keyword.c.value).select_from(cases, keyword).group_by(keyword.c.value)
        return list(self._db.scalars(query.order_by(sa.func.count().desc()).limit(most)))

    def history(self, case_id: int) -> list[dict[str, Any]]:
        query = sa.select(case_history).where(case_history.c.case_id == case_id).order_by("id")
        return [dict(row) for row in self._db.execute(query).mappings()]

    def revised(self) -> set[int]:
        """Returns the unsigned cases whose grades or words were changed after they were added."""
        said = case_history.c.field.in_(["grade", "other_grades", "keywords", "report"])
        query = sa.select(case_history.c.case_id).join(cases).where(said, ~cases.c.signed)
        return set(self._db.scalars(query))

    def changes_since(self, mark: tuple[int, int]) -> tuple[tuple[int, int], list[Any]]:
        """Returns a new mark, and (grade, retired, ids) for the cases added or changed since."""
        last_case, last_change = (
            self._db.scalar(sa.select(sa.func.max(table.c.id))) or 0
            for table in (cases, case_history)
        )
        if last_case <= mark[0] and last_change <= mark[1]:
            return mark, []
        changed = sa.select(case_history.c.case_id).where(case_history.c.id > mark[1])
        query = (
            sa.select(cases.c.grade, ~_IN_USE, sa.func.json_group_array(cases.c.id, type_=sa.JSON))
            .where((cases.c.id > mark[0]) | cases.c.id.in_(changed))
            .group_by(sa.literal_column("1"), sa.literal_column("2"))
        )
        return (last_case, last_change), list(self._db.execute(query))

    def insert(
        self,
        image: str,
        source: str,
        record: Record,
        instance: Instance | None = None,
        **known: Any,
    ) -> int:
        """Adds a case. `known` holds any further fields of `Case`."""
        uid, frame = instance or (None, None)
        row = {"image": image, "source": source, "instance": uid, "frame": frame}
        values = {"keywords": (), "signed": False, **columns_of(record), **known}
        return int(self._db.execute(_INSERT, row | values).lastrowid)

    def change(self, case_id: int, **values: Any) -> list[int]:
        """Sets fields of a case or of its record, and returns the new steps of its history."""
        case = asdict(self.get(case_id))
        old = case | case["record"]
        if not (changed := {name: value for name, value in values.items() if old[name] != value}):
            return []
        self._db.execute(sa.update(cases).where(cases.c.id == case_id).values(changed))
        stamp = {"case_id": case_id, "at": now(), "by": self._by}
        steps = [
            {**stamp, "field": name, "old": _json(old[name]), "new": _json(value)}
            for name, value in changed.items()
        ]
        return [self._db.execute(sa.insert(case_history), step).lastrowid for step in steps]

    def _where(self, *conditions: Condition) -> list[Case]:
        query = sa.select(cases).where(*conditions).order_by(cases.c.id)
        return [_case(row) for row in self._db.execute(query)]


def _grade(scale: str) -> sa.ColumnElement[Any]:
    if scale == MAIN:
        return cases.c.grade
    # Not by a JSON path, in which a name with a quotation mark or an accent finds nothing.
    each = sa.func.json_each(cases.c.other_grades).table_valued("key", "value")
    return sa.select(each.c.value).where(each.c.key == scale).scalar_subquery()


def _json(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime.date) else value


def _case(row: sa.Row[Any]) -> Case:
    return Case(
        id=row.id,
        image=row.image,
        source=shown_name(row.source),
        record=record_of(row),
        keywords=tuple(row.keywords),
        grade=row.grade,
        report=row.report,
        split=row.split,
        retired=row.retired and Retired(row.retired),
        signed=row.signed,
        other_grades=row.other_grades,
        organ=row.organ,
        series=row.series,
        details=row.details,
    )
