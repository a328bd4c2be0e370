"""Numbers and names as a reader would write them, for the figures and the page alike."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

BLANK = "–"
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
# What each stage of the waterfall replaces by its measured or exact value.
STAGES = {
    "stated": "nothing: the constant as stated",
    "upsilon": "the merging of Υ's two terms into one root",
    "envelope": "the bound on sup |g|",
    "shell": "the bound on each shell's complexity",
    "peeling": "the sum over the shells",
    "deviation": "the concentration lemma",
    "conclusion": "the passage from the deviation to G₂",
}


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(_RAISED)


def number(value: float | None, digits: int = 3) -> str:
    if value is None or math.isnan(value):
        return BLANK
    if math.isinf(value):
        return "∞"
    if 10**digits - 0.5 <= abs(value) < 1e6:
        return format(value, ".0f" if abs(value) < 9999.5 else ",.0f").replace("-", "−")
    mantissa, _, exponent = f"{value + 0.0:.{digits}g}".replace("-", "−", int(value < 0)).partition("e")
    if not exponent:
        return mantissa
    return ("" if mantissa == "1" else f"{mantissa}×") + power_of_ten(int(exponent))


def whole(n: float) -> str:
    """A sample size: exact until it is too long to read."""
    return f"{n:,.0f}" if n < 1e8 else number(n)


def span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def with_interval(value: float, low: float, high: float) -> str:
    known = not (math.isnan(low) or math.isnan(value)) and low != high
    return number(value) + f" ({number(low)} to {number(high)})" * known


def with_error(value: float, error: float) -> str:
    return number(value) + f" ± {number(error, 2)}" * (not math.isnan(error))


def slope(value: float) -> str:
    return f"{value:.2f}".replace("-", "−")


def fitted_slope(rate: Any) -> str:
    """A row of rates.csv: the slope with its interval, or why there is none."""
    if math.isnan(rate.slope):
        return f"not fitted: {rate.status}"
    interval = "no interval" if math.isnan(rate.low) else f"{slope(rate.low)} to {slope(rate.high)}"
    return f"{slope(rate.slope)} ({interval})"


def on(claim: str, quantity: str) -> str:
    return f"{claim} on {symbol(quantity)}"


def listed(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def symbol(quantity: str) -> str:
    """The symbol of a column of the trials."""
    if quantity == "excess":
        return "ε(ŵ)"
    multiplier = quantity.removeprefix("gap_")
    return "G" + (multiplier.translate(_LOWERED) if multiplier.isdigit() else f"({multiplier})")


def statistic(quantity: str, delta: float) -> str:
    """What a claim's bound is set against."""
    if pd.isna(delta):
        return f"mean of {symbol(quantity)}"
    level = f"{100 * (1 - delta):.6g}%" if delta >= 1e-5 else f"1 − {number(delta)}"
    return f"{level} quantile of {symbol(quantity)}"


def at_delta(delta: float) -> str:
    return "" if pd.isna(delta) else f", δ = {number(delta, 6)}"


def delta_of(rows: pd.DataFrame) -> str:
    """The δ that some verdicts share, if they have one."""
    return at_delta(rows.delta.max()).removeprefix(", ")


def distinguishing(labels: list[str]) -> list[str]:
    """Problems' labels without the parts that all of them share."""
    parts = [label.split(", ") for label in labels]
    shared = set(parts[0]).intersection(*parts)
    return [", ".join(part for part in own if part not in shared) or ", ".join(own) for own in parts]
