"""A model's whole drafting: what it has learnt of the clinic, its drafter, and the guard."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from caselight.assessment.points import Point, points_of, warnings_of
from caselight.assessment.sites import Site, reassessed
from caselight.domain.errors import InvalidValueError
from caselight.domain.progress import Progress, silent
from caselight.domain.protocol import Protocol
from caselight.domain.reading import BLANK, Draft, Ground, Sentence
from caselight.domain.state import State
from caselight.drafting.base import Drafter, Example
from caselight.drafting.chances import Chances
from caselight.drafting.grounds import Grounds
from caselight.drafting.guard import Guard
from caselight.drafting.habits import Habits, clinics_disease, with_disease
from caselight.drafting.incidence import Numbers
from caselight.drafting.opening import with_record
from caselight.drafting.preparation import prepare
from caselight.drafting.sharing import SEVERAL, SharedWording
from caselight.drafting.similarity import ImageSpace
from caselight.drafting.sources import Sources
from caselight.drafting.suggestions import Suggester
from caselight.drafting.table import AUTO, check_drafter, drafter_class
from caselight.drafting.training import train_drafter
from caselight.drafting.usage import Usage
from caselight.findings.keywords import check_limits
from caselight.findings.mention import Mention
from caselight.findings.reader import reader_of
from caselight.text.sentences import as_text

MOST_BEAMS = 100
_DIMENSIONS = 256
_NOTHING_SHARED = (
    f"No wording is shared by {SEVERAL} patients' reports yet, so the draft has only the "
    "keywords and the grade. Add more reports and train again."
)
_OUTDATED = "This model cannot tell what its wording is about, so little is used. Train again."
_NOTHING_TO_SAY = "No shared wording fits this image. Give keywords to get a draft."


@dataclass(frozen=True)
class Writer:
    drafter: Drafter | None
    wording: SharedWording
    usage: Usage
    thresholds: dict[str, float]
    """By term, the chance from which it may be written with no keyword."""
    habits: Habits
    disease: str | None
    """What the clinic's own scale grades, by its reports."""
    space: ImageSpace
    sources: Sources
    suggester: Suggester
    summary: dict[str, Any]
    """The drafter that was `chosen` and `why`, and counts of reports."""

    @classmethod
    def fit(
        cls,
        examples: Sequence[Example],
        protocol: Protocol,
        *,
        drafter: str = AUTO,
        fusion: str = "lstm",
        seed: int = 0,
        progress: Progress = silent,
    ) -> Self:
        check_drafter(drafter)
        disease = clinics_disease(protocol, examples)
        protocol = with_disease(protocol, disease)
        reader, prepared = reader_of(protocol), prepare(examples, protocol)
        space = ImageSpace.learn(examples, _DIMENSIONS)
        embeddings = space.embed_all(examples)
        rows = [row for row, example in enumerate(prepared.examples) if example.report]
        reported = [prepared.examples[row] for row in rows]
        wording, usage = SharedWording.learn(reported), Usage.learn(reported, reader)
        sources = Sources.of(reported, embeddings[rows])
        thresholds = Chances(usage, sources).thresholds()
        findings = (t for t in thresholds if t in reader.terms.findings or usage.is_keyword(t))
        borrowed = sorted(set(findings) - reader.terms_of_grades)

        trained, notes = None, prepared.notes
        summary: dict[str, Any] = {"chosen": None, "why": "The library has no reports."}
        if wording.runs:
            trained, summary = train_drafter(drafter, reported, fusion, seed, progress)
        elif prepared.counts["reports"]:
            summary["why"] = _NOTHING_SHARED
            notes.append(_NOTHING_SHARED)
        return cls(
            trained,
            wording,
            usage,
            thresholds,
            Habits.learn(prepared.originals),
            disease,
            space,
            sources,
            Suggester.learn(prepared.examples, embeddings, prepared.names, reader),
            {**summary, **prepared.counts, "borrowed_findings": borrowed, "notes": notes},
        )

    def draft(
        self, example: Example, site: Site, protocol: Protocol, beams: int = 3
    ) -> Draft | None:
        """Returns the site's draft, or None if the library only grades. `example` is its image."""
        if not self.summary["reports"] and not (protocol.scale and protocol.scale.wording):
            return None
        if not 1 <= beams <= MOST_BEAMS:
            raise InvalidValueError(f"Use 1 to {MOST_BEAMS} beams, not {beams}.")
        check_limits(site.notes.keywords)
        site, protocol = self.assessed(site, protocol)
        nearest = self._nearest(example)
        guard = self._guard(example, nearest, site, protocol)
        text = (
            self.drafter.draft([replace(guard.example, brief=guard)], beams)[0]
            if self.drafter
            else ""
        )
        body = guard.hold(text, partial(self.sources.behind, self.wording, nearest))
        warnings = [*warnings_of(site, protocol)]
        if self.summary["reports"] and not self.drafter:
            warnings.append(_NOTHING_SHARED)
        elif self.drafter and not self.usage.terms:
            warnings.append(_OUTDATED)
        if not body:
            blank = Sentence(BLANK, Ground.RECORD, check=True)
            return Draft(BLANK, (blank,), (*warnings, _NOTHING_TO_SAY))
        whole = with_record(body, example.record, self.habits)
        return Draft(as_text(sentence.text for sentence in whole), tuple(whole), tuple(warnings))

    def assessed(self, site: Site, protocol: Protocol) -> tuple[Site, Protocol]:
        """Returns them with what the clinic's reports tell of its own scale and keywords."""
        if (ours := with_disease(protocol, self.disease)) is not protocol:
            site = reassessed(site, ours)
        if protocol.is_plain:
            site = replace(site, said=site.said.knowing(self._is_learnt))
        return site, ours

    def _guard(self, example: Example, nearest: Numbers, site: Site, protocol: Protocol) -> Guard:
        said = [each for each in site.said.statements if not each.is_plan]
        grade = protocol.on_main_scale(site.given)
        keywords = tuple(each.text for each in said)
        example = replace(example, keywords=keywords, statements=tuple(said), grade=grade)
        points = points_of(site, protocol, self.habits.chinese)
        grounds = self._grounds(nearest, grade, site, points, protocol)
        return Guard(grounds, self.wording, example, bool(protocol.paired or example.record.eye))

    def suggest(self, example: Example, site: Site, protocol: Protocol) -> tuple[str, ...]:
        """Returns keywords for the doctor to accept. They never enter a draft by themselves."""
        site, protocol = self.assessed(site, protocol)
        return self.suggester.suggest(self.space.embed(example), site, reader_of(protocol))

    @cached_property
    def _tied_to_grades(self) -> frozenset[str]:
        return Chances(self.usage, self.sources).tied_to_grades()

    def _is_learnt(self, mention: Mention) -> bool:
        known = {*mention.details, *mention.findings, *mention.structures}
        return all(map(self.usage.is_keyword, mention.terms - known))

    def _nearest(self, example: Example) -> Numbers:
        return self.sources.nearest_first(self.space.embed(example))

    def _chances(self, nearest: Numbers, site: Site, protocol: Protocol) -> NDArray[np.float64]:
        """Returns each term's chance. A grade speaks for it only as far as the image shows it."""
        chances, given = Chances(self.usage, self.sources), protocol.on_main_scale(site.grades)
        if given is None or given.grade is None:
            return chances.of(nearest, None)
        of_grade = chances.of(nearest, given.grade)
        predicted = protocol.on_main_scale(site.prediction.grades)
        if predicted is None or predicted.grade != given.grade:
            return np.minimum(of_grade, chances.of(nearest, None))
        return of_grade * (1 if given.is_doctors else predicted.probabilities.get(given.grade, 1))

    def _grounds(
        self,
        nearest: Numbers,
        grade: str | None,
        site: Site,
        points: list[Point],
        protocol: Protocol,
    ) -> Grounds:
        usage, reader = self.usage, reader_of(protocol)
        chances = self._chances(nearest, site, protocol)
        groups = [self.sources.of_grade(grade)]
        for mention in (each for each in site.said.mentions if not each.claims):
            learnt = map(
                usage.cases_with, filter(usage.is_keyword, sorted(mention.terms - mention.details))
            )
            groups += sorted(learnt, key=len)[:1]
        usual = np.max([*map(usage.shares, groups)], axis=0)
        return Grounds(
            site,
            points,
            reader,
            usage,
            dict(zip(usage.terms, chances.tolist(), strict=True)),
            self.thresholds,
            dict(zip(usage.terms, usual.tolist(), strict=True)),
            self._tied_to_grades,
            frozenset(protocol.organs) - {site.name},
        )

    def state(self) -> State:
        metadata = {
            "summary": self.summary,
            "habits": asdict(self.habits),
            "thresholds": self.thresholds,
            "disease": self.disease,
        }
        return State.of(
            writer=State(metadata),
            drafter=self.drafter.state() if self.drafter else State(),
            wording=self.wording.state(),
            usage=self.usage.state(),
            space=self.space.state(),
            sources=self.sources.state(),
            suggester=self.suggester.state(),
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        metadata = state.part("writer").metadata
        name, wording = (
            metadata["summary"]["chosen"],
            SharedWording.from_state(state.part("wording")),
        )
        sources = Sources.from_state(state.part("sources"), wording.traits["grade"])
        return cls(
            drafter_class(name).from_state(state.part("drafter")) if name else None,
            wording,
            Usage.from_state(state.part("usage"), len(sources.cases)),
            metadata["thresholds"],
            Habits(**metadata["habits"]),
            metadata["disease"],
            ImageSpace.from_state(state.part("space")),
            sources,
            Suggester.from_state(state.part("suggester")),
            metadata["summary"],
        )
