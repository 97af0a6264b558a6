import numpy as np

from verify.checks.injectivity.relu_cells import _minimal_support


def test_a_clause_keeps_no_more_rows_than_it_needs():
    """Four directions in the plane of a layer without a bias: three of them already surround the origin."""
    directions = np.array([[1.0, -1.0, 0.5, -0.5], [0.25, 0.5, -1.0, -0.5]])
    columns = np.vstack([np.zeros(4), directions, np.ones(4)])
    multipliers = np.linalg.lstsq(columns, [0, 0, 0, 1])[0]
    assert multipliers.min() > 0
    kept = columns[1:, _minimal_support(columns, multipliers)]
    assert np.linalg.solve(kept, [0, 0, 1]).min() > 0
