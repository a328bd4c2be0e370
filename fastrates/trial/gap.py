"""The worst gap G_a = sup over W of ε(w) − a·ε̂(w), with the w that attains it.

The search minimises a·R̂ − R. It always climbs from the maximiser that large samples have, near
2ŵ − w̄. Unless a sample is plainly close to its population, it also explores from far starts.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastrates.arrays import TINY, Array, norm, unit
from fastrates.optimise.ball import Objective, exit_point, project
from fastrates.optimise.multistart import directions, explore, leaders
from fastrates.optimise.newton import Descent, descend, follow
from fastrates.problem.constants import ONE_ROW
from fastrates.problem.hinge import line_profile
from fastrates.problem.losses import Hinge, smoothed, smoothings
from fastrates.problem.problem import Problem
from fastrates.problem.risk import FiniteRisk
from fastrates.problem.samples import Samples

RELATIVE_TOLERANCE = 1e-6


class Gaps(NamedTuple):
    value: Array
    w: Array


def gap_at(problem: Problem, samples: Samples, rows: Array, erm: Array, w: Array, multiplier: float) -> Array:
    """ε(w) − a·ε̂(w), exactly, for w of shape (rows, points, d)."""
    return problem.excess(w) - multiplier * samples.rise(problem.loss, problem.ridge, erm, w, rows)


def signed_weights(problem: Problem, samples: Samples, multiplier: float) -> Samples | None:
    """For a sample of counts, a·R̂ − R is itself a sum over the population's points."""
    if not (samples.shared and isinstance(problem.risk, FiniteRisk)):
        return None
    assert samples.weights is not None and problem.risk.atoms.weights is not None
    return replace(samples, weights=multiplier * samples.weights - problem.risk.atoms.weights)


def gap_objective(
    problem: Problem, samples: Samples, multiplier: float, exact: bool = False
) -> Callable[[float], Objective]:
    """a·R̂ − R, for each smoothing of the loss."""
    signed = signed_weights(problem, samples, multiplier)

    def at(width: float) -> Objective:
        loss = smoothed(problem.loss, width)
        if signed is not None:
            return signed.risk(loss, (multiplier - 1) * problem.ridge)
        sample, population = (
            samples.risk(loss, problem.ridge),
            problem.exact if exact else problem.guide(width),
        )
        return lambda w, rows, order: [
            multiplier * ours - theirs
            for ours, theirs in zip(sample(w, rows, order), population(w, rows, order), strict=True)
        ]

    return at


def worst_gap_batch(problem: Problem, samples: Samples, erm: Array, excess: Array, multiplier: float) -> Gaps:
    """`erm` is ŵ for each sample, and `excess` is ε(ŵ), which the gap can only exceed."""
    if problem.d == 1 and isinstance(problem.loss, Hinge):
        found = np.array([_search_line(problem, samples, row, erm[row], multiplier) for row in samples.rows])
    else:
        found = _search(problem, samples, erm, excess, multiplier)
    value = gap_at(problem, samples, samples.rows, erm, found[:, None], multiplier)[:, 0]
    beaten = value <= excess
    return Gaps(np.where(beaten, excess, value), np.where(beaten[:, None], erm, found))


