"""`Library`: the command line's verbs in Python.

Each verb imports its workflow when called, so that `import caselight` costs next to nothing.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from caselight.domain.progress import Progress, silent

if TYPE_CHECKING:
    from caselight.clinic.archive.add import AddResult
    from caselight.clinic.curation.audit import Finding
    from caselight.clinic.curation.prune import Pruning
    from caselight.clinic.delivery.export import Exported
    from caselight.clinic.safekeeping.backup import Copy
    from caselight.clinic.safekeeping.erase import Erasure
    from caselight.clinic.safekeeping.research import ResearchCopy
    from caselight.domain.reading import Reading
    from caselight.intake.options import SourceOptions
    from caselight.store.models import ModelInfo
    from caselight.store.store import Store
    from caselight.studies.evaluate import Evaluation

Source = str | PathLike[str]
_log = logging.getLogger("caselight")


class Library:
    """A library's folder. Nothing stays open between calls.

    `add`, `read` and `evaluate` also take the options that say how to understand a table:
    split, grade_from, encoding, columns and date_order.
    """

    def __init__(
        self,
        folder: Source,
        *,
        progress: Progress = silent,
        cluster: str | None = None,
        notes: Callable[[str], None] = _log.warning,
    ) -> None:
        """`notes` is told what `read` has to say beside its readings, such as ignored files."""
        self.folder = Path(folder)
        self.progress, self.cluster, self.notes = progress, cluster, notes

    def add(
        self, *sources: Source, scale: str | None = None, update: bool = False, **table: Any
    ) -> AddResult:
        """Creates the library if need be. The result's `left_out` names what did not go in."""
        from caselight.clinic.archive.add import AddOptions, add_to_folder

        flags = {name: table.pop(name) for name in ("new_grades", "dry_run") if name in table}
        options = AddOptions(_source_options(**table), scale, update, **flags)
        return add_to_folder(self.folder, _paths(sources), options, self.progress)

    def train(self, **options: Any) -> ModelInfo:
        """Takes grader, features, distance, drafter, drafter_features, fusion and seed."""
        with self._open() as store:
            from caselight.models.training.train import TrainOptions, train

            return train(store, TrainOptions(**options), self.progress)

    def read(self, *sources: Source, **options: Any) -> list[Reading]:
        """A reading for every image, in order. It takes the options of `readings`."""
        return list(self.readings(*sources, **options))

    def readings(
        self,
        *sources: Source,
        keywords: str | Sequence[str] | None = None,
        patient: str | None = None,
        date: object = None,
        eye: str | None = None,
        age: int | str | None = None,
        sex: str | None = None,
        beams: int = 3,
        by_visit: bool = False,
        out: Source | None = None,
        queue: bool = False,
        **table: Any,
    ) -> Iterator[Reading]:
        """As `read`, giving each reading as soon as it is made."""
        with self._open() as store:
            from caselight.models.reading.sources import ReadOptions, read_sources, typed_record

            record = typed_record(patient, date, eye, age, sex, table.get("date_order"))
            source = _source_options(record=record, **table)
            words = keywords if isinstance(keywords, str | None) else "; ".join(keywords)
            options = ReadOptions(source, words, beams, by_visit, Path(out) if out else None, queue)
            yield from read_sources(store, _paths(sources), options, self.notes, self.progress)

    def evaluate(self, *sources: Source, seed: int = 0, **table: Any) -> Evaluation:
        """On new cases, or with no source by cross-validation by patient."""
        from caselight.studies.evaluate import evaluate

        with self._open() as store:
            return evaluate(store, _paths(sources), _source_options(**table), seed, self.progress)

    def prune(self, keep: float, *, apply: bool = False) -> Pruning:
        from caselight.clinic.curation.prune import apply_pruning, plan_pruning

        with self._open() as store:
            pruning = plan_pruning(store, keep, self.progress)
            if apply:
                apply_pruning(store, pruning, "prune")
        return pruning

    def undo_pruning(self) -> int:
        from caselight.clinic.curation.prune import undo_pruning

        with self._open() as store:
            return undo_pruning(store, "prune")

    def audit(self, *, every_grade: bool = False) -> list[Finding]:
        from caselight.clinic.curation.audit import WORTH_A_LOOK, audit

        with self._open() as store:
            return audit(store, self.progress, least_doubt=0 if every_grade else WORTH_A_LOOK)

    def info(self) -> dict[str, Any]:
        from caselight.clinic.archive.info import info

        with self._open() as store:
            return info(store)

    def verify(self) -> list[str]:
        """A message for each thing that is damaged or missing."""
        from caselight.clinic.safekeeping.verify import verify

        with self._open() as store:
            return verify(store, self.progress)

    def models(self) -> list[ModelInfo]:
        with self._open() as store:
            return store.models.all()

    def use_model(self, number: int) -> None:
        from caselight.models.switch import switch_model

        with self._open() as store:
            switch_model(store, number, "models")

    def export(self, out: Source, formats: Sequence[str] = ("pdf",), **which: Any) -> Exported:
        """Signed reports as files: all, or those of one `patient` or `visit`."""
        from caselight.clinic.delivery.export import export_reports

        with self._open() as store:
            return export_reports(store, Path(out), formats, progress=self.progress, **which)

    def export_research(self, out: Source, *, with_text: bool = False) -> ResearchCopy:
        from caselight.clinic.safekeeping.research import export_research

        with self._open() as store:
            return export_research(store, Path(out), with_text=with_text, progress=self.progress)

    def backup(self, folder: Source) -> Copy:
        from caselight.clinic.safekeeping.backup import backup

        with self._open() as store:
            return backup(store, Path(folder), self.progress)

    def restore(self, backup: Source) -> Copy:
        """Make this folder, which must be new, a library again from a backup."""
        from caselight.clinic.safekeeping.backup import restore

        return restore(Path(backup), self.folder, self.progress)

    def erase(self, patient: str) -> Erasure:
        """Removes the patient for good, without asking."""
        from caselight.clinic.safekeeping.erase import erase

        with self._open() as store:
            return erase(store, patient, progress=self.progress)

    @contextmanager
    def _open(self) -> Iterator[Store]:
        from caselight.store.store import Store

        with ExitStack() as stack:
            store = stack.enter_context(closing(Store(self.folder)))
            if self.cluster:
                from caselight.models.cluster import on_cluster

                stack.enter_context(on_cluster(self.cluster))
            yield store


def _paths(sources: Sequence[Source]) -> list[Path]:
    return [Path(source) for source in sources]


def _source_options(**options: Any) -> SourceOptions:
    from caselight.intake.options import SourceOptions

    return SourceOptions.typed(**options)
