"""From a grader's scores to probabilities, a grade, and the grades that stay plausible.

All of it is learnt from scores of cases whose patients the grader had not seen.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from caselight.domain.odds import log_softmax, softmax
from caselight.domain.state import State
from caselight.grading.base import Labels, Matrix

COVERAGE = 0.9
COVERAGE_OF_EACH_GRADE = 0.8
_ALWAYS_PLAUSIBLE = 0.25
_FEWEST_FOR_OWN_THRESHOLD = 15
_MOST_GRADES_TO_MIX = 30
_CASES_FOR_HALF_TRUST = 10
_MIXING_PENALTY, _BIAS_PENALTY = 10.0, 0.5


@dataclass(frozen=True)
class Calibration:
    ordered: bool
    follows_scores: bool
    """Whether the grade is simply the best score's."""
    mixing: Matrix
    bias: Matrix
    shares: Matrix
    """Each grade's share of the cases."""
    cuts: Matrix
    """On an ordered scale, the expected ranks at which one grade gives way to the next."""
    thresholds: Matrix
    """The probability from which each grade is plausible."""

    @classmethod
    def fit(cls, scores: Matrix, labels: Labels, ordered: bool, follows_scores: bool) -> Self:
        sizes = np.bincount(labels, minlength=scores.shape[1])
        shares = grade_shares(labels, len(sizes))
        mixing, bias = _fit_probabilities(scores, labels, shares)
        cuts, thresholds = np.zeros(len(sizes) - 1), np.zeros(len(sizes))
        calibration = cls(ordered, follows_scores, mixing, bias, shares, cuts, thresholds)
        cuts[:] = _cuts(calibration.probabilities(scores) @ np.arange(len(sizes)), labels, sizes)
        thresholds[:] = calibration._shortest_thresholds(scores, labels)
        return calibration

    def probabilities(self, scores: Matrix) -> Matrix:
        return softmax(_centred(scores) @ self.mixing + self.bias)

    def grades(self, scores: Matrix) -> Labels:
        """Returns the grade to show. The likeliest is nearly always common, and hides rare ones.

        On an ordered scale each grade is given about as often as it occurs. On another, the grade
        is the one whose probability the image raises most above its share.
        """
        if self.follows_scores:
            return np.asarray(scores.argmax(axis=1))
        probabilities = self.probabilities(scores)
        if self.ordered:
            return np.searchsorted(self.cuts, probabilities @ np.arange(len(self.shares)))
        return np.asarray((probabilities / self.shares).argmax(axis=1))

    def plausible(self, scores: Matrix) -> NDArray[np.bool_]:
        """Returns a (cases, grades) mask, with the grade given, the likeliest and all likely."""
        return self._sets(self.probabilities(scores), self.grades(scores), self.thresholds)

    def state(self) -> State:
        flags = {"ordered": self.ordered, "follows_scores": self.follows_scores}
        return State(flags, {name: v for name, v in vars(self).items() if name not in flags})

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state.metadata["ordered"], state.metadata["follows_scores"], **state.arrays)

    def _sets(self, probabilities: Matrix, grades: Labels, thresholds: Matrix) -> NDArray[np.bool_]:
        inside = probabilities >= np.minimum(thresholds, _ALWAYS_PLAUSIBLE)
        rows = np.arange(len(inside))
        inside[rows, grades] = inside[rows, probabilities.argmax(axis=1)] = True
        if self.ordered:
            inside = (inside.cumsum(axis=1) > 0) & (inside[:, ::-1].cumsum(axis=1)[:, ::-1] > 0)
        return inside

    def _shortest_thresholds(self, scores: Matrix, labels: Labels) -> Matrix:
        """Returns conformal thresholds for pools of grades, lowered until all are covered."""
        probabilities, grades = self.probabilities(scores), self.grades(scores)
        rows = np.arange(len(labels))
        lifts = probabilities[rows, labels] / self.shares[labels]
        always = self._sets(probabilities, grades, np.full(len(self.shares), np.inf))[rows, labels]
        own = np.zeros(len(self.shares))
        for pool in _pools(np.bincount(labels, minlength=len(own)), self.ordered):
            members = np.isin(labels, pool)
            ranked = np.sort(np.where(always, np.inf, lifts)[members])
            own[pool] = ranked[_misses_allowed(len(ranked), COVERAGE_OF_EACH_GRADE)]
        own *= self.shares
        for common in np.geomspace(0.5, 1e-4, 200):
            thresholds = np.minimum(own, common)
            missed = (~self._sets(probabilities, grades, thresholds)[rows, labels]).sum()
            if missed <= _misses_allowed(len(labels), COVERAGE):
                break
        return np.asarray(thresholds)


