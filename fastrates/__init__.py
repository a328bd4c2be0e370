"""Put learning bounds on trial by Monte Carlo simulation. docs/python.md describes these names."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `fastrates --help` and worker processes start quickly.
_NAMES = {
    "api": "run audit describe replay load redraw",
    "errors": "InputError RunError",
    "problem.dataset": "Dataset",
    "problem.flat": "Flat",
    "problem.losses": "Loss Logistic SquaredHinge Squared Exponential Hinge Sigmoid",
    "problem.population": "Population Finite",
    "problem.problem": "Problem",
    "problem.round": "Sphere Ball",
    "proof.claims": "Claim",
    "proof.shells": "k_w f_w g_w",
    "study.results": "Results",
    "trial.single": "fit worst_gap",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastrates' has no attribute '{name}'")
    return getattr(import_module(f"fastrates.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
