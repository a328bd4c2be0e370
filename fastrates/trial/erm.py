"""Empirical risk minimisation on a batch of samples."""

from typing import NamedTuple

import numpy as np

from fastrates.arrays import EPS, TINY, Array, dot, norm
from fastrates.optimise.ball import suboptimality_bound
from fastrates.problem.losses import Hinge
from fastrates.problem.minimise import firm_hessian, minimise_by_search, minimise_convex, within_span
from fastrates.problem.problem import Problem
from fastrates.problem.samples import Samples

QUICK_STEPS = 30
# The quick solver is believed only where the sample has this share of the population's curvature.
WELL_POSED = 0.05
RISK_TOLERANCE = 1e-11
FAILED = "failed"


class Fits(NamedTuple):
    """`status` is `ok` (certified), `searched` (the loss is not convex) or `failed`."""

    w: Array
    suboptimality: Array
    status: Array


def fit_batch(problem: Problem, samples: Samples) -> Fits:
    """The least-norm minimiser of R̂ on W, for each sample."""
    w = np.tile(problem.optimum, (len(samples), 1))
    if not problem.loss.convex:
        return _fit_by_search(problem, samples, w)
    doubt = np.full(len(samples), np.inf)
    if not isinstance(problem.loss, Hinge):
        _fit_quickly(problem, samples, w, doubt)
    hard = np.flatnonzero(np.isinf(doubt))
    if hard.size:
        start = w[hard] if not isinstance(problem.loss, Hinge) else np.zeros_like(w[hard])
        w[hard], _, doubt[hard] = minimise_convex(
            samples, hard, problem.loss, problem.radius, problem.ridge, start
        )
    if not problem.has_hessian:
        # The same vertex reached from other weights differs in its last bits, which would not read as ε = 0.
        w[norm(w - problem.optimum) <= 1e-12 * norm(problem.optimum)] = problem.optimum
    return Fits(w, doubt, np.where(doubt <= 1e-9 * (1 + problem.radius), "ok", FAILED))


def _fit_quickly(problem: Problem, samples: Samples, solution: Array, doubt: Array) -> None:
    """Barzilai–Borwein steps from w̄ in the population Hessian's metric: one gradient a step, no values.

    Fills in `solution` and `doubt` for the samples that it can certify, and leaves the rest alone.
    """
    metric, radius, ridge, loss = problem.metric, problem.radius, problem.ridge, problem.loss
    live, w, length = samples.rows, solution.copy(), np.ones(len(samples))
    step = previous = np.zeros_like(w)
    step_square = np.zeros(len(w))
    for count in range(QUICK_STEPS):
        gradient = samples.average(lambda t: [loss.derivative(t)], w[:, None], live, lowest=1)[0][:, 0]
        gradient += ridge * w
        if count:
            curvature = dot(gradient - previous, step) / np.maximum(step_square, TINY)
            length = np.where(step_square > 1e-26, 1 / np.clip(curvature, WELL_POSED, 20), 1.0)
        moved = metric.step(w, gradient, length, radius)
        step, previous = moved - w, gradient
        step_square = metric.square(step)
        # The step still to go would move ε(ŵ) by about its product with ∇R(w), which is M(w − w̄).
        shift = np.sqrt(step_square * (metric.square(w - problem.optimum) + step_square))
        if problem.normal_force:
            shift += problem.normal_force * (dot(step, step) + norm(step) * norm(w - problem.optimum))
            shift += problem.normal_force * np.maximum(np.abs(dot(step, moved + w)) - 8 * EPS * radius**2, 0)
        done = shift <= 2e-6 / samples.n
        if done.any():
            bound = suboptimality_bound(w, gradient, radius, ridge)
            done &= bound <= RISK_TOLERANCE
            solution[live[done]], doubt[live[done]] = w[done], bound[done]
            going = ~done
            live, moved, step, previous = live[going], moved[going], step[going], previous[going]
            step_square = step_square[going]
            if not live.size:
                break
        w = moved
    if ridge < WELL_POSED * metric.scales[-1]:
        solved = np.flatnonzero(np.isfinite(doubt))
        doubt[solved[~_well_posed(problem, samples, solved, solution[solved])]] = np.inf


def _well_posed(problem: Problem, samples: Samples, rows: Array, w: Array) -> Array:
    """Whether R̂ curves in every direction, so that w is its only minimiser and a small step means near."""
    if not rows.size:
        return np.zeros(0, bool)
    whiten = problem.metric.basis / np.sqrt(problem.metric.scales)
    hessian = firm_hessian(samples.head(64 * problem.d), rows, problem.loss, w)
    identity = np.eye(problem.d)
    surplus = whiten.T @ (hessian + problem.ridge * identity) @ whiten - WELL_POSED * identity
    try:
        np.linalg.cholesky(surplus)  # many times cheaper than the eigenvalues, and usually enough
    except np.linalg.LinAlgError:
        return np.linalg.eigvalsh(surplus)[:, 0] > 0
    return np.ones(len(rows), bool)


def _fit_by_search(problem: Problem, samples: Samples, start: Array) -> Fits:
    objective, rows = samples.risk(problem.loss, problem.ridge), samples.rows
    w, _ = minimise_by_search(objective, rows, problem.radius, problem.probes, problem.metric, start)
    w = within_span(samples, rows, w)
    unbalanced = suboptimality_bound(w, objective(w[:, None], rows, 1)[1][:, 0], problem.radius, 0.0)
    stationary = unbalanced <= 1e-7 * (1 + problem.radius)
    return Fits(w, np.full(len(w), np.nan), np.where(stationary, "searched", FAILED))
