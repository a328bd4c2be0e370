"""Users' losses with corners on every kind of population, against plain sums and grids."""

import numpy as np
import pytest
from fixtures.cornered_losses import CORNERED, MovedHinge, Straight
from fixtures.released_problems import WiderHinge
from pytest import approx
from scipy.special import expit

import fastrates as fr
from fastrates.problem.curvature import vertices


class Leaning(Straight):
    """Its one corner is at 0, which makes the risk of a sphere a cone."""

    corners = (0.0,)

    def __init__(self, left, right):
        self.left, self.right = left, right

    def value(self, t):
        return np.maximum(self.left * t, self.right * t)

    def derivative(self, t):
        return np.where(t < 0, self.left, self.right)


class Pulled(Straight):
    """On Flat(2) its optimum, 2, has the atom on the corner."""

    corners = (-0.25,)

    def value(self, t):
        return np.maximum(-9 * t - 2, -t)

    def derivative(self, t):
        return np.where(t < -0.25, -9.0, -1.0)


def labelled(x, weights, chance):
    return np.vstack([x, -x]), np.concatenate([weights * chance, weights * (1 - chance)])


def population_and_points(kind):
    """Each with its z and their weights, by the midpoint rule where it is continuous."""
    middles = (np.arange(8000) + 0.5) / 8000
    even = np.full(len(middles), 1 / len(middles))
    if kind == "sphere":
        x = np.column_stack([np.cos(2 * np.pi * middles), np.sin(2 * np.pi * middles) / 2])
        return fr.Sphere(2, 5, decay=1), *labelled(x, even, expit(5 * x.sum(axis=1) / 2**0.5))
    if kind == "ball":
        return fr.Ball(1, 5), *labelled(2 * middles[:, None] - 1, even, expit(10 * middles - 5))
    if kind == "flat":
        return fr.Flat(2), np.append(middles, -1 / 8)[:, None], np.append(even / 2, 0.5)
    x = np.array([[0.9, 0.2], [0.5, -0.7], [-0.1, 0.8], [0.3, 0.3]])[:, : 1 if kind == "line" else 2]
    weights, chance = np.array([0.4, 0.3, 0.2, 0.1]), np.array([0.9, 0.7, 0.35, 1])
    return fr.Finite(x, weights, chance), *labelled(x, weights, chance)


@pytest.mark.parametrize("kind", ["sphere", "ball", "flat", "finite", "line"])
@pytest.mark.parametrize("loss", [*CORNERED, Leaning(-1.0, 0.5), Leaning(-1.0, -0.6), Pulled()], ids=repr)
def test_risk_optimum_and_growth(kind, loss):
    population, z, weights = population_and_points(kind)
    problem = fr.Problem(population, loss, 3.0, ridge=0.02 * (kind != "flat"))
    best, rng = problem.optimum, np.random.default_rng(0)

    def plain_risk(w):
        return loss.value(w @ z.T) @ weights + problem.ridge / 2 * (w**2).sum(axis=-1)

    def inside(w):
        return w / np.maximum(np.linalg.norm(w, axis=1, keepdims=True) / 3, 1)

    w = inside(best + np.geomspace(1e-3, 5, 24)[:, None] * rng.standard_normal((24, problem.d)))
    assert problem.risk(w) == approx(plain_risk(w), abs=5e-7)
    rises = plain_risk(w) - plain_risk(best)
    assert problem.excess(w) == approx(rises, abs=5e-7)

    # A random search, closing in on its best point, may neither beat the growth nor end far above it.
    centre, count = best, 150 * problem.d
    for spread in (4, 2, 1, 0.3, 0.1):
        w = np.vstack([centre, inside(centre + spread * rng.standard_normal((count, problem.d)))])
        squares, excess = ((w - best) ** 2).sum(axis=1), problem.excess(w)
        ratios = np.where(squares > 1e-5, 2 * excess / np.maximum(squares, 1e-5), np.inf)
        centre = w[ratios.argmin()]
        assert excess.max() <= problem.max_excess * (1 + 1e-9)
    assert problem.growth_lower <= problem.growth <= ratios.min() * (1 + 1e-6)
    assert kind == "finite" or problem.growth == approx(ratios.min(), rel=0.02)  # edges are too narrow to hit
    assert problem.smoothness is None


@pytest.mark.parametrize(
    "population", [fr.Sphere(3, decay=0.5), fr.Ball(2), fr.Flat(3)], ids=lambda p: p.name
)
@pytest.mark.parametrize("loss", CORNERED, ids=repr)
def test_corners_add_to_the_hessian(population, loss):
    risk = population.risk(loss, 3.0)
    for sign in (1, -1):
        w = sign * np.array([2.7, -0.5, 0.4])[: population.dimension]
        steps = 1e-5 * np.eye(len(w))
        differences = (risk.jet(w + steps, 1)[1] - risk.jet(w - steps, 1)[1]) / 2e-5
        assert risk.jet(w, 2)[2] == approx(differences, abs=1e-8)


@pytest.mark.parametrize("loss", [WiderHinge(), MovedHinge()], ids=repr)
def test_a_hinge_with_its_corner_moved(loss):
    problem = fr.Problem(fr.Finite([[1.0]], None, 0.8), loss, 3.0)
    assert [*problem.optimum, problem.optimal_risk, problem.growth] == approx([2, 0.8, 2 * (4 - 0.8) / 5**2])
    assert fr.fit(problem, np.ones((10, 1)), [1] * 8 + [-1] * 2).risk == approx(0.8)
    assert fr.Problem(fr.Flat(2), loss, 5.0).optimum == approx([4])


def test_an_optimum_on_an_apex_has_no_limit_law():
    for problem in (fr.Problem(fr.Sphere(3), Leaning(-1.0, 0.5), 2), fr.Problem(fr.Flat(2), Pulled(), 3)):
        assert problem.optimum.tolist() in ([0, 0, 0], [2])
        assert problem.limit_weights is None and problem.growth > 0


@pytest.mark.parametrize("loss", [loss for loss in CORNERED if loss.name != "bent"], ids=repr)
def test_the_list_of_vertices_agrees_with_the_search(loss, monkeypatch):
    population = fr.Finite([[0.9, 0.2, 0.1], [0.1, -0.7, 0.6], [-0.1, 0.6, 0.7]], None, [1, 0.7, 0])
    listed = fr.Problem(population, loss, 1.9, 0.01).growth
    monkeypatch.setattr(vertices, "MOST_WORK", 0)
    assert listed == approx(fr.Problem(population, loss, 1.9, 0.01).growth, rel=1e-6)


@pytest.mark.parametrize(("radius", "ridge"), [(3, 0.01), (0.7, 0.1), (2, 0.3)])
def test_rounding_takes_nothing_from_the_growth_that_the_ridge_proves(radius, ridge):
    # With labels that are fair coins the hinge risk is flat on the unit ball, so λ is the ridge.
    problem = fr.Problem(fr.Ball(7, signal=0), fr.Hinge(), radius, ridge)
    assert ridge <= problem.growth_lower <= problem.growth == approx(ridge, rel=1e-9)
