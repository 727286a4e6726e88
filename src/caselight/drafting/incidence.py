"""Sparse matrices of ones, such as which reports have which phrases, and their stored form."""

from collections.abc import Collection, Iterable

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import MultiLabelBinarizer

from caselight.domain.state import State


def incidence(rows: Iterable[Collection[int]], width: int) -> csr_array:
    """Returns a matrix with a one in each of the columns that are listed for a row."""
    ones = MultiLabelBinarizer(classes=range(width), sparse_output=True).fit_transform(rows)
    return csr_array(ones).sorted_indices()


def incidence_state(matrix: csr_array, **metadata: object) -> State:
    starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
    return State(metadata, {"starts": starts, "columns": columns})


def incidence_from(state: State, width: int) -> csr_array:
    starts, columns = state.arrays["starts"], state.arrays["columns"]
    return csr_array((np.ones(len(columns), int), columns, starts), (len(starts) - 1, width))