def _search(problem: Problem, samples: Samples, erm: Array, excess: Array, multiplier: float) -> Array:
    rows, radius = samples.rows, problem.radius
    objective_at = gap_objective(problem, samples, multiplier)
    widths = smoothings(problem.loss, min(1e-6, 1e-2 / samples.n) if samples.n < 1e7 else 1e-9)
    magnitude = multiplier * abs(problem.optimal_risk)
    tolerance = RELATIVE_TOLERANCE * (excess + 1e-3 * min(problem.max_excess, 1.0) / samples.n)

    def climb(starts: Array, rows: Array, widths: list[float]) -> Descent:
        return follow(
            objective_at, widths, starts, rows, radius, tolerance=tolerance[rows], magnitude=magnitude
        )

    # If R and R̂ are parallel quadratics, this is the maximiser.
    near = project(erm + (erm - problem.optimum) / max(multiplier - 1, 1e-9), radius)
    w, lowest, _ = climb(near, rows, widths)

    def try_also(starts: Array, owner: Array, widths: list[float]) -> None:
        if owner.size:
            found, values, _ = climb(starts, owner, widths)
            order = np.argsort(-values, kind="stable")  # the best of each row is assigned last
            order = order[values[order] < lowest[owner[order]]]
            w[owner[order]], lowest[owner[order]] = found[order], values[order]

    restless, probe_values = _restless(problem, samples, erm, multiplier)
    if restless.size:
        climbed = Gaps(lowest[restless], w[restless])
        try_also(
            *_far_candidates(problem, samples, restless, probe_values, erm[restless], climbed, multiplier),
            widths,
        )
    cornered = restless if samples.shared else rows
    if isinstance(problem.loss, Hinge) and cornered.size:
        fine = widths[1 if samples.n < 1000 else 2 :]
        try_also(*_nearby_corners(problem, objective_at(fine[0]), cornered, erm[cornered], w[cornered]), fine)

    if problem.risk.guide_error:
        # Where the guide is too coarse for a gap this small, finish on the quadrature itself.
        coarse = np.flatnonzero(problem.risk.guide_error > 2e-5 * excess)
        if coarse.size:
            exact = gap_objective(problem, samples, multiplier, exact=True)(widths[-1])
            w[coarse] = descend(
                exact,
                w[coarse],
                coarse,
                radius,
                tolerance=tolerance[coarse],
                magnitude=magnitude,
                max_steps=30,
            ).w
    return w


def _is_rugged(problem: Problem, n: int, multiplier: float) -> bool:
    """Whether to expect many local maxima. A huge sup ε means that a few extreme points rule the risk."""
    heavy_tailed = problem.max_excess > 1000 * abs(problem.loss.value(np.zeros(1))[0])
    return n < 8 * problem.d or multiplier < 1.5 or not problem.loss.convex or heavy_tailed


def _restless(problem: Problem, samples: Samples, erm: Array, multiplier: float) -> tuple[Array, Array]:
    """The samples whose worst gap may lie far from ŵ, and a·R̂ − R at the probes for those."""
    rows, probes = samples.rows, problem.probes.points
    signed = signed_weights(problem, samples, multiplier)
    if signed is not None and signed.weights is not None and problem.loss.convex:
        # With no negative weight a·R̂ − R is convex, so its local minimum is the only one.
        rows = rows[(signed.weights < 0).any(axis=1)]
    if not rows.size:
        return rows, np.zeros((0, len(probes)))
    population = problem.guide()(probes[None], ONE_ROW, 0)[0]

    def empirical(part: Samples, rows: Array, points: Array) -> Array:
        return part.risk(problem.loss, problem.ridge)(
            np.broadcast_to(points, (len(rows), *points.shape)), rows, 0
        )[0]

    can_be_calm = not _is_rugged(problem, samples.n, multiplier) and not samples.shared
    if can_be_calm and samples.n >= 64 * max(problem.d, 2) / min(multiplier - 1, 1) ** 2:
        # A far point needs ε̂/ε < 1/a. Call a sample calm if no far probe comes halfway to that,
        # judging first on a part of the sample, which only makes the ratio noisier.
        rises = population[0] - problem.optimal_risk
        watched = np.argsort(np.where(norm(probes - problem.optimum) > problem.radius / 4, rises, np.inf))
        watched = np.concatenate([watched[:8], watched[8:48:5]])
        points = np.vstack([problem.optimum, probes[watched]])
        size = 64 * max(problem.d, 4)
        while rows.size:
            values = empirical(samples.head(size), rows, points)
            ratios = (values[:, 1:] - values[:, :1]) / np.maximum(rises[watched], TINY)
            rows = rows[ratios.min(axis=1) < (1 + 1 / multiplier) / 2]
            if size >= samples.n:
                break
            size *= 8
        if not rows.size:
            return rows, np.zeros((0, len(probes)))
    return rows, multiplier * empirical(samples, rows, probes) - population


