"""The point of least norm in a polyhedron, given one point of it."""

import numpy as np

from fastrates.arrays import Array, norm


def null_space(rows: Array) -> Array:
    """An orthonormal basis, as columns, of the directions orthogonal to every row."""
    count, d = rows.shape
    if not count:
        return np.eye(d)
    _, singular, right = np.linalg.svd(rows, full_matrices=count < d)
    return right[np.count_nonzero(singular > 1e-11 * singular[0]) :].T


def shortest(w: Array, free: Array, normals: Array, floors: Array) -> Array:
    """The shortest v in w + span(free) with normals·v ≥ floors. `w` itself is taken to be feasible."""
    anchor = w - free @ (w @ free)
    slopes, needed = normals @ free, np.minimum(floors, normals @ w) - normals @ anchor
    movable = norm(slopes) > 1e-11
    slopes, needed = slopes[movable], needed[movable]
    if not (needed > 0).any():
        return anchor
    from scipy.optimize import nnls  # slow to import, and most workers never get here

    # Lawson and Hanson's reduction finds the binding constraints; solving those is then exact.
    scale = norm(w) + 1e-300
    system = np.vstack([slopes.T, (needed - 1e-13) / scale])
    binding = nnls(system, np.eye(len(system))[-1], maxiter=50 * len(needed) + 100)[0] > 0
    move = np.linalg.lstsq(slopes[binding], needed[binding], rcond=1e-11)[0]
    candidate = anchor + free @ move
    feasible = (slopes @ move >= needed - 1e-9).all() and norm(candidate) <= scale
    return candidate if feasible else w
