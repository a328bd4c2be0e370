"""Test the theorem on a continuous population of your own, in parallel."""

import numpy as np

import fastrates as fr


class Arc(fr.Population):
    """x is uniform on an arc of the unit circle, and labels turn positive along it."""

    def __init__(self, half_angle: float) -> None:
        self.half_angle = half_angle

    def _examples(self, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        angle = self.half_angle * position
        return np.column_stack([np.cos(angle), np.sin(angle)]), 0.5 + 0.4 * position

    def support(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A quadrature rule, from which the risk is computed."""
        nodes, weights = np.polynomial.legendre.leggauss(64)
        points, p_positive = self._examples(nodes)
        return points, weights / 2, p_positive

    def sample(self, rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Leave this out, and the population is the finite one that `support` gives."""
        x, p_positive = self._examples(rng.uniform(-1, 1, n))
        return x, np.where(rng.random(n) < p_positive, 1, -1)


if __name__ == "__main__":
    problem = fr.Problem(Arc(half_angle=2.0), fr.Logistic(), radius=3.0)
    print(fr.run({"n": [64, 512, 4096], "trials": 100}, problems=[problem], jobs=2))