def _far_candidates(
    problem: Problem,
    samples: Samples,
    rows: Array,
    probe_values: Array,
    erm: Array,
    near: Gaps,
    multiplier: float,
) -> tuple[Array, Array]:
    """Far points worth a Newton climb, and the sample of each. `near` is the minimum already found."""
    width = smoothings(problem.loss, 1e-6)[0]
    radius, objective = problem.radius, gap_objective(problem, samples, multiplier)(width)
    rugged = _is_rugged(problem, samples.n, multiplier) or width > 0
    count, steps, finalists = (14, 10, 4) if rugged else (4, 5, 2)
    outwards = exit_point(erm, erm - problem.optimum, radius)
    starts = [outwards[:, None], problem.probes.best(probe_values, count)]
    if rugged:
        starts.append(_thin_directions(problem, samples, rows, erm, multiplier))
    points, values = explore(
        objective, np.concatenate(starts, axis=1), rows, radius, problem.metric, steps, radius / 2
    )
    if not width:
        # A start that has slid into the basin already climbed has nothing to add.
        values[(norm(points - near.w[:, None]) < radius / 8) & (values >= near.value[:, None])] = np.inf
    points, values = leaders(points, values, finalists, apart=radius / 8)
    if not rugged:
        # So few steps from a maximum, a point cannot make up a large share of ε.
        excess = problem.guide()(points, rows, 0)[0] - problem.optimal_risk
        values[values - near.value[:, None] > 0.1 * excess] = np.inf
    row, slot = np.nonzero(np.isfinite(values))
    return points[row, slot], rows[row]


def _nearby_corners(
    problem: Problem, objective: Objective, rows: Array, erm: Array, best: Array
) -> tuple[Array, Array]:
    """Each corner of a sample's hinge risk can be a local maximum, and heavy smoothing blurs them into one."""
    away = erm - problem.optimum
    spread = np.minimum(norm(best - erm) + norm(away), problem.radius / 2)[:, None, None]
    around = best[:, None] + spread * directions(problem.d, 16) * np.tile([0.2, 0.7], 8)[:, None]
    along = erm[:, None] + away[:, None] * np.array([0.3, 0.6, 1, 1.5, 2.2, 3])[:, None]
    starts = project(np.concatenate([around, along], axis=1), problem.radius)
    points, values = explore(objective, starts, rows, problem.radius, problem.metric, 6, spread[:, 0] / 10)
    points, values = leaders(points, values, 3, apart=spread[:, 0] / 10)
    row, slot = np.nonzero(np.isfinite(values))
    return points[row, slot], rows[row]


def _thin_directions(problem: Problem, samples: Samples, rows: Array, erm: Array, multiplier: float) -> Array:
    """Boundary points along the directions that a sample sees least of, compared with the population."""
    gram = samples.average(lambda t: [np.ones_like(t)], erm[:, None], rows, lowest=2)[0][:, 0]
    axes = np.linalg.eigh(multiplier * gram - problem.second_moment)[1].swapaxes(1, 2)[:, :2]
    return exit_point(erm[:, None], unit(np.concatenate([axes, -axes], axis=1)), problem.radius)


def _search_line(problem: Problem, samples: Samples, row: int, erm: Array, multiplier: float) -> Array:
    """The hinge in one dimension: R̂ is known at all of its corners at once, so try every one."""
    z, weights = samples.points(row)
    corners, slopes = line_profile(z[:, 0], weights, problem.radius)
    heights = np.concatenate([[0], np.cumsum(slopes * np.diff(corners))])
    grid, excess = problem.line_excess
    w = np.concatenate([corners, grid])
    unridged = excess - problem.ridge / 2 * grid**2  # so that a finite risk interpolates exactly
    estimate = np.concatenate([np.interp(corners, grid, unridged), unridged])
    estimate -= multiplier * np.concatenate([heights, np.interp(grid, corners, heights)])
    estimate -= (multiplier - 1) * problem.ridge / 2 * w**2
    best = w[np.argpartition(-estimate, 4)[:4], None]
    return best[gap_at(problem, samples, np.array([row]), erm[None], best[None], multiplier)[0].argmax()]
