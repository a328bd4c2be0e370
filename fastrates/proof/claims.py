"""Claims: a bound with its scope and hypotheses. The built-in ones are each defined here, once."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from scipy.optimize import brentq

from fastrates.errors import InputError, suggest
from fastrates.problem.problem import Problem
from fastrates.problem.schema import Listed, Number, Table, one_of, validate
from fastrates.proof.formula import Formula

# Each name that a bound may use, with its value for a problem; None where it has no value.
VARIABLES: dict[str, Callable[[Problem], float | None]] = {
    "L": lambda problem: problem.lipschitz,
    "lam": lambda problem: problem.growth or None,
    "d": lambda problem: problem.d,
    "B": lambda problem: problem.radius,
    "X": lambda problem: problem.population.max_norm,
    "mu": lambda problem: problem.ridge,
    "risk_opt": lambda problem: problem.optimal_risk,
    "smoothness": lambda problem: problem.smoothness,
    "d_eff": lambda problem: None if problem.limit_weights is None else problem.limit_weights.sum(),
}
NAMES = ["n", "delta", *VARIABLES]
WITHOUT_VALUE = {
    "lam": "λ is zero (the risk does not grow quadratically from a single minimiser)",
    "smoothness": "the loss has a corner, so it has no smoothness constant",
    "d_eff": "d_eff has no value: the optimum is on the boundary, or the risk has no curvature there",
}
HYPOTHESES: dict[str, tuple[Callable[[Problem], bool], str]] = {
    "convex": (lambda problem: problem.loss.convex, "the loss is not convex"),
    "ridge": (lambda problem: problem.ridge > 0, "it needs a ridge, and μ = 0"),
    "no_ridge": (lambda problem: problem.ridge == 0, "it needs μ = 0, and there is a ridge"),
}


class ClaimKeys(Table):
    bound: Annotated[
        str, BeforeValidator(lambda bound: repr(bound) if type(bound) in (int, float) else bound)
    ]
    scope: Annotated[str, one_of("uniform", "erm", "mean")] = "uniform"
    multiplier: Annotated[Number, Field(ge=1, le=1e6)] = 2.0
    needs: Annotated[list[Annotated[str, one_of(*HYPOTHESES)]], Listed] = []
    source: str = ""


class Claim:
    """A bound on trial.

    `bound` is a formula, or a function whose parameters are names that a formula may use. The scope says
    what it bounds: `uniform`, sup over W of ε − multiplier·ε̂ with probability 1 − δ; `erm`, ε(ŵ) with
    probability 1 − δ; `mean`, E ε(ŵ). `constant` is the leading constant, to compare with the one needed.
    """

    def __init__(
        self,
        name: str,
        bound: str | float | Callable[..., float],
        scope: str = "uniform",
        multiplier: float = 2,
        needs: Sequence[str] = (),
        source: str = "",
        constant: float | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip() or len(name) > 200 or not name.isprintable():
            raise InputError(f"claim: {name!r:.60} cannot be a name. Use 1 to 200 printable characters.")
        self.name, self._key = name, f"claim.{name}.bound"
        text = _describe(bound) if callable(bound) else bound
        given = {"bound": text, "scope": scope, "multiplier": multiplier, "needs": needs, "source": source}
        keys = validate(ClaimKeys, given, f"claim.{name}")
        self.formula, self.scope, self.multiplier = keys.bound, keys.scope, keys.multiplier
        self.needs, self.source, self.constant = sorted(keys.needs), keys.source, constant
        if callable(bound):
            self._function, self.names = bound, _parameters(bound, self._key)
        else:
            formula = Formula(keys.bound, NAMES, self._key)
            self._function, self.names = formula, formula.names
            self.constant = constant or formula.leading_constant
        if self.scope == "mean" and "delta" in self.names:
            raise InputError(
                f"{self._key}: a bound on the mean has no delta. Remove it, or change the scope."
            )

    def __repr__(self) -> str:
        return f"<Claim {self.name}: {self.formula}>"

    @property
    def quantity(self) -> str:
        """The column of the trials that this claim bounds."""
        return gap_column(self.multiplier) if self.scope == "uniform" else "excess"

    def obstacle(self, problem: Problem) -> str | None:
        """The hypothesis that this problem fails, if any."""
        for holds, reason in (HYPOTHESES[need] for need in self.needs):
            if not holds(problem):
                return reason
        for name in sorted(self.names & WITHOUT_VALUE.keys()):
            if VARIABLES[name](problem) is None:
                return WITHOUT_VALUE[name]
        return None

    def value(
        self, problem: Problem, n: float, delta: float | None = None, lam: float | None = None
    ) -> float:
        """The bound; `lam` replaces the problem's λ."""
        given = {"n": n, "delta": delta, "lam": lam}
        values: dict[str, Any] = {
            name: VARIABLES[name](problem) if given.get(name) is None else given[name] for name in self.names
        }
        if None in values.values():
            raise InputError(f"{self._key}: {self.obstacle(problem) or 'it needs a delta'}.")
        try:
            bound = float(self._function(**{name: float(value) for name, value in values.items()}))
            fault = "" if 0 <= bound < math.inf else f"is {bound:g}"
        except OverflowError:
            fault = "overflows"
        except Exception as error:  # a user's function may raise anything
            fault = f"fails ({error})"
        if fault:
            where = ", ".join(f"{name} = {value:.4g}" for name, value in sorted(values.items()))
            remedy = 'Add needs = ["ridge"].' if values.get("mu") == 0 else "Correct the formula."
            raise InputError(
                f"{self._key}: it {fault} for '{problem.label}'{f' at {where}' if where else ''}. "
                f"A bound must be finite and not negative. {remedy}"
            )
        return bound

    def value_or_nan(self, problem: Problem, n: float, delta: float | None) -> float:
        """For n and δ outside the run's own, where a user's formula need not make sense."""
        try:
            return self.value(problem, n, delta)
        except InputError:
            return math.nan


