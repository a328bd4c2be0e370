"""Array types, and the row-wise products that batched code needs everywhere."""

from collections.abc import Iterator
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
EPS = float(np.finfo(float).eps)
TINY = 1e-300


def dot(a: Array, b: Array) -> Array:
    """Inner products along the last axis."""
    return np.einsum("...i,...i->...", a, b)


def norm(a: Array) -> Array:
    return np.sqrt(dot(a, a))


def unit(a: Array) -> Array:
    """Rows scaled to norm 1; a zero row stays zero."""
    return a / np.maximum(norm(a), TINY)[..., None]


def outer(a: Array, b: Array) -> Array:
    return a[..., :, None] * b[..., None, :]


def pieces(total: int, size: int) -> Iterator[slice]:
    """Consecutive slices of at most `size` that cover range(total)."""
    size = max(1, size)
    return (slice(start, min(start + size, total)) for start in range(0, total, size))
