"""`Library`: every verb, for the command line, the reading room and Python alike.

The packages that do the work load on first use, so that `import caselight` costs next to nothing.
"""

from __future__ import annotations

import copy
import datetime
import getpass
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypeVar, Unpack

from caselight import clinic, models, store, studies
from caselight.domain.blas import one_blas_thread
from caselight.domain.errors import CaselightError
from caselight.domain.identity import Identity
from caselight.domain.parsing import parse_birth_date, parse_sex, typed_record
from caselight.domain.progress import Progress, silent
from caselight.domain.training import TrainOptions
from caselight.intake.options import TableOptions, table_options

if TYPE_CHECKING:
    from caselight.assessment.conclusion import Conclusion
    from caselight.domain.card import Card
    from caselight.domain.change import Change, Saved
    from caselight.domain.places import Sighting, SimilarRegions
    from caselight.domain.reading import Reading
    from caselight.domain.record import Record
    from caselight.domain.report import Report
    from caselight.domain.visit import Visit
    from caselight.exchange.clinic import SectionName
    from caselight.intake.entry import Entry, LeftOut
    from caselight.models.case_words import Contradiction
    from caselight.store.outbox import Removal

Source = str | PathLike[str]
Split = str | Sequence[str] | None
_log = logging.getLogger("caselight")
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Library:
    """A library's folder. Nothing stays open between calls, unless inside `opened`."""

    def __init__(
        self,
        folder: Source,
        *,
        progress: Progress = silent,
        cluster: str | None = None,
        notes: Callable[[str], None] = _log.warning,
        by: str | None = None,
        using: object = None,
    ) -> None:
        """`notes` is told what a verb has to say on its way. `by` is whom the log names.

        `using` holds the functions and classifiers of your own that its models were trained with.
        """
        self._functions = [] if using is None else models.take_over(using)
        self.folder, self.by = Path(folder), by or local_user("Python")
        self.progress, self.cluster, self.notes = progress, cluster, notes
        self._store: store.Store | None = None

    # Cases

    def add(
        self,
        *sources: Source,
        protocol: clinic.GivenProtocol | None = None,
        also_grade: str | Sequence[str] = (),
        scale: str | None = None,
        update: bool = False,
        new_grades: bool = False,
        dry_run: bool = False,
        split: Split = None,
        grade_from: str | None = None,
        inside: Path | None = None,
        job: int | None = None,
        **table: Unpack[TableOptions],
    ) -> clinic.AddResult:
        """Creates the library if need be. A table can name no file outside the folder `inside`."""
        source = replace(table_options(split, grade_from, **table), inside=inside)
        further = [also_grade] if isinstance(also_grade, str) else also_grade
        options = clinic.AddOptions(source, scale, update, new_grades, dry_run, protocol, further)
        with self._open_or_folder() as target:
            return clinic.add(target, _paths(sources), options, self.by, self.progress, job)

    def take_back(self, job: int) -> clinic.TakenBack:
        """Deletes the cases that one of the reading room's jobs added."""
        return self._do(clinic.take_back, job)

    def protocol(self) -> str:
        """Returns the text of the protocol in use, which a clinic can copy and edit."""
        return self._do(clinic.protocol_text)

    def use_protocol(
        self, name_or_file: clinic.GivenProtocol | None, scale: str | None = None
    ) -> list[str]:
        """Creates the library if need be, and returns what to tell the user of the change."""
        with self._open_or_folder() as target:
            return clinic.use_protocol(target, name_or_file, scale, self.by)

    def set_up(
        self,
        scale: str | None,
        paired: bool = False,
        protocol: clinic.GivenProtocol | None = None,
    ) -> None:
        """Chooses an empty library's protocol or scale afresh."""
        self._do(clinic.set_up, scale, paired, protocol)

    def set_paired(self, paired: bool) -> None:
        self._do(clinic.set_paired, paired)

    def info(self) -> clinic.LibraryInfo:
        return self._do(clinic.info)

    def regrade(self, case: int, grade: str | None, scale: str | None = None) -> list[int]:
        """Sets a case's grade on the scale of that name, or else on the main one."""
        return self._do(clinic.regrade, case, grade, scale or "grade")

    def reword(
        self,
        case: int,
        *,
        keywords: str | Sequence[str] | None = None,
        report: str | None = None,
        last_seen: int | None = None,
    ) -> list[int]:
        """Sets the keywords or the report of a case that was not signed. "" clears one."""
        return self._do(clinic.reword, case, keywords, report, last_seen)

    def contradictions(self, case: int) -> list[Contradiction]:
        """Returns where a case's keywords or report contradict its grades."""
        return self._do(clinic.contradictions_of, case)

    def retire(self, case: int) -> list[int]:
        return self._do(clinic.retire, case)

    def reinstate(self, case: int) -> list[int]:
        return self._do(clinic.reinstate, case)

    def undo(self, case: int, steps: Sequence[int]) -> list[int]:
        """Takes back the steps that `regrade`, `reword`, `retire` or `reinstate` returned."""
        return self._do(clinic.undo_steps, case, steps)

    def audit(self, *, every_grade: bool = False) -> list[clinic.AuditEntry]:
        with self._learning() as (opened, features):
            return clinic.audit(opened, features, every_grade=every_grade)

    def accept_audit_entry(self, key: str) -> None:
        self._do(clinic.accept_audit_entry, key)

    def accepted_audit_entries(self) -> list[clinic.AcceptedEntry]:
        return self._do(clinic.accepted_audit_entries)

    def reopen_audit_entry(self, key: str) -> None:
        self._do(clinic.reopen_audit_entry, key)

    def prune(self, keep: float, *, apply: bool = False) -> clinic.Pruning:
        with self._learning() as (opened, features):
            pruning = clinic.plan_pruning(opened, keep, features)
        if apply:
            self.apply_pruning(pruning)
        return pruning

    def apply_pruning(self, pruning: clinic.Pruning) -> int:
        return self._do(clinic.apply_pruning, pruning)

    def undo_pruning(self, cases: Sequence[int] | None = None) -> int:
        return self._do(clinic.undo_pruning, cases)

    # Models

    def train(
        self,
        *,
        grader: object = "auto",
        features: models.GivenFeatures = "auto",
        distance: str = "euclidean",
        drafter: str = "auto",
        drafter_features: models.GivenFeatures = "auto",
        fusion: str = "lstm",
        seed: int = 0,
        sensitivity: float = 0.9,
        start_from: Source | None = None,
        switch: bool = True,
    ) -> store.ModelInfo:
        """Without `switch`, the new model waits for `use_model`."""
        if start_from is not None:
            named = grader if isinstance(grader, str) else "auto"
            models.check_choices(
                TrainOptions(named, "auto", distance, drafter, "auto", fusion, seed, sensitivity)
            )
            self.start_from(start_from)
        given = grader, features, drafter_features
        with (
            self._learning() as (opened, source),
            models.as_names(opened.weights_folder, self._functions, *given) as names,
        ):
            options = TrainOptions(
                names[0], names[1], distance, drafter, names[2], fusion, seed, sensitivity
            )
            return models.train(opened, options, source, switch=switch, note=self.notes)

    def start_from(self, starter: Source) -> Card:
        """Keeps a starter for every later training. It creates the library if need be."""
        with self._open_or_folder() as target:
            return clinic.start_from(target, Path(starter), self.by)

    def drop_starter(self) -> None:
        self._do(clinic.drop_starter)

    def export_starter(
        self, out: Source, *, origin: str | None = None, licence: str | None = None
    ) -> Card:
        """Writes the current model's predictor as one file, for another library to begin with."""
        with self._learning() as (opened, features):
            return models.export_starter(opened, Path(out), features, origin, licence)

    def models(self) -> list[store.ModelInfo]:
        with self._open() as opened, opened.read() as db:
            return db.models.all()

    def use_model(self, number: int) -> None:
        self._do(models.switch_model, number)

    def delete_model(self, number: int) -> None:
        self._do(models.delete_model, number)

    def evaluate(
        self,
        *sources: Source,
        model: int | None = None,
        seed: int = 0,
        by: Sequence[str] = (),
        split: Split = None,
        grade_from: str | None = None,
        **table: Unpack[TableOptions],
    ) -> studies.Evaluation:
        """Scores new cases or, with no source, cross-validates. `by` names columns to group by."""
        options = table_options(split, grade_from, **table)
        with self._learning() as (opened, features):
            options = options.under(opened.protocol)
            return studies.evaluate_library(
                opened, _paths(sources), options, seed, features, by, model
            )

    def compare(
        self,
        *sources: Source,
        against: int,
        model: int | None = None,
        seed: int = 0,
        split: Split = None,
        grade_from: str | None = None,
        **table: Unpack[TableOptions],
    ) -> studies.Comparison:
        """Scores two models on the same new cases or, with no source, on the same folds."""
        options = table_options(split, grade_from, **table)
        with self._learning() as (opened, features):
            paths = _paths(sources)
            return studies.compare_models(opened, model, against, paths, options, seed, features)

    def features(
        self,
        *sources: Source,
        features: _GivenFeatures = "auto",
        split: Split = None,
        grade_from: str | None = None,
        **table: Unpack[TableOptions],
    ) -> studies.Arrays:
        """Returns arrays with a row for each image. By default, the current model's features."""
        options = table_options(split, grade_from, **table)
        with self._computing() as (opened, source):
            paths = _paths(sources)
            return studies.feature_arrays(opened, paths, options, features, source, self.notes)

    def read(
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
        split: Split = None,
        grade_from: str | None = None,
        **table: Unpack[TableOptions],
    ) -> list[Reading]:
        """Returns a reading for every image, in order."""
        options = {k: v for k, v in locals().items() if k not in ("self", "sources", "table")}
        return list(self.readings(*sources, **options, **table))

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
        split: Split = None,
        grade_from: str | None = None,
        **table: Unpack[TableOptions],
    ) -> Iterator[Reading]:
        """Gives each reading as soon as it is made."""
        given = table_options(split, grade_from, **table)
        options = models.ReadOptions(
            replace(given, record=typed_record(patient, date, eye, age, sex, given.written_order)),
            keywords if isinstance(keywords, str | None) else "; ".join(keywords),
            beams,
            by_visit,
            Path(out) if out else None,
            self._queue_read if queue else None,
        )
        with self._computing() as (opened, features):
            options = replace(options, source=options.source.under(opened.protocol))
            yield from models.read_sources(opened, _paths(sources), options, features, self.notes)

    def spots(
        self,
        image: Source,
        *,
        grade: str | None = None,
        scale: str | None = None,
        finding: str | None = None,
    ) -> Sighting:
        """Returns where the model sees a finding, or else a grade: unless one is named, its own."""
        return self._do(models.find_spots, Path(image), grade, scale, finding)

    def similar_regions(
        self, image: Source, region: Sequence[float], *, patient: str | None = None
    ) -> SimilarRegions:
        """`region` is left, top, right and bottom, in fractions of the picture."""
        return self._do(models.find_similar_regions, Path(image), region, typed_record(patient))

    # Visits. Each change names the revision of the visit that it was based on.

    def queue(
        self,
        *sources: Source,
        patient: str | None = None,
        date: object = None,
        inside: Path | None = None,
        **table: Unpack[TableOptions],
    ) -> clinic.Queued:
        """Puts images on the worklist. It needs no model."""
        options = replace(table_options(**table), record=typed_record(patient, date), inside=inside)
        with self._open() as opened:
            options = options.under(opened.protocol)
            return clinic.queue_sources(opened, _paths(sources), options, self.progress)

    def visit(self, number: int) -> Visit:
        with self._open() as opened:
            found = opened.ask(lambda db: db.visits.get(number))
            opened.log_seen(f"visit {number}")
        return found

    def conclusion(self, visit: Visit) -> Conclusion:
        """Returns each site's assessment and text, and the outcome, as they would be signed."""
        with self._open() as opened, opened.read() as db:
            return db.visits.conclusion(visit)

    def clear_left_out(self, first: int, last: int) -> None:
        self._do(clinic.clear_left_out, first, last)

    def edit(
        self,
        visit: int,
        revision: int,
        images: Mapping[int, clinic.ImageEdit] | None = None,
        reason: str | None = None,
        *,
        changes: clinic.VisitEdit | None = None,
    ) -> Visit:
        """`changes` holds any of "sites", "outcome" and "impression", as in the web API."""
        return self._do(clinic.edit, visit, revision, images or {}, reason, changes)

    def save(
        self,
        visit: int,
        revision: int | None,
        writer: str,
        changes: Sequence[Change],
        drafted_for: int = 0,
    ) -> Saved:
        """Merges changes with others' edits, where `edit` would refuse them."""
        return self._do(clinic.save, visit, revision, writer, changes, drafted_for)

    def set_record(self, visit: int, revision: int, record: Record) -> Visit:
        return self._do(clinic.set_record, visit, revision, record)

    def join(self, visit: int, revision: int, other: int) -> Visit:
        return self._do(clinic.join, visit, revision, other)

    def detach(self, visit: int, revision: int, image: int) -> Visit:
        return self._do(clinic.detach, visit, revision, image)

    def dismiss(self, visit: int, revision: int) -> Visit:
        return self._do(clinic.dismiss, visit, revision)

    def reopen(self, visit: int, revision: int) -> Visit:
        return self._do(clinic.reopen, visit, revision)

    def sign(self, visit: int, revision: int, *, confirmed: bool = False) -> Report:
        """The signer is `by`."""
        return self._do(clinic.sign, visit, revision, confirmed=confirmed)

    def begin_amendment(self, visit: int, revision: int) -> Visit:
        return self._do(clinic.begin_amendment, visit, revision)

    def discard_amendment(self, visit: int, revision: int) -> Visit:
        return self._do(clinic.discard_amendment, visit, revision)

    def follow_ups(self, within_days: int = 28) -> list[clinic.FollowUp]:
        """Returns who is overdue, or falls due within so many days."""
        return self._do(clinic.follow_ups, within_days)

    def close_follow_up(self, visit: int, *, closed: bool = True) -> None:
        self._do(clinic.close_follow_up, visit, closed)

    # Reports out

    def export(
        self,
        out: Source,
        formats: Sequence[str] = ("pdf",),
        *,
        patient: str | None = None,
        visit: int | None = None,
        issuer: str | None = None,
        name: str | None = None,
        birth_date: object = None,
        sex: str | None = None,
        since: datetime.date | str | None = None,
    ) -> clinic.Exported:
        """Writes signed reports as files: all, one visit's, one person's, or those since a day."""
        wanted = _identity(patient, issuer, name, birth_date, sex)
        if any(wanted) and patient is None:
            raise CaselightError("A name or other detail tells two people apart. Give the ID too.")
        return self._do(
            clinic.export_reports,
            Path(out),
            formats,
            patient=None if patient is None else wanted,
            visit=visit,
            since=since,
            progress=self.progress,
        )

    def export_report(self, uid: str, format: str) -> tuple[str, bytes]:
        """Returns a file's name and content, for any version of a report."""
        return self._do(clinic.export_report, uid, format)

    def export_research(self, out: Source, *, with_text: bool = False) -> clinic.ResearchCopy:
        return self._do(
            clinic.export_research, Path(out), with_text=with_text, progress=self.progress
        )

    def export_held_back(self, out: Source) -> list[Path]:
        """Writes the images that a research copy holds back, for someone to look at."""
        return self._do(clinic.export_held_back, Path(out), self.progress)

    def pass_images(self, *paths: Source) -> int:
        """Lets these files of `export_held_back`, or those still in its folder, into copies."""
        return self._do(clinic.pass_images, _paths(paths))

    def deliver(self) -> dict[str, store.Delivery]:
        """Tries each undelivered report once, and returns the state of all, by uid."""
        self._do(clinic.deliver, self.progress)
        return self._do(clinic.delivery_states)

    def check_pacs(self, instead: clinic.Proposal | None = None) -> str | None:
        """Returns why reports could not be delivered, or None. It sends only a C-ECHO."""
        return self._do(clinic.try_pacs, instead) if instead else self._do(clinic.check_pacs)

    def settings(self) -> clinic.Settings:
        """Returns the letterhead, devices, PACS and receiver, with no file's name or content."""
        return self._do(clinic.settings_of)

    def change_settings(
        self, section: SectionName, proposal: clinic.Proposal, revision: str, sending: int = 0
    ) -> None:
        """A new PACS is refused unless `sending` covers the reports that it would get at once."""
        self._do(clinic.change_settings, section, proposal, revision, sending)

    def mend_settings(self, text: str, revision: str, sending: int = 0) -> None:
        self._do(clinic.mend_settings, text, revision, sending)

    def preview_letterhead(self, proposal: clinic.Proposal) -> bytes:
        return self._do(clinic.preview_letterhead, proposal)

    def removals(self) -> list[Removal]:
        """Returns the versions that may still stand in the wrong patient's record in the PACS."""
        with self._open() as opened, opened.read() as db:
            return db.outbox.removals()

    def confirm_removal(self, report: str) -> Removal:
        return self._do(clinic.confirm_removal, report)

    # Safekeeping

    def verify(self) -> list[str]:
        """Returns a message for each thing that is damaged or missing."""
        return self._do(clinic.verify, self.progress)

    def backup(self, folder: Source) -> clinic.Copy:
        with suppress(CaselightError):  # a library that cannot be written needs its backup most
            self._do(store.Store.log, "started a backup")
        return clinic.backup(self.folder, Path(folder), self.progress)

    def restore(self, backup: Source) -> clinic.Copy:
        """Makes this folder, which must be new, a library again from a backup."""
        restored = clinic.restore(Path(backup), self.folder, self.progress)
        self._do(store.Store.log, f"restored the backup of {restored.taken_at}")
        return restored

    def erase(
        self,
        patient: str | None = None,
        *,
        issuer: str | None = None,
        name: str | None = None,
        birth_date: object = None,
        sex: str | None = None,
        dry_run: bool = False,
    ) -> clinic.Erasure:
        """Removes one person for good, without asking. The details tell two under one ID apart."""
        wanted = _identity(patient, issuer, name, birth_date, sex)
        if dry_run:
            return self._do(clinic.plan_erasure, wanted)
        with self._learning() as (opened, features):
            return clinic.erase(opened, wanted, features)

    # Keeping it open

    @contextmanager
    def opened(self, *, create: bool = False) -> Iterator[store.Store]:
        """Keeps the library open for all calls within the block, as a server does."""
        opening = store.Store.open_or_create if create else store.Store
        with closing(opening(self.folder, self.by)) as self._store:
            try:
                self._store.functions = self._functions
                self._finish_erasure(self._store)
                yield self._store
            finally:
                self._store = None

    def acting_as(self, by: str) -> Self:
        """Returns the same library, for another person's actions."""
        other = copy.copy(self)
        other.by = by
        return other

    @contextmanager
    def _open(self) -> Iterator[store.Store]:
        if self._store:
            yield self._store.acting_as(self.by)
        else:
            with copy.copy(self).opened() as opened:
                yield opened

    def _open_or_folder(self) -> AbstractContextManager[store.Store | Path]:
        """Gives the open library, or its folder while there is none."""
        exists = (self.folder / store.DATABASE_FILE).is_file()
        return self._open() if exists else nullcontext(self.folder)

    def _do(
        self,
        verb: Callable[Concatenate[store.Store, _Arguments], _Result],
        *arguments: _Arguments.args,
        **options: _Arguments.kwargs,
    ) -> _Result:
        with self._open() as opened:
            return verb(opened, *arguments, **options)

    @contextmanager
    def _computing(self) -> Iterator[tuple[store.Store, _Features]]:
        with self._open() as opened, ExitStack() as stack:
            features = models.FeatureSource.of_library(opened, self.progress)
            if self.cluster:
                workers = stack.enter_context(models.on_cluster(self.cluster))
                features = replace(features, workers=workers)
            yield opened, features

    @contextmanager
    def _learning(self) -> Iterator[tuple[store.Store, _Features]]:
        with self._computing() as (opened, features), one_blas_thread():
            yield opened, features

    def _finish_erasure(self, opened: store.Store) -> None:
        with opened.read() as db:
            unfinished = db.settings.get("unfinished_erasure")
        if unfinished and not unfinished.get("cleaned"):
            try:
                clinic.finish_erasure(opened)
                self.notes("An erasure had been interrupted. The patient's files are now removed.")
            except CaselightError as error:
                self.notes(str(error))

    def _queue_read(self, items: Sequence[Entry | LeftOut]) -> None:
        queued = self._do(clinic.queue, items, self.progress)
        self.notes(f"Put {queued.images} on the worklist; {len(queued.already)} already there.")
        for note in (
            *queued.notes,
            *(f"Not queued: {i.source}: {i.cause}" for i in queued.left_out),
        ):
            self.notes(note)


if TYPE_CHECKING:
    _Features = models.FeatureSource  # within the class, `models` is a method
    _GivenFeatures = models.GivenFeatures


def local_user(interface: str) -> str:
    """Returns whom the log names outside the reading room, such as "ana (command line)"."""
    try:
        return f"{getpass.getuser()} ({interface})"
    except (KeyError, OSError):  # a container's user may have no name
        return interface


def _identity(
    patient: str | None, issuer: str | None, name: str | None, birth_date: object, sex: str | None
) -> Identity:
    born = parse_birth_date(None if birth_date is None else str(birth_date))
    return Identity(patient and patient.strip(), issuer, name, born, parse_sex(sex))


def _paths(sources: Sequence[Source]) -> list[Path]:
    return [Path(source) for source in sources]
