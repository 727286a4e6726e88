"""All that a model has learnt of one scale: how to grade an image, and a site from its images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from caselight.domain.reading import Prediction
from caselight.domain.scale import Scale
from caselight.domain.state import State
from caselight.grading.base import Matrix
from caselight.grading.blend import OWN, Blend
from caselight.grading.calibrated import CalibratedGrader, prediction
from caselight.grading.head import Inputs
from caselight.grading.linear import Linear, Vectors
from caselight.grading.methods.ridge import Ridge
from caselight.grading.prior import PriorHead
from caselight.grading.registry import UNCHECKED, make_head

MAIN_SCALE, FELLOW_EYE, ALL_IMAGES = "main scale", "fellow eye", "all images"
_SURE = 2 / 3


@dataclass(frozen=True)
class LearntScale:
    scale: Scale
    """As it was at the training."""
    grader: CalibratedGrader
    regional: dict[str, CalibratedGrader] = field(default_factory=dict)
    """The graders of `Departures` that `blend` has a use for."""
    blend: Blend | None = None
    """For an image. None where nothing added to the grader."""
    pooling: Blend | None = None
    """For a site. None where its worst image's prediction stands as it is."""
    pools_images: bool = False
    """Whether `pooling` was checked on sites with several images."""
    prior: Linear | None = None
    """The estimate that the grader's head starts from, if it takes one."""

    @property
    def unchecked(self) -> bool:
        """Tells whether it is a starter's, as it came."""
        return self.grader.head.name == UNCHECKED

    def inputs(self, frozen: Matrix, vectors: Vectors) -> Inputs:
        return [frozen, self.prior.of(vectors)] if self.prior else [frozen]

    def portable(self, key: str) -> "LearntScale":
        """Returns it as one set of weights, for a starter. `key` is that of the frozen features."""
        head = self.grader.head
        if isinstance(head, PriorHead) and self.prior:
            prior = head.as_linear(key, self.prior)
        else:
            assert type(head.grader) is Ridge
            prior = head.grader.as_linear(key)
        plain = make_head(UNCHECKED, ordered=self.scale.ordered)
        return replace(self, grader=replace(self.grader, head=plain), prior=prior)

    def holds_for(self, now: Scale) -> bool:
        """Tells whether its grades still exist, and rank as they did."""
        return set(self.grader.grades) <= set(now.grades) and now.keeps_order_of(self.scale)

    def predict(
        self, inputs: Inputs, departures: Mapping[str, Matrix], main: Prediction | None
    ) -> Prediction:
        """Returns the prediction for one image. `main` is that on the main scale."""
        if self.blend is None:
            return replace(self.grader.predict(inputs, self.scale), unchecked=self.unchecked)
        sources = {OWN: self.grader.probabilities(inputs)}
        sources |= {name: g.probabilities([departures[name]]) for name, g in self.regional.items()}
        if main:
            sources[MAIN_SCALE] = np.array([[*main.probabilities.values()]])
        return self._blended(self.blend, sources)

    def pools(self, has_fellow: bool) -> bool:
        """Tells whether a site's prediction is more than its worst image's."""
        return self.pooling is not None and (self.pools_images or has_fellow)

    def predict_site(self, own: Sequence[Prediction], fellow: Sequence[Prediction]) -> Prediction:
        """Returns a site's prediction. It starts from the worst image: what one shows, it has.

        The fellow eye only settles a doubt, and only the surer eye moves the other's grade. So two
        eyes never trade grades.
        """
        worst = alone = max(own, key=self._severity)
        if self.pooling and self.pools_images:
            alone = self._blended(self.pooling, self.site_sources(own, ()))
        if not (self.pooling and fellow):
            return alone
        together = self._blended(self.pooling, self.site_sources(own, fellow))
        other = max(fellow, key=self._severity)
        is_in_doubt = worst.probabilities[worst.grade] < min(
            _SURE, other.probabilities[other.grade]
        )
        return together if is_in_doubt or together.grade == alone.grade else alone

    def site_sources(
        self, own: Sequence[Prediction], fellow: Sequence[Prediction]
    ) -> dict[str, Matrix]:
        """Returns the one-row sources of `pooling`."""
        return {OWN: self._worst(own), ALL_IMAGES: self._mean(own), FELLOW_EYE: self._worst(fellow)}

    def state(self) -> State:
        parts = {
            "blend": self.blend,
            "pooling": self.pooling,
            "grader": self.grader,
            "prior": self.prior,
        }
        return State.of(
            about=State({"scale": self.scale.to_json(), "pools_images": self.pools_images}),
            regional=State.of(**{name: each.state() for name, each in self.regional.items()}),
            **{name: part.state() for name, part in parts.items() if part},
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        about, regional = state.part("about").metadata, state.part("regional")
        blend, pooling = (
            Blend.from_state(state.part(name)) if name in state.metadata else None
            for name in ("blend", "pooling")
        )
        return cls(
            Scale.from_json(about["scale"]),
            CalibratedGrader.from_state(state.part("grader")),
            {name: CalibratedGrader.from_state(regional.part(name)) for name in regional.metadata},
            blend,
            pooling,
            about["pools_images"],
            Linear.from_state(state.part("prior")) if "prior" in state.metadata else None,
        )

    def _blended(self, blend: Blend, sources: Mapping[str, Matrix]) -> Prediction:
        found = prediction(blend.calibration, blend.scores(sources), self.grader.grades, self.scale)
        return replace(found, unchecked=self.unchecked)

    def _severity(self, each: Prediction) -> tuple[float, float]:
        # Where no grade is worse than another, the image that is surest speaks for the site.
        return self.scale.severity(each.grade, each.probabilities), max(each.probabilities.values())

    def _worst(self, some: Sequence[Prediction]) -> Matrix:
        if not some:
            return np.full((1, len(self.grader.grades)), np.nan)
        return self._mean([max(some, key=self._severity)])

    def _mean(self, some: Sequence[Prediction]) -> Matrix:
        chances = [[each.probabilities.get(g, 0.0) for g in self.grader.grades] for each in some]
        return np.asarray(np.mean(chances, axis=0, keepdims=True))
