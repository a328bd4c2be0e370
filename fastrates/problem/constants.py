"""The constants of a solved problem: λ and its proved lower bound, sup ε, the limit law, and β."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from fastrates.arrays import TINY, Array, dot, norm, outer, pieces
from fastrates.optimise.ball import Jet, Objective, exit_point, project
from fastrates.optimise.multistart import search
from fastrates.optimise.newton import descend
from fastrates.optimise.polyhedron import null_space
from fastrates.problem.losses import Loss, smoothings

if TYPE_CHECKING:
    from fastrates.problem.problem import Problem

ONE_ROW = np.zeros(1, int)
SINGULAR = 1e-13  # an eigenvalue this far below the largest is rounding


def extreme(function: Callable[[Array], Array], reach: float, kinks: tuple[float, ...]) -> float:
    """sup |function| on [−reach, reach], by a grid that zooms in on its best point."""
    beside_kinks = [np.nextafter(kink, side) for kink in kinks for side in (-np.inf, np.inf)]
    t = np.unique(np.clip([*_margin_grid(reach, 2001), *beside_kinks], -reach, reach))
    best = 0.0
    for _ in range(4):
        values = np.abs(function(t))
        peak = int(values.argmax())
        best = float(np.maximum(best, values[peak]))
        t = np.linspace(t[max(peak - 1, 0)], t[min(peak + 1, len(t) - 1)], 101)
    return best


def _margin_grid(reach: float, count: int) -> Array:
    grid = np.sinh(np.linspace(-1, 1, count) * np.arcsinh(reach))
    grid[[0, -1]] = -reach, reach
    return grid


def least_curvature(loss: Loss, reach: float, anchors: Array) -> Array:
    """For each anchor t̄, the inf over |t| ≤ reach of 2[ℓ(t) − ℓ(t̄) − ℓ′(t̄)(t − t̄)]/(t − t̄)².

    The grid holds both ends, where the infimum lies for every built-in convex loss.
    """
    flat, result = anchors.reshape(-1, 1), np.empty(anchors.size)
    for part in pieces(len(flat), 512):
        anchor = flat[part]
        t = np.tile(_margin_grid(reach, 33), (len(anchor), 1))
        least = np.full(len(anchor), np.inf)
        for _ in range(8):
            h = t - anchor
            apart = np.abs(h) > 1e-9 * reach
            ratio = np.where(apart, 2 * loss.remainder(anchor, h) / np.where(apart, h * h, 1), np.inf)
            lowest = ratio.argmin(axis=1)[:, None]
            settled = (
                np.isin(np.abs(np.take_along_axis(t, lowest, 1)), reach).all() and np.isfinite(least).all()
            )
            least = np.minimum(least, ratio.min(axis=1))
            if settled:
                break
            ends = np.take_along_axis(t, np.clip(lowest + [-1, 1], 0, t.shape[1] - 1), 1)
            t = np.linspace(ends[:, 0], ends[:, 1], 9, axis=1)
        result[part] = np.where(np.isfinite(least), least, 0.0)
    return result.reshape(anchors.shape)


def growth_lower(problem: "Problem") -> float:
    """λ ≥ λ_min(E[c(z)·zzᵀ]) + μ + ν, with c the least curvature of the loss about each margin at w̄."""
    matrix = problem.risk.moment(lambda t: least_curvature(problem.loss, problem.reach, t), problem.optimum)
    curvatures = np.linalg.eigvalsh(matrix)
    rounding = SINGULAR * np.abs(curvatures).max()
    least = 0.0 if abs(curvatures[0]) <= rounding else float(curvatures[0])
    return max(least + problem.ridge + problem.normal_force, 0.0)


def search_growth(problem: "Problem") -> float:
    """The least 2ε(w)/‖w − w̄‖² found, the limit at w̄ included; 0 if that is lost in rounding."""
    optimum, radius = problem.optimum, problem.radius
    axes = problem.metric.basis.T[:6]
    exits = exit_point(optimum, np.vstack([axes, -axes]), radius)
    mirrored = optimum - 2 * (axes @ optimum)[:, None] * axes
    starts = np.vstack([exits, (exits + optimum) / 2, mirrored, -optimum])

    def ratio_of(risk: Objective) -> Objective:
        least = risk(optimum[None, None], ONE_ROW, 0)[0]
        return lambda w, rows, order: _ratio(risk(w, rows, order), least, w - optimum, radius)

    points = np.vstack([_lowest(problem, ratio_of, starts), starts])
    squares = dot(points - optimum, points - optimum)
    apart = squares > (1e-4 * radius) ** 2
    ratios = 2 * problem.excess(points[apart]) / squares[apart]
    found = min(float(ratios.min()), _growth_limit(problem))
    typical = float(np.median(ratios)) if problem.loss.exponential_tail else float(ratios.max())
    return found if found > 1e-11 * min(typical, 1.0) + 1e-30 else 0.0


def _ratio(risk: Jet, least: Array, step: Array, radius: float) -> Jet:
    """The jet of 2(R − least)/‖step‖². It is infinite so near w̄ that the quotient would be noise."""
    square = dot(step, step)
    near = square < (1e-3 * min(radius, 10.0)) ** 2
    scale = 2 / np.where(near, 1.0, square)
    ratio = (risk[0] - least) * scale
    jet = [np.where(near, 1e100, ratio)]
    if len(risk) > 1:
        jet.append((risk[1] - ratio[..., None] * step) * scale[..., None])
    if len(risk) > 2:
        cross = outer(step, jet[1]) + outer(jet[1], step) + ratio[..., None, None] * np.eye(step.shape[-1])
        jet.append((risk[2] - cross) * scale[..., None, None])
    return jet


def _growth_limit(problem: "Problem") -> float:
    """The lower limit of the ratio as w → w̄ within W."""
    if not problem.has_hessian:
        return np.inf
    hessian, force = problem.hessian, problem.normal_force
    if force > 0:  # inwards ε grows linearly, so only moves along the boundary count
        tangent = null_space(problem.optimum[None])
        hessian = tangent.T @ hessian @ tangent
    curvatures = np.linalg.eigvalsh(hessian)
    if not curvatures.size:
        return np.inf
    return force + (float(curvatures[0]) if abs(curvatures[0]) > SINGULAR * curvatures[-1] else 0.0)


def search_max_excess(problem: "Problem") -> tuple[float, Array]:
    """The largest ε found on W, and where."""

    def negated(risk: Objective) -> Objective:
        return lambda w, rows, order: [-part for part in risk(w, rows, order)]

    axes = problem.radius * problem.metric.basis.T[-3:]
    opposite = exit_point(np.zeros_like(problem.optimum), -problem.optimum, problem.radius)
    starts = np.vstack([axes, -axes, opposite])
    points = np.vstack([_lowest(problem, negated, starts), starts])
    values = problem.excess(points)
    return float(values.max()), points[values.argmax()]


def _lowest(problem: "Problem", transform: Callable[[Objective], Objective], starts: Array) -> Array:
    """Local minima of a function of the risk, searched on its guide and finished on the risk itself."""
    widths = [0.0] if problem.has_hessian else smoothings(problem.loss, 1e-8 * min(problem.radius, 1))
    probes = problem.probes
    values = transform(problem.guide(widths[0]))(probes.points[None], ONE_ROW, 0)[0]
    starts = np.concatenate([starts[None], probes.best(values, 24)], axis=1)
    points, values = search(
        lambda width: transform(problem.guide(width)),
        widths,
        starts,
        ONE_ROW,
        problem.radius,
        problem.metric,
        steps=30,
        finalists=6,
        tolerance=1e-13 * np.abs(values).min(),
    )
    points = points[np.isfinite(values)]
    if problem.risk.guide_error:
        rows = np.zeros(len(points), int)
        tolerance = 1e-13 * np.abs(values).min()
        points = descend(transform(problem.exact), points, rows, problem.radius, tolerance=tolerance).w
    return points


def gradient_moment(problem: "Problem") -> Array:
    """E[ℓ′² zzᵀ] at w̄: the uncentred covariance of one example's gradient."""
    return problem.risk.moment(lambda t: problem.loss.derivative(t) ** 2, problem.optimum)


