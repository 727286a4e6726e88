"""Ridge regression on the grade's rank, or on each grade against the rest."""

import numpy as np

from caselight.grading.base import Labels, Matrix, in_blocks
from caselight.grading.linear import Linear
from caselight.grading.standardised import StandardisedGrader, balancing_weights
from caselight.grading.subspace import MOST_CASES_AT_ONCE


class Ridge(StandardisedGrader):
    penalty = 2.0  # results barely move between a third of this and three times it

    def _learn_estimate(self, cases: Matrix, labels: Labels) -> None:
        self.regress(cases, self._targets()[labels], labels)

    def regress(self, cases: Matrix, targets: Matrix, labels: Labels) -> None:
        """Learns any (cases, estimates) targets. Unless `ordered`, all labels weigh the same."""
        worth = np.ones(len(labels)) if self.ordered else balancing_weights(labels)
        usual = np.average(targets, axis=0, weights=worth)
        pieces = list(zip(in_blocks(cases), in_blocks(worth[:, None]), strict=True))
        centre = sum((self._standardised(rows) * share).sum(0) for rows, share in pieces)
        centre = np.asarray(centre / worth.sum(), self.mean_.dtype)
        roots = np.sqrt(worth[:, None]).astype(centre.dtype)
        wanted = ((targets - usual) * roots).astype(centre.dtype)

        if len(cases) <= min(cases.shape[1], MOST_CASES_AT_ONCE):
            design = (self._standardised(cases) - centre) * roots
            self.coef_ = design.T @ _penalised_solve(design @ design.T, wanted, self.penalty)
        else:
            products = np.zeros((cases.shape[1],) * 2, centre.dtype)
            moments = np.zeros((cases.shape[1], wanted.shape[1]), centre.dtype)
            for rows, root, part in zip(*map(in_blocks, (cases, roots, wanted)), strict=True):
                design = (self._standardised(rows) - centre) * root
                products += design.T @ design
                moments += design.T @ part
            self.coef_ = _penalised_solve(products, moments, self.penalty)
        self.intercept_ = usual - centre @ self.coef_

    def estimate(self, cases: Matrix) -> Matrix:
        return np.asarray(self._standardised(cases) @ self.coef_ + self.intercept_)

    def as_linear(self, key: str) -> Linear:
        """Returns `estimate` for the features of this key, with the standardising folded in."""
        weights = self.coef_.astype(np.float64) / self.spread_[:, None]
        return Linear({key: weights}, self.intercept_ - self.mean_ @ weights)


def _penalised_solve(products: Matrix, wanted: Matrix, penalty: float) -> Matrix:
    from scipy import linalg

    products[np.diag_indices_from(products)] += penalty
    factor = linalg.cho_factor(products.T, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, wanted, check_finite=False))
