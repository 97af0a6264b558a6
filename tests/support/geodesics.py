"""Integrating the geodesic and transport equations in mpmath, from a metric alone."""

import numpy as np
from mpmath import mp


def array(values):
    return np.vectorize(mp.mpf, otypes=[object])(values)


def partials(function, point):
    step = mp.mpf(10) ** -14
    steps = step * np.eye(len(point), dtype=int)
    return np.array([(function(point + each) - function(point - each)) / (2 * step) for each in steps])


def inverse(matrix):
    return np.array((mp.matrix(matrix.tolist()) ** -1).tolist())


def integrate(rate, state):
    """The state at time 1, by the midpoint rule and Richardson extrapolation."""
    counts, table, first = range(2, 18, 2), [], rate(state)
    for index, count in enumerate(counts):
        before, now = state, state + first / count
        for _ in range(count - 1):
            before, now = now, before + 2 * rate(now) / count
        row = [now]
        for back, earlier in enumerate(table, 1):
            row.append(row[-1] + (row[-1] - earlier) / ((mp.mpf(count) / counts[index - back]) ** 2 - 1))
        table = row
    return table[-1]


def shoot(metric, x, v, u):
    """The end of the geodesic from x with velocity v, and u transported there."""

    def rate(state):
        point, velocity, carried = state
        slopes, raising = partials(metric, point), inverse(metric(point))

        def christoffel(a, b):
            return raising @ (np.tensordot(a, slopes, 1) @ b + np.tensordot(b, slopes, 1) @ a - slopes @ b @ a) / 2

        return np.array([velocity, -christoffel(velocity, velocity), -christoffel(velocity, carried)])

    end, _, carried = integrate(rate, np.array([x, v, u]))
    return end, carried
