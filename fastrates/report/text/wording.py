"""Numbers and names as a reader would write them, for the figures and the page alike."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

from fastrates.phrases import round_down, round_up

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
SLACK = "Slack is a step's right side over its left, so the step fails where that is below 1."
AXES = {  # of a search: the symbol of each, and its name
    "n": ("n", "sample size"),
    "d": ("d", "dimension"),
    "radius": ("B", "radius"),
    "ridge": ("μ", "ridge"),
    "norm": ("X", "largest norm"),
    "delta": ("δ", "failure probability"),
}
# What each basis of a verdict means, after "it".
BASES = {
    "proved": "rests on proved bounds and its stated confidence, for the problems and n tested",
    "searched": "rests on a numerical search for the worst w, which could fall short",
    "estimated": "is an estimate: rare-event sampling could miss a way of failing",
}
FORMULA = re.compile("⟦(.*?)⟧")  # within a sentence; the page and LaTeX typeset it


def set_name(about: Any) -> str:
    """For a table's cell: the W of a problem's description, or of a row of a search."""
    if about.get("set") == "finite":
        return f"{whole(about['predictor_count'])} predictors"
    return "ℓ₁ ball" if about.get("set") == "l1" else "ball"


def plain(sentence: str) -> str:
    """For where nothing is typeset."""
    return FORMULA.sub(r"\1", sentence)


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(_RAISED)


def lowered(digits: str) -> str:
    return digits.translate(_LOWERED)


def number(value: float | None, digits: int = 3, zeros: bool = False) -> str:
    """`zeros` keeps the trailing zeros that are significant, as an estimate should."""
    if value is None or math.isnan(value):
        return BLANK
    if math.isinf(value):
        return "∞"
    if 10**digits - 0.5 <= abs(value) < 1e6:
        return format(value, ".0f" if abs(value) < 9999.5 else ",.0f").replace("-", "−")
    mantissa, _, exponent = format(value, f"z{'#' if zeros and value else ''}.{digits}g").partition("e")
    mantissa = mantissa.replace("-", "−").removesuffix(".")
    if not exponent:
        return mantissa
    return ("" if mantissa == "1" else f"{mantissa}×") + power_of_ten(int(exponent))


def distinct(values: list[float]) -> list[str]:
    """Different numbers, with enough digits to differ."""
    attempts = ([number(value, digits) for value in values] for digits in range(3, 18))
    return next(texts for texts in attempts if len(set(texts)) == len(set(values)))


def whole(n: float) -> str:
    """A sample size: exact until it is too long to read."""
    return f"{n:,.0f}" if n < 1e8 else number(n)


def whole_from(n: float) -> str:
    """The first sample size at which something is true. Where it is shortened, it is rounded up."""
    return whole(n) if n < 1e8 else at_most(n)


def span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def at_least(value: float | None, digits: int = 3, zeros: bool = False) -> str:
    """A lower limit, rounded down."""
    return BLANK if value is None else number(round_down(value, _shown(value, digits)), digits, zeros)


def at_most(value: float | None, digits: int = 3, zeros: bool = False) -> str:
    """An upper limit, or a constant that is needed, rounded up."""
    return BLANK if value is None else number(round_up(value, _shown(value, digits)), digits, zeros)


def _shown(value: float, digits: int) -> int:
    """How many digits `number` prints: below a million, all those before the point."""
    return max(digits, len(str(int(abs(value))))) if abs(value) < 1e6 else digits


def _is_exact(low: float, high: float) -> bool:
    return math.isnan(low) or math.isclose(low, high, rel_tol=1e-5)


def interval_texts(value: float, low: float, high: float, digits: int = 3) -> list[str]:
    """A value and the ends of its interval. An exact value is its own upper limit, so it is rounded up."""
    middle = at_most if _is_exact(low, high) else number
    return [middle(value, digits, True), at_least(low, digits, True), at_most(high, digits, True)]


def with_interval(value: float, low: float, high: float) -> str:
    """With enough digits to tell the ends of its interval apart."""
    if math.isnan(value) or _is_exact(low, high):
        return at_most(value)
    digits = next((digits for digits in (3, 4, 5) if number(low, digits) != number(high, digits)), 6)
    return "{} ({} to {})".format(*interval_texts(value, low, high, digits))


def with_error(value: float, error: float) -> str:
    """Two digits of the error, and the value to the same place."""
    if not math.isfinite(value + error) or error <= 1e-9 * abs(value):
        return number(value)
    last = int(f"{error:.1e}".partition("e")[2]) - 1
    first = math.floor(math.log10(max(abs(value), error)))
    power = 0 if first >= -3 and last <= 0 else first
    pair = " ± ".join(f"{part / 10.0**power:z.{max(power - last, 0)}f}" for part in (value, error))
    return (f"({pair})×{power_of_ten(power)}" if power else pair).replace("-", "−")


def slope(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")


def slope_texts(rate: Any) -> list[str]:
    """A slope, and the ends of its interval rounded outward."""
    low, high = np.floor(round(100 * rate.low, 9)), np.ceil(round(100 * rate.high, 9))
    return [slope(rate.slope), slope(low / 100), slope(high / 100)]


def fitted_slope(rate: Any, level: str = "") -> str:
    """A row of rates.csv: the slope with its interval, or why there is none."""
    if math.isnan(rate.slope):
        return f"not fitted: {rate.status}"
    if math.isnan(rate.low):
        return f"{slope(rate.slope)} (no interval)"
    value, low, high = slope_texts(rate)
    return f"{value} ({level}{low} to {high})"


def statistic(symbol: str, delta: float) -> str:
    """What a claim's bound is set against."""
    if pd.isna(delta):
        return f"mean of {symbol}"
    level = f"{100 * (1 - delta):.6g}%" if delta >= 1e-5 else f"1 − {number(delta)}"
    return f"{level} quantile of {symbol}"


