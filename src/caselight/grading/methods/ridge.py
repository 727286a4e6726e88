"""Ridge regression on the grade's rank, or on each grade against the rest."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from caselight.grading.base import Matrix, TrainingPart, in_blocks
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

    def estimate(self, cases: Matrix) -> Matrix:
        return np.asarray(self._standardised(cases) @ self.coef_ + self.intercept_)

    def as_linear(self, key: str) -> Linear:
        """Returns `estimate` for the features of this key, with the standardising folded in."""
        weights = self.coef_.astype(np.float64) / self.spread_[:, None]
        return Linear({key: weights}, self.intercept_ - self.mean_ @ weights)


class _Equations:
    """The normal equations, factorised for any targets: one for each case, or for each feature."""

    def __init__(self, part: TrainingPart, space: Space, balanced: bool, penalty: float) -> None:
        from scipy.linalg import cho_factor, cho_solve, get_blas_funcs

        count, features = part.cases.shape
        self._space, self._by_case = space, count <= features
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
        factor = cho_factor(products, overwrite_a=True, check_finite=False)
        self._divide = partial(cho_solve, factor, check_finite=False)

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

    def _design_blocks(self) -> Iterator[Matrix]:
        for rows, roots in zip(self._space.blocks(), in_blocks(self._roots), strict=True):
            yield (rows - self._centre) * roots