def limit_weights(problem: "Problem") -> Array | None:
    """The eigenvalues of H⁻¹Σ, or None where n·ε(ŵ) has no such limit."""
    if problem.on_boundary or not problem.has_hessian or problem.has_several_minimisers:
        return None
    # Directions that no point of the population can see take no part in the limit.
    spread, axes = np.linalg.eigh(problem.second_moment)
    seen = axes[:, spread > SINGULAR * spread[-1]]
    curvatures, basis = np.linalg.eigh(seen.T @ problem.hessian @ seen)
    if not curvatures.size or curvatures[0] <= SINGULAR * curvatures[-1]:
        return None
    mean = problem.ridge * problem.optimum
    whiten = seen @ basis / np.sqrt(curvatures)
    weights = np.linalg.eigvalsh(whiten.T @ (gradient_moment(problem) - outer(mean, mean)) @ whiten)
    return np.concatenate([np.zeros(problem.d - len(weights)), np.maximum(weights, 0)])


def bernstein_exponent(problem: "Problem") -> float:
    """An estimate of the largest β ≤ 1 with E f² ≤ const·(E f)^β: the least log–log slope near w̄."""
    if problem.growth_status == "proved":
        return 1.0  # E f² ≤ L²‖w − w̄‖² ≤ (2L²/λ)·ε
    if problem.has_several_minimisers:
        return float("nan")
    axes = np.vstack([problem.metric.basis.T, -problem.metric.basis.T])
    distances = min(problem.radius, 1.0) * np.array([3e-3, 3e-2])
    points = project(problem.optimum + distances[:, None, None] * axes, problem.radius)
    steps = points - problem.optimum
    squares, means = dot(steps @ gradient_moment(problem), steps), problem.excess(points)
    felt = squares[0] > 1e-12 * problem.lipschitz**2 * distances[0] ** 2
    felt &= norm(steps[1]) > 2 * norm(steps[0])
    if not felt.any():
        return 1.0
    if (means[1, felt] <= 1e-9 * squares[1, felt] ** 10 + TINY).any():
        return 0.0
    rises = np.log(means[1, felt] / np.maximum(means[0, felt], TINY))
    return float(np.clip(np.log(squares[1, felt] / squares[0, felt]) / np.maximum(rises, 1e-9), 0, 1).min())
