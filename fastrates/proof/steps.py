"""The steps of the proof as measured inequalities, and the share of the looseness that each one costs."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastrates.arrays import TINY, Array
from fastrates.problem.problem import Problem
from fastrates.proof.measure import Curves

STEPS = ("envelope", "shell", "peeling", "deviation", "upsilon", "choice_of_r", "conclusion")
STATED_CONSTANT = 1024
CHOSEN_R = 8 * STATED_CONSTANT  # the bound is r/8
ROUNDING = 1e-9
STANDARD_ERRORS = 3  # an estimated left side fails only by more than this


def unit_of_r(problem: Problem, n: int, delta: float) -> float:
    """u·ln(4e/δ), with u = L²/(λn). The proof's r is 8192 of these, and the theorem's bound 1024."""
    return problem.lipschitz**2 / (problem.growth * n) * math.log(4 * math.e / delta)


def _shells(curve: Array, first: int) -> Array:
    """4^(−k) times the supremum over ε ≤ r·4^k, for each shell k, where r is level number `first`."""
    return curve[..., first:] / 4.0 ** np.arange(curve.shape[-1] - first)


def _mean_over_signs(values: Array) -> tuple[float, float]:
    pairs = values.reshape(-1, 2).mean(axis=1)  # opposite signs are one independent draw
    return float(pairs.mean()), float(pairs.std(ddof=1) / np.sqrt(len(pairs)))


def _spread(n: int, delta: float) -> float:
    """The factor of sup |g| in Υ."""
    return 4 * math.sqrt(2 * math.log(4 / delta) / n)


def inequalities(problem: Problem, n: int, delta: float, curves: Curves) -> Iterator[dict[str, Any]]:
    """The rows of audit.csv for one problem, n and δ."""
    r, unit = float(curves.levels[curves.zero]), unit_of_r(problem, n, delta)
    envelope_bound = problem.lipschitz * math.sqrt(2 * r / problem.growth)
    upsilon_bound = math.sqrt(128 * r * unit)
    # A w's weight 4^(−k_w) only grows in a lower shell, so a supremum over 𝒢 is the largest over the F_k.
    envelope = float(_shells(curves.envelope, curves.zero).max())
    for sample, draws in enumerate(_shells(curves.rademacher, curves.zero)):
        whole, whole_se = _mean_over_signs(draws.max(axis=1))
        total, total_se = _mean_over_signs(draws.sum(axis=1))
        upsilon = 2 * whole + envelope * _spread(n, delta)
        deviation = float(_shells(curves.deviation[sample], curves.zero).max())
        sides: list[tuple[str, float, float, float, float, float]] = [
            ("envelope", math.nan, envelope, 0.0, envelope_bound, 0.0)
        ]
        for index, shell in enumerate(draws.T):
            bound = envelope_bound / math.sqrt(n) / 2**index
            sides.append(("shell", index, *_mean_over_signs(shell), bound, 0.0))
        sides += [
            ("peeling", math.nan, whole, whole_se, total, total_se),
            ("deviation", math.nan, deviation, 0.0, upsilon, 2 * whole_se),
            ("upsilon", math.nan, upsilon, 2 * whole_se, upsilon_bound, 0.0),
            ("choice_of_r", math.nan, upsilon_bound, 0.0, r / 8, 0.0),
            ("conclusion", math.nan, float(curves.gap[sample]), 0.0, r / 8, 0.0),
        ]
        for step, k, left, left_se, right, right_se in sides:
            noise = 0 if step == "peeling" else STANDARD_ERRORS * left_se  # both sides share their signs
            yield {
                "sample": sample,
                "step": step,
                "k": k,
                "left": left,
                "right": right,
                "slack": right / left if left else math.inf,
                "holds": left <= right * (1 + ROUNDING) + noise,
                "left_se": left_se,
                "right_se": right_se,
                "r": r,
            }


def least_root(levels: Array, curve: Array) -> float:
    """The least r from which curve(r) ≤ r, interpolating in logarithms; 0 if that is below every level."""
    above = np.flatnonzero(curve > levels)
    if not above.size:
        return 0.0
    last = above[-1]
    if last == len(levels) - 1:
        return float(curve[-1])  # past the last level the class is all of W, and the curve is constant
    over, under = np.log(np.maximum(curve[last : last + 2], TINY) / levels[last : last + 2])
    return float(levels[last] * 4 ** (over / (over - under)))


def waterfall(problem: Problem, n: int, delta: float, curves: Curves) -> dict[str, float]:
    """The theorem's constant, as one bound after another is replaced by its measured value.

    Each stage solves again for the least r with Υ(r) ≤ r/8, and reports r/8 in units of u·ln(4e/δ).
    """
    unit, spread = unit_of_r(problem, n, delta), _spread(n, delta)
    extra = max(1, math.ceil(math.log(4 * CHOSEN_R * unit / curves.levels[-1], 4)))
    levels = np.concatenate([curves.levels, curves.levels[-1] * 4.0 ** np.arange(1, extra + 1)])
    whole_of_w = int(np.searchsorted(curves.levels, problem.max_excess * (1 - 1e-12)))

    def by_r(curve: Array, combine: Any) -> Array:
        """For each level taken as r, `combine` over the shells that W reaches."""
        curve = curve[..., : whole_of_w + 1]
        firsts = np.minimum(np.arange(len(levels)), curve.shape[-1] - 1)
        return np.stack([combine(_shells(curve, first), axis=-1) for first in firsts], axis=-1)

    def upper_quantile(values: Array) -> Array:
        return np.quantile(values, 1 - delta, axis=0, method="inverted_cdf")

    envelope_bound = problem.lipschitz * np.sqrt(2 * levels / problem.growth)
    peeled_bound, envelope = 2 * envelope_bound / math.sqrt(n), by_r(curves.envelope, np.max)
    upsilons = {
        "upsilon": 2 * peeled_bound + envelope_bound * spread,
        "envelope": 2 * peeled_bound + envelope * spread,
        "shell": 2 * by_r(curves.rademacher, np.sum).mean(axis=(0, 1)) + envelope * spread,
        "peeling": 2 * by_r(curves.rademacher, np.max).mean(axis=(0, 1)) + envelope * spread,
        "deviation": upper_quantile(by_r(curves.deviation, np.max)),
    }
    return {
        "stated": float(STATED_CONSTANT),
        **{stage: least_root(levels, 8 * upsilon) / 8 / unit for stage, upsilon in upsilons.items()},
        "conclusion": float(upper_quantile(curves.gap)) / unit,
    }
