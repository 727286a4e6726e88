"""Several sources of evidence on one grade, each weighted by what it adds on held-out patients.

An *opinion* is a grader's probabilities of the grade itself. A *hint* is the probabilities of
something else that goes with the grade, such as the fellow eye's. Each is (cases, grades), with NaN
where a case lacks it. The blend is the weighted sum of their log likelihood ratios.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from caselight.domain.odds import log_softmax
from caselight.domain.state import State
from caselight.grading.base import Labels, Matrix
from caselight.grading.calibration import Calibration, grade_shares

Sources = Mapping[str, Matrix]
_Bound = tuple[float, float | None]
OWN = "own"
"""Names the opinion that every blend starts from."""
FEWEST_PATIENTS = 20
_WORTH_KEEPING = 0.5  # in log likelihood: what one more weight gains by chance, on average
_EXCEPTIONS = 0.2  # a hint is taken to fail this often, so that it never overrules a clear image
_FOLDS = 10
_PENALTY = 0.5


class Limits(NamedTuple):
    """How far the other sources may take over from the first."""

    own_share: float
    """The least share of the weight that it has alone, which the first keeps."""
    hint: float
    """The most weight that a hint gets."""


@dataclass(frozen=True)
class Blend:
    weights: dict[str, float]
    tables: dict[str, Matrix]
    """For each hint, the chance of each grade (across) where the hint has each value (down)."""
    calibration: Calibration

    @classmethod
    def fit(
        cls,
        opinions: Sources,
        hints: Sources,
        labels: Labels,
        groups: NDArray[Any],
        ordered: bool,
        limits: Limits,
    ) -> Self:
        """Learns from held-out probabilities."""
        shares = grade_shares(labels, opinions[OWN].shape[1])
        evidence = {name: _log_ratio(chances, shares) for name, chances in opinions.items()}
        # A table would flatter itself on the cases that filled it.
        fold = np.unique(groups, return_inverse=True)[1] % _FOLDS
        for name, hint in hints.items():
            evidence[name] = np.zeros_like(evidence[OWN])
            for held in (fold == each for each in range(_FOLDS)):
                table = _table(hint[~held], labels[~held], shares)
                evidence[name][held] = _log_ratio(hint[held] @ table, shares)

        def weighed(bounds: dict[str, _Bound]) -> tuple[float, dict[str, float]]:
            stacked = np.stack([evidence[name] for name in bounds])
            loss, found = _weights(stacked, [*bounds.values()], labels, shares)
            return loss, dict(zip(bounds, found.tolist(), strict=True))

        loss, weights = weighed({OWN: (0, None)})
        bounds: dict[str, _Bound] = {OWN: (limits.own_share * weights[OWN], None)}
        bounds |= {n: (0, limits.hint if n in hints else None) for n in evidence if n != OWN}
        # All or none: choosing them one by one does worse, on a few hundred patients.
        joint_loss, joint = weighed(bounds)
        if joint_loss < loss - _WORTH_KEEPING:
            weights = {name: weight for name, weight in joint.items() if weight or name == OWN}
        scores = np.sum([weight * evidence[name] for name, weight in weights.items()], axis=0)
        tables = {name: _table(hints[name], labels, shares) for name in weights if name in hints}
        return cls(weights, tables, Calibration.fit(scores, labels, ordered, follows_scores=False))

    @property
    def helpers(self) -> list[str]:
        """Returns the sources that earned a place beside the first."""
        return [name for name in self.weights if name != OWN]

    def scores(self, sources: Sources) -> Matrix:
        """Returns scores for `calibration`. A source that is missing says nothing."""
        scores = np.zeros_like(sources[OWN])
        for name, weight in self.weights.items():
            if (given := sources.get(name)) is not None:
                chances = given @ self.tables[name] if name in self.tables else given
                scores += weight * _log_ratio(chances, self.calibration.shares)
        return scores

    def state(self) -> State:
        return State.of(
            sources=State(self.weights, self.tables), calibration=self.calibration.state()
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        sources = state.part("sources")
        calibration = Calibration.from_state(state.part("calibration"))
        return cls(sources.metadata, sources.arrays, calibration)


def _log_ratio(chances: Matrix, shares: Matrix) -> Matrix:
    return np.asarray(np.nan_to_num(np.log((chances + 1e-6) / shares)))


def _table(hint: Matrix, labels: Labels, shares: Matrix) -> Matrix:
    counts = np.nan_to_num(hint).T @ np.eye(len(shares))[labels] + shares
    seen = counts / counts.sum(axis=1, keepdims=True)
    return np.asarray((1 - _EXCEPTIONS) * seen + _EXCEPTIONS * shares)


def _weights(
    evidence: Matrix, bounds: list[_Bound], labels: Labels, shares: Matrix
) -> tuple[float, Matrix]:
    """Returns the least log loss, and its weights, for (sources, cases, grades) of evidence."""
    from scipy.optimize import minimize

    count, doubt = len(evidence), 1 / (len(labels) + 2)
    wanted = np.eye(len(shares))[labels] * (1 - doubt) + doubt * shares
    start = np.eye(count + len(shares))[0]

    def loss(values: Matrix) -> tuple[float, Matrix]:
        logits = np.tensordot(values[:count], evidence, 1) + np.log(shares) + values[count:]
        logs, moved = log_softmax(logits), values - start
        slope = np.exp(logs) - wanted
        gradient = np.concatenate([np.tensordot(evidence, slope, 2), slope.sum(axis=0)])
        return _PENALTY * moved @ moved / 2 - (wanted * logs).sum(), gradient + _PENALTY * moved

    free = [(None, None)] * len(shares)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[*bounds, *free])
    return float(best.fun), best.x[:count]