def gap_column(multiplier: float, prefix: str = "gap") -> str:
    return f"{prefix}_{multiplier!r}".removesuffix(".0")


def _describe(function: Callable[..., float]) -> str:
    summary = (inspect.getdoc(function) or "").partition("\n")[0] if inspect.isfunction(function) else ""
    return summary or f"{getattr(function, '__name__', 'function')}{inspect.signature(function)}"


def _parameters(function: Callable[..., float], key: str) -> set[str]:
    parameters = inspect.signature(function).parameters
    for name, parameter in parameters.items():
        if name not in NAMES and parameter.default is parameter.empty:
            raise InputError(f"{key}: unknown parameter '{name}'. {suggest(name, NAMES)}")
    return parameters.keys() & NAMES


def first_n_below(excess_over: Callable[[float], float], limit: float = 1e30) -> float:
    """The n from which a function of n stays negative up to `limit`; NaN if there is none."""
    high = limit
    if not excess_over(high) < 0:
        return math.nan
    while high > 1 and excess_over(low := max(high / 10, 1)) < 0:
        high = low
    if high <= 1:
        return 1.0
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (low, middle) if excess_over(middle) < 0 else (middle, high)
    return float(math.floor(low) + 1)


def informative_from(claim: Claim, problem: Problem, delta: float | None) -> float:
    """The n from which the bound is below sup ε, so that it says something."""
    return first_n_below(lambda n: claim.value_or_nan(problem, n, delta) - problem.max_excess)


def _offset_bound(L: float, lam: float, n: float, delta: float) -> float:
    """8 * L^2 * q / (lambda * n), where q >= 1 solves q - 1 - ln(q) = 2 * ln(1/delta)"""
    target = -2 * math.log(delta)
    q = brentq(lambda q: q - 1 - math.log(q) - target, 1, 2 * target + 4, xtol=1e-14)
    return 8 * L**2 * q / (lam * n)


BUILT_IN = {
    claim.name: claim
    for claim in (
        Claim(
            "theorem",
            "1024 * L^2 * ln(4*e/delta) / (lambda * n)",
            source="Telgarsky, Fast Rates, Part II (EECS 598-005, lecture 20), Theorem 20.1.",
        ),
        Claim(
            "offset",
            _offset_bound,
            constant=8,
            source="This project's own proof, in docs/theorem.md. It has not been refereed.",
        ),
        Claim(
            "sridharan",
            "16 * L^2 * (32 + ln(1/delta)) / (lambda * n)",
            needs=["convex"],
            source="Sridharan, Shalev-Shwartz and Srebro 2008, Theorem 1. "
            "The constants are recalled, not checked against the paper.",
        ),
        Claim(
            "local_rademacher",
            "L^2 * (2816 + 104 * ln(1/delta)) / (lambda * n) + 44 * L * B * ln(1/delta) / n",
            needs=["no_ridge"],
            source="Bartlett, Bousquet and Mendelson 2005, Theorem 3.3, with K = 2 and fixed point "
            "4L⁴/(λ²n). The constants come from a restatement, not from the paper.",
        ),
        Claim(
            "slow",
            "2 * L * B * (1 + sqrt(2 * ln(1/delta))) / sqrt(n)",
            multiplier=1,
            source="Global Rademacher complexity and McDiarmid's inequality.",
        ),
        Claim(
            "stability",
            "4 * L^2 / (mu * n)",
            scope="mean",
            needs=["convex", "ridge"],
            source="Shalev-Shwartz and Ben-David 2014, Corollary 13.6. "
            "The constant comes from a restatement, not from the book.",
        ),
    )
}
