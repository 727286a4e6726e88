"""Calibrated log odds of many findings, from several sources' held-out estimates of each.

A rare finding has too few held-out cases to fit weights of its own. So all findings are fitted
together, and each may depart from their common weights as far as its own cases bear out.
"""

import numpy as np

from caselight.domain.odds import expit, logit
from caselight.grading.base import Matrix

_PULL_TO_COMMON, _PULL_TO_ZERO = 8.0, 0.2
_PULL_OF_BIAS = 0.5


def stack(estimates: Matrix, labels: Matrix, shares: Matrix) -> tuple[Matrix, Matrix]:
    """Returns the (sources, findings) weights of the estimates, and each finding's intercept.

    `estimates` is (sources, cases, findings). `labels` is 1, 0 or NaN for unknown, and `shares`
    is how common each finding is in the whole library.
    """
    from scipy.optimize import minimize

    known, present = ~np.isnan(labels), np.nan_to_num(labels)
    centres = estimates.mean(axis=1)
    spreads = np.maximum(estimates.std(axis=1), 1e-9)
    inputs = (estimates - centres[:, None]) / spreads[:, None]
    doubt = 1 / (known.sum(axis=0) + 2)  # Platt's smoothing
    wanted, usual = present * (1 - doubt) + doubt * shares, logit(shares)
    pulls = np.array([_PULL_TO_COMMON] * len(inputs) + [_PULL_OF_BIAS])[:, None]

    def loss(flat: Matrix) -> tuple[float, Matrix]:
        values = flat.reshape(len(pulls), -1)
        odds = np.einsum("sf,scf->cf", values[:-1], inputs) + values[-1] + usual
        misfit = (known * (np.logaddexp(0, odds) - wanted * odds)).sum()
        slope = known * (expit(odds) - wanted)
        apart = values - values.mean(axis=1, keepdims=True)
        gradient = np.vstack([np.einsum("scf,cf->sf", inputs, slope), slope.sum(axis=0)])
        penalty = (pulls * apart**2 + _PULL_TO_ZERO * values**2).sum() / 2
        return misfit + penalty, (gradient + pulls * apart + _PULL_TO_ZERO * values).ravel()

    # Held-out estimates of noise run against the truth, and a negative weight would learn that.
    bounds = [(0, None)] * spreads.size + [(None, None)] * len(shares)
    best = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds)
    values = best.x.reshape(len(pulls), -1)
    weights = values[:-1] / spreads
    return weights, values[-1] + usual - (weights * centres).sum(axis=0)
