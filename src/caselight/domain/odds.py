"""Between scores and probabilities. SciPy has these too, but is slow to import and to call."""

import numpy as np
from numpy.typing import NDArray

_Values = NDArray[np.floating]


def softmax(scores: _Values) -> _Values:
    """Returns each row's probabilities."""
    raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True))


def log_softmax(scores: _Values) -> _Values:
    lowered = scores - scores.max(axis=-1, keepdims=True)
    return np.asarray(lowered - np.log(np.exp(lowered).sum(axis=-1, keepdims=True)))


def expit(log_odds: _Values) -> _Values:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


def logit(chances: _Values) -> _Values:
    return np.asarray(np.log(chances / (1 - chances)))
