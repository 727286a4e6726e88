"""Ridge regression on the grade's rank, or on each grade against the rest."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from caselight.grading.base import Matrix, TrainingPart, in_blocks
from caselight.grading.folds import Rows
from caselight.grading.linear import Linear
from caselight.grading.standardised import Space, StandardisedGrader, balancing_weights


class Ridge(StandardisedGrader):
    penalty = 2.0  # results barely move between a third of this and three times it

    def _learn_estimate(self, part: TrainingPart) -> None:
        self.regress(part, self._targets()[part.labels])

    def regress(self, part: TrainingPart, targets: Matrix) -> None:
        """Learns any (cases, estimates) targets. Unless `ordered`, all grades weigh the same."""
        equations = part.shared(_Equations, self.learn_space(part), not self.ordered, self.penalty)
        self.coef_, self.intercept_ = equations.solve(targets)

    def regress_without(self, part: TrainingPart, targets: Matrix, rows: Rows) -> None:
        """Learns from all but these rows, with the equations of all, which many folds can share.

        It takes an `ordered` grader and a part that `can_leave_out`. The last rows cost least.
        """
        equations = part.shared(_Equations, self.learn_space(part), False, self.penalty)
        self.regress(part, equations.as_others_predict(targets, rows))

    def estimate(self, cases: Matrix) -> Matrix:
        return np.asarray(self._standardised(cases) @ self.coef_ + self.intercept_)

    def as_linear(self, key: str) -> Linear:
        """Returns `estimate` for the features of this key, with the standardising folded in."""
        weights = self.coef_.astype(np.float64) / self.spread_[:, None]
        return Linear({key: weights}, self.intercept_ - self.mean_ @ weights)


def can_leave_out(count: int, features: int) -> bool:
    """Tells whether there is an equation for each case, and not one for each feature."""
    return count <= features


class _Equations:
    """The normal equations, factorised for any targets: one for each case, or for each feature."""

    def __init__(self, part: TrainingPart, space: Space, balanced: bool, penalty: float) -> None:
        from scipy.linalg import cho_solve, cholesky, get_blas_funcs

        count, features = part.cases.shape
        self._space, self._by_case = space, can_leave_out(count, features)
        self._worth = balancing_weights(part.labels) if balanced else np.ones(count)
        shares = in_blocks((self._worth / self._worth.sum()).astype(space.mean.dtype))
        self._centre = sum(map(np.matmul, shares, space.blocks()), np.zeros_like(space.mean))
        self._roots = np.sqrt(self._worth[:, None]).astype(space.mean.dtype)
        if self._by_case:
            self._design = np.concatenate([*self._design_blocks()])
        # BLAS's own routine adds in place, and fills only the half that the factoring reads.
        products = np.zeros((min(count, features),) * 2, space.mean.dtype, order="F")
        add_products = get_blas_funcs("syrk", [products])
        for block in [self._design] if self._by_case else self._design_blocks():
            add_products(1, block.T, 1, products, trans=self._by_case, overwrite_c=True)
        products[np.diag_indices_from(products)] += penalty
        self._penalty, self._factor = (
            penalty,
            cholesky(products, overwrite_a=True, check_finite=False),
        )
        self._divide = partial(cho_solve, (self._factor, False), check_finite=False)

    def solve(self, targets: Matrix) -> tuple[Matrix, Matrix]:
        """Returns the weights of the standardised features, and the intercept."""
        usual = np.average(targets, axis=0, weights=self._worth)
        wanted = ((targets - usual) * self._roots).astype(self._roots.dtype)
        if self._by_case:
            weights = self._design.T @ self._divide(wanted)
        else:
            pairs = zip(self._design_blocks(), in_blocks(wanted), strict=True)
            weights = self._divide(sum(block.T @ its for block, its in pairs))
        return weights, usual - self._centre @ weights

    def as_others_predict(self, targets: Matrix, rows: Rows) -> Matrix:
        """Returns the targets, with what a fit to the other rows predicts in place of these.

        Those pull a fit nowhere, so it is the same as the one without them.
        """
        from scipy.linalg import solve, solve_triangular

        first, found = rows.min(), targets.astype(self._factor.dtype)
        corner = self._factor[first:, first:]
        picked = np.arange(first, len(targets))[:, None] == rows
        half = solve_triangular(corner, picked.astype(found.dtype), "T", check_finite=False)
        # How much of a change in these targets stays in their residuals: I less the hat matrix.
        unexplained = self._penalty * (half.T @ half) - 1 / len(targets)
        residuals = self._penalty * self._divide(found - found.mean(axis=0))[rows]
        found[rows] -= solve(unexplained, residuals, assume_a="pos", check_finite=False)
        return found

    def _design_blocks(self) -> Iterator[Matrix]:
        for rows, roots in zip(self._space.blocks(), in_blocks(self._roots), strict=True):
            yield (rows - self._centre) * roots
