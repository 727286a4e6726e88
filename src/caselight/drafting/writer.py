"""A model's whole drafting: the drafter, the guard after it, and keyword suggestions."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, Self

from caselight.domain.errors import InvalidValueError
from caselight.domain.progress import Progress, silent
from caselight.domain.reading import BLANK, Draft, Ground, Sentence
from caselight.domain.scale import Scale
from caselight.domain.state import State
from caselight.drafting.base import Drafter, Example
from caselight.drafting.choice import choose
from caselight.drafting.guard import Guard
from caselight.drafting.habits import Habits, with_clinics_disease
from caselight.drafting.keywords import LONGEST_KEYWORD, MOST_KEYWORDS, settle
from caselight.drafting.preparation import LONGEST_REPORT, prepare
from caselight.drafting.sharing import SEVERAL, SharedWording
from caselight.drafting.similarity import ImageSpace
from caselight.drafting.sources import Sources
from caselight.drafting.suggestions import Suggester
from caselight.drafting.table import AUTO, check_drafter, drafter_class

MOST_BEAMS = 100
_DIMENSIONS = 256
_NOTHING_SHARED = (
    f"No wording is shared by {SEVERAL} patients' reports yet, so the draft has only the "
    "keywords and the grade. Add more reports and train again."
)
_NOTHING_TO_SAY = "No shared wording fits this image. Give keywords to get a draft."


@dataclass(frozen=True)
class Writer:
    drafter: Drafter | None
    guard: Guard
    space: ImageSpace
    sources: Sources
    suggester: Suggester
    summary: dict[str, Any]
    """The drafter that was `chosen` and `why`, the `candidates`' scores, and counts of reports."""

    @classmethod
    def fit(
        cls,
        examples: Sequence[Example],
        scale: Scale | None,
        paired: bool,
        *,
        drafter: str = AUTO,
        fusion: str = "lstm",
        seed: int = 0,
        progress: Progress = silent,
    ) -> Self:
        check_drafter(drafter)
        examples = [_within_limits(example) for example in examples]
        scale = with_clinics_disease(scale, examples)
        prepared = prepare(examples, scale, paired)
        space = ImageSpace.learn(examples, _DIMENSIONS)
        embeddings = space.embed_all(examples)
        rows = [row for row, example in enumerate(prepared.examples) if example.report]
        reported = [prepared.examples[row] for row in rows]
        habits = Habits.learn([example.report for example in examples if example.report])
        guard = Guard(SharedWording.learn(reported), habits, scale)

        choice = None
        summary: dict[str, Any] = {"chosen": None, "why": "The library has no reports."}
        notes = prepared.notes
        if guard.wording.runs:
            references = [prepared.references[row] or "" for row in rows]
            options = {"fusion": fusion, "seed": seed}
            judge = partial(_guarded_drafts, guard)
            choice = choose(drafter, reported, references, judge, options, progress)
            summary = choice.summary
        elif prepared.counts["reports"]:
            summary["why"] = _NOTHING_SHARED
            notes.append(_NOTHING_SHARED)
        return cls(
            choice.drafter if choice else None,
            guard,
            space,
            Sources.of(reported, embeddings[rows]),
            Suggester.learn(prepared.examples, embeddings, prepared.names),
            {**summary, **prepared.counts, "notes": notes},
        )

    def draft(
        self, example: Example, *, chosen_grade: str | None = None, beams: int = 3
    ) -> Draft | None:
        """Returns the draft, or None if the library only grades. `example.grade` is the model's."""
        scale = self.guard.scale
        if not self.summary["reports"] and not (scale and scale.wording):
            return None
        if not 1 <= beams <= MOST_BEAMS:
            raise InvalidValueError(f"Use 1 to {MOST_BEAMS} beams, not {beams}.")
        settled = settle(example.keywords, example.record, example.grade, chosen_grade, scale)
        case = settled.applied_to(example)
        text = self.drafter.draft([case], beams)[0] if self.drafter else ""
        cases = partial(self.sources.behind, self.guard.wording, self.space.embed(example))
        draft = self.guard.hold(text, case, settled, cases)
        if self.summary["reports"] and not self.drafter:
            draft = replace(draft, warnings=(*draft.warnings, _NOTHING_SHARED))
        if not draft.text:
            blank = Sentence(BLANK, Ground.RECORD, check=True)
            return Draft(BLANK, (blank,), (*draft.warnings, _NOTHING_TO_SAY))
        return draft

    def suggest(self, example: Example) -> tuple[str, ...]:
        """Returns keywords for the doctor to accept. They never enter a draft by themselves."""
        return self.suggester.suggest(self.space.embed(example), example.grade, self.guard.scale)

    def state(self) -> State:
        scale = self.guard.scale
        metadata = {
            "summary": self.summary,
            "habits": asdict(self.guard.habits),
            "scale": scale and scale.to_json(),
        }
        return State.of(
            writer=State(metadata),
            drafter=self.drafter.state() if self.drafter else State(),
            wording=self.guard.wording.state(),
            space=self.space.state(),
            sources=self.sources.state(),
            suggester=self.suggester.state(),
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        metadata = state.part("writer").metadata
        name = metadata["summary"]["chosen"]
        return cls(
            drafter_class(name).from_state(state.part("drafter")) if name else None,
            Guard(
                SharedWording.from_state(state.part("wording")),
                Habits(**metadata["habits"]),
                Scale.from_json(metadata["scale"]) if metadata["scale"] else None,
            ),
            ImageSpace.from_state(state.part("space")),
            Sources.from_state(state.part("sources")),
            Suggester.from_state(state.part("suggester")),
            metadata["summary"],
        )


def _within_limits(example: Example) -> Example:
    """Returns the example cut to size, so that one overlong row cannot stop a training."""
    keywords = tuple(k for k in example.keywords if len(k) <= LONGEST_KEYWORD)[:MOST_KEYWORDS]
    report = example.report and example.report[: 2 * LONGEST_REPORT]
    return replace(example, keywords=keywords, report=report)


def _guarded_drafts(
    guard: Guard, drafter: Drafter, train: list[Example], valid: list[Example]
) -> list[str]:
    guard = replace(guard, wording=SharedWording.learn(train))
    drafts = []
    for example in valid:
        settled = settle(example.keywords, example.record, example.grade, None, guard.scale)
        case = settled.applied_to(example)
        drafts.append(guard.hold(drafter.draft([case])[0], case, settled, lambda _: ()).text)
    return drafts
