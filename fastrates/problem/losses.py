"""Losses of the margin t = y·⟨w, x⟩."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from fastrates.arrays import Array
from fastrates.optimise.ball import Jet
from fastrates.problem.identity import class_name

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)


class Loss(ABC):
    """A loss with a continuous derivative. Subclass it with three element-wise NumPy methods.

    Set `convex`, and list in `kinks` every margin at which the formula changes.
    Parameters are ordinary attributes; they become part of the problem's identity.
    """

    convex: bool = False
    kinks: tuple[float, ...] = ()
    exponential_tail: ClassVar[bool] = False  # ℓ(t) = e^(−t) to rounding, for large t

    @abstractmethod
    def value(self, t: Array) -> Array:
        """ℓ(t)."""

    @abstractmethod
    def derivative(self, t: Array) -> Array:
        """ℓ′(t)."""

    @abstractmethod
    def curvature(self, t: Array) -> Array:
        """ℓ″(t); at a kink, either side's."""

    @property
    def name(self) -> str:
        return class_name(self)

    def jet(self, t: Array, order: int) -> Jet:
        """[ℓ, ℓ′, ℓ″] up to `order`. Override it where they share work."""
        return [part(t) for part in (self.value, self.derivative, self.curvature)[: order + 1]]

    def remainder(self, t: Array, h: Array) -> Array:
        """ℓ(t + h) − ℓ(t) − ℓ′(t)·h, without cancellation when h is small."""
        t, h = np.broadcast_arrays(t, h)
        result = self.value(t + h) - self.value(t) - self.derivative(t) * h
        small = np.abs(h) < 1e-3
        if small.any():
            result[small] = self._integrated_remainder(t[small], h[small])
        return result

    def _integrated_remainder(self, t: Array, h: Array) -> Array:
        # h² ∫₀¹ (1 − s)·ℓ″(t + sh) ds, split where the path crosses a kink.
        crossings = [np.clip((kink - t) / np.where(h == 0, 1, h), 0, 1) for kink in self.kinks]
        edges = np.sort([np.zeros_like(t), *crossings, np.ones_like(t)], axis=0)[..., None]
        half = np.diff(edges, axis=0) / 2
        s = edges[:-1] + half * (1 + _NODES)
        return h**2 * (half * (1 - s) * self.curvature(t[:, None] + s * h[:, None]) @ _WEIGHTS).sum(axis=0)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in vars(self).items())})"


def _falling(t: Array, height: float = 1.0) -> Array:
    """height/(1 + e^t), in place, as this is the innermost loop of a fit."""
    result = np.minimum(t, 700.0, out=np.empty(np.shape(t)))
    np.exp(result, out=result)
    result += 1
    return np.divide(height, result, out=result)


class Logistic(Loss):
    """ln(1 + e^(−t))."""

    convex = True
    exponential_tail = True

    def value(self, t: Array) -> Array:
        return self.jet(t, 0)[0]

    def derivative(self, t: Array) -> Array:
        return _falling(t, -1.0)

    def curvature(self, t: Array) -> Array:
        return _falling(t) * _falling(-t)

    def jet(self, t: Array, order: int) -> Jet:
        capped = np.minimum(-t, 40.0)  # beyond it the loss is −t to rounding
        odds = np.exp(capped)
        total = 1 + odds
        # log plus this correction is as exact as log1p, and twice as fast.
        parts = [np.log(total) + (odds - (total - 1)) / total - (t + capped)]
        if order >= 1:
            parts.append(-odds / total)
        if order >= 2:
            parts.append(-parts[1] / total)
        return parts


class SquaredHinge(Loss):
    """max(0, 1 − t)²."""

    convex = True
    kinks = (1.0,)

    def value(self, t: Array) -> Array:
        return np.maximum(1 - t, 0.0) ** 2

    def derivative(self, t: Array) -> Array:
        return 2 * np.minimum(t - 1, 0.0)

    def curvature(self, t: Array) -> Array:
        return 2.0 * (t < 1)

    def remainder(self, t: Array, h: Array) -> Array:
        beyond = np.maximum(t - 1 + h, 0.0) ** 2
        return np.where(t < 1, h**2 - beyond, np.minimum(t - 1 + h, 0.0) ** 2)


class Squared(Loss):
    """(1 − t)²."""

    convex = True

    def value(self, t: Array) -> Array:
        return (1 - t) ** 2

    def derivative(self, t: Array) -> Array:
        return 2 * (t - 1)

    def curvature(self, t: Array) -> Array:
        return np.full(np.shape(t), 2.0)


class Exponential(Loss):
    """e^(−t)."""

    convex = True
    exponential_tail = True

    def value(self, t: Array) -> Array:
        return np.exp(-t)

    def derivative(self, t: Array) -> Array:
        return -np.exp(-t)

    def curvature(self, t: Array) -> Array:
        return np.exp(-t)


class Sigmoid(Loss):
    """1/(1 + e^t), which is not convex."""

    def value(self, t: Array) -> Array:
        return _falling(t)

    def derivative(self, t: Array) -> Array:
        return self.jet(t, 1)[1]

    def curvature(self, t: Array) -> Array:
        return self.jet(t, 2)[2]

    def jet(self, t: Array, order: int) -> Jet:
        odds = np.exp(np.minimum(t, 700.0))
        value = 1 / (1 + odds)
        slope = -odds * value * value
        return [value, slope, slope * (2 * value - 1)][: order + 1]


class Hinge(Loss):
    """max(0, 1 − t): the one loss whose derivative jumps, so it has solvers of its own."""

    convex = True
    kinks = (1.0,)

    def value(self, t: Array) -> Array:
        return np.maximum(1 - t, 0.0)

    def derivative(self, t: Array) -> Array:
        return -1.0 * (t < 1)

    def curvature(self, t: Array) -> Array:
        return np.zeros(np.shape(t))

    def remainder(self, t: Array, h: Array) -> Array:
        return np.maximum(np.where(t < 1, t - 1 + h, 1 - t - h), 0.0)


class RoundedHinge(Loss):
    """The hinge with its corner rounded over about `width`; it lies at most `width` above the hinge."""

    convex = True

    def __init__(self, width: float) -> None:
        self.width = width

    def value(self, t: Array) -> Array:
        return self.jet(t, 0)[0]

    def derivative(self, t: Array) -> Array:
        return self.jet(t, 1)[1]

    def curvature(self, t: Array) -> Array:
        return self.jet(t, 2)[2]

    def jet(self, t: Array, order: int) -> Jet:
        shortfall = 1 - t
        root = np.sqrt(shortfall**2 + 4 * self.width**2)
        value = (shortfall + root) / 2
        return [value, -value / root, 2 * self.width**2 / (root * root * root)][: order + 1]


def smoothed(loss: Loss, width: float) -> Loss:
    """What Newton's method sees of a loss: the loss itself, unless it has a corner."""
    return RoundedHinge(width) if width and isinstance(loss, Hinge) else loss


def smoothings(loss: Loss, finest: float) -> list[float]:
    """The widths, falling to `finest`, through which a solver approaches this loss."""
    if not isinstance(loss, Hinge):
        return [0.0]
    return list(np.geomspace(0.05, finest, 1 + int(np.ceil(np.log10(0.05 / finest)))))


LOSSES: dict[str, type[Loss]] = {
    "logistic": Logistic,
    "squared_hinge": SquaredHinge,
    "squared": Squared,
    "exponential": Exponential,
    "hinge": Hinge,
    "sigmoid": Sigmoid,
}