def at_delta(delta: float) -> str:
    return "" if pd.isna(delta) else f", δ = {number(delta, 6)}"


def delta_of(rows: pd.DataFrame) -> str:
    """The δ that some verdicts share, if they have one."""
    return at_delta(rows.delta.max()).removeprefix(", ")


def is_unknown(row: Any) -> bool:
    """Whether the claim of a row of claims.csv or findings.csv has C or O(…), and so states no constant."""
    return bool(getattr(row, "unknown_constant", False))


def stated_constant(row: Any) -> str:
    return BLANK if is_unknown(row) else number(row.constant, 6)


def as_stated(row: Any) -> str:
    return "the bound as stated" if pd.isna(row.constant) else f"stated, {number(row.constant, 6)}"


def needed_name(row: Any) -> str:
    return "truth ÷ bound" if pd.isna(row.constant) else "constant needed"


def trend(finding: Any) -> str:
    """What the constant needed does, from a row of findings.csv or profile.csv. Older searches have none."""
    if (word := getattr(finding, "trend", "")) == "grows":
        return f"grows along {AXES[finding.axis][0]}, with exponent {slope(finding.exponent)}"
    return "trend unclear" if word == "unclear" else word.replace("_", " ")


def need(row: Any) -> str:
    """What a row of claims.csv needs, beside what it states."""
    amount = with_interval(row.constant_needed, row.constant_low, row.constant_high)
    if pd.isna(row.constant):
        return f"{amount} times the bound"
    return f"a constant of {amount}" + ("" if is_unknown(row) else f" in place of {number(row.constant, 6)}")


def distinguishing(labels: list[str]) -> list[str]:
    """Problems' labels without the parts that all of them share."""
    parts = [label.split(", ") for label in labels]
    shared = set(parts[0]).intersection(*parts)
    return [", ".join(part for part in own if part not in shared) or ", ".join(own) for own in parts]