def grade_shares(labels: Labels, grades: int) -> Matrix:
    """Returns each grade's share of the cases, which is never quite 0."""
    return np.asarray((np.bincount(labels, minlength=grades) + 1) / (len(labels) + grades))


def _misses_allowed(count: int, coverage: float) -> int:
    """Returns a standard error fewer than `coverage` allows, so that it holds on new cases."""
    return max(0, int(count * (1 - coverage) - (count * coverage * (1 - coverage)) ** 0.5))


def _pools(sizes: Labels, ordered: bool) -> list[list[int]]:
    # Rare grades share a threshold: with their milder neighbours, or else with each other.
    pools: list[list[int]] = [[]]
    for grade in range(len(sizes) - 1, -1, -1) if ordered else np.argsort(sizes).tolist():
        if sizes[pools[-1]].sum() >= _FEWEST_FOR_OWN_THRESHOLD:
            pools.append([])
        pools[-1].append(grade)
    if len(pools) > 1 and sizes[pools[-1]].sum() < _FEWEST_FOR_OWN_THRESHOLD:
        last = pools.pop()
        pools[-1] += last
    return pools


def _cuts(expected: Matrix, labels: Labels, sizes: Labels) -> Matrix:
    """Returns cuts that give each grade as often as it occurs, where there are the cases to tell.

    A cut with few cases beyond it is mostly chance. It leans to the half rank instead, on a line
    that matches the expected ranks' mean and spread to the true ones'.
    """
    ranked, below = np.pad(np.sort(expected), 1, "edge"), sizes.cumsum()[:-1]
    at_shares = (ranked[below] + ranked[below + 1]) / 2
    slope = expected.std() / labels.std() if labels.std() else 1.0
    on_line = expected.mean() + slope * (np.arange(len(below)) + 0.5 - labels.mean())
    beyond = np.minimum(below, len(labels) - below)
    trust = beyond / (beyond + _CASES_FOR_HALF_TRUST)
    return np.asarray(np.sort(trust * at_shares + (1 - trust) * on_line))


def _fit_probabilities(scores: Matrix, labels: Labels, shares: Matrix) -> tuple[Matrix, Matrix]:
    """Fits temperature scaling, which nears full matrix scaling as the cases grow in number."""
    from scipy.optimize import minimize

    count = len(shares)
    offset = _centred(scores).mean(axis=0)
    spread = max(float((_centred(scores) - offset).std()), 1e-9)
    inputs = (_centred(scores) - offset) / spread
    doubt = 1 / (len(labels) + 2)  # Platt's smoothing: a faultless record is still not certainty
    wanted = np.eye(count)[labels] * (1 - doubt) + doubt * shares
    # The scores' own offsets scale with the temperature, and the shares come on top of them.
    shifted = inputs + offset / spread

    bends = count if count <= _MOST_GRADES_TO_MIX else 0

    def loss(values: Matrix) -> tuple[float, Matrix]:
        sharpness, shift, bend = values[0], values[1 : count + 1], values[count + 1 :]
        bent = inputs[:, :bends] @ bend.reshape(bends, count)
        logits = sharpness * shifted + bent + np.log(shares) + shift
        logs = log_softmax(logits)
        slope = np.exp(logs) - wanted
        penalty = _BIAS_PENALTY * shift @ shift + _MIXING_PENALTY * bend @ bend
        gradient = [
            [(slope * shifted).sum()],
            slope.sum(axis=0) + _BIAS_PENALTY * shift,
            (inputs[:, :bends].T @ slope).ravel() + _MIXING_PENALTY * bend,
        ]
        return float(penalty / 2 - (wanted * logs).sum()), np.concatenate(gradient)

    bounds = [(1e-3, None)] + [(None, None)] * (count + bends * count)
    start = np.concatenate([[1.0], np.zeros(count + bends * count)])
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    bend = np.pad(best[count + 1 :].reshape(bends, count), ((0, count - bends), (0, 0)))
    bias = np.log(shares) + best[1 : count + 1] - offset @ bend / spread
    return (best[0] * np.eye(count) + bend) / spread, bias


def _centred(scores: Matrix) -> Matrix:
    return np.asarray(scores - scores.mean(axis=1, keepdims=True, dtype=np.float64))
