"""What the trials did on one problem: their rate, their limit law, and one sample over all of W."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fastrates.report import style, wording
from fastrates.report.log_axis import log_scale
from fastrates.report.selection import Subject, applicable, one_claim, quantities, require
from fastrates.study.results import Results

BAND = (0.05, 0.95)
FEWEST_FOR_SHAPE = 20  # fewer trials show nothing of a distribution
POINTS = {
    "optimum": {"label": "w̄, the optimum", "marker": "*", "markersize": 9, "color": style.INK},
    "erm": {"label": "ŵ, the ERM", "marker": "s", "markersize": 5, "color": style.ORANGE},
    "witness": {"label": "witness of G₂", "marker": "^", "markersize": 5.5, "color": style.VERMILION},
}


def mark_points(ax: Axes, points: pd.Series, x: pd.Series, y: pd.Series) -> None:
    """Mark w̄, ŵ and the witness."""
    for name, look in POINTS.items():
        here = points == name
        style.curve(
            ax,
            x[here],
            y[here],
            linestyle="none",
            markeredgecolor="white",
            markeredgewidth=0.4,
            zorder=4,
            **look,
        )


def draw_fit(ax: Axes, rate: pd.Series, colour: str) -> str:
    """Draw a row of rates.csv over the n that it was fitted on, and return its words for the legend."""
    if pd.isna(rate.slope):
        return ""
    n = np.array([rate.n_from, rate.n_to], float)
    style.curve(
        ax, n, np.exp(rate.intercept + rate.slope * np.log(n)), color=colour, gid=f"fit {rate.quantity}"
    )
    return f", slope {wording.slope(rate.slope)}"


def plot_rate(
    results: Results,
    problem: str | None = None,
    claim: str | None = None,
    delta: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Excess risk and worst gap against n, with their fitted slopes, the limit law and a claim's bound."""
    subject = Subject.of_run(results, problem)
    trials, summary = subject.finished_trials(), subject.rows("summary")
    require(len(trials), "every trial failed")
    bound = one_claim(applicable(subject.rows("verdicts"), delta), claim)
    rates, law = subject.rows("rates").set_index("quantity", drop=False), subject.rows("limit_law")
    ax = style.axes(ax)
    for index, quantity in enumerate(quantities(results)[: style.MAX_SERIES]):
        look = style.series(index)
        band = trials.groupby("n")[quantity].quantile(np.array(BAND)).unstack()
        n, low, high = band.index.to_numpy(float), band[BAND[0]], band[BAND[1]]
        if len(n) > 1:
            ax.fill_between(n, low, high, color=look["color"], alpha=0.17, linewidth=0)
        else:
            ax.plot(
                [n[0], n[0]],
                [low.iloc[0], high.iloc[0]],
                color=look["color"],
                alpha=0.25,
                linewidth=9 - index,
            )
        label = f"mean {wording.symbol(quantity)}" + draw_fit(ax, rates.loc[quantity], look["color"])
        style.curve(
            ax, summary.n, summary[f"mean_{quantity}"], linestyle="none", label=label, zorder=3, **look
        )
    theory = {"color": style.INK, "linestyle": style.DASHES[2], "linewidth": 0.9, "zorder": 4}
    predicted, fit = subject.about["predicted_slope"], rates.loc["excess"]
    if len(law):
        style.curve(ax, law.n, law.limit_mean / law.n, label="limit law of mean ε(ŵ)", **theory)
    elif predicted is not None and pd.notna(fit.slope):
        height = np.exp(fit.intercept + fit.slope * np.log(fit.n_to)) * (summary.n / fit.n_to) ** predicted
        style.curve(ax, summary.n, height, label=f"predicted slope {wording.slope(predicted)}", **theory)
    if len(bound):
        first = bound.iloc[0]
        label = style.literal(first.claim) + wording.at_delta(first.delta)
        style.curve(ax, bound.n, bound.bound, color=style.INK, label=label)
    log_scale(ax, "xy")
    if len(bound):
        style.shade_vacuous(ax, subject.about["max_excess"])
    ylabel = "excess risk and worst gap" if len(quantities(results)) > 1 else "excess risk"
    return style.finish(ax, subject.label, "sample size n", ylabel)


def plot_limit_law(results: Results, problem: str | None = None, ax: Axes | None = None) -> Axes:
    """A Q–Q plot of n·ε(ŵ) against its limit law, at the least and the largest n."""
    subject = Subject.of_run(results, problem)
    law, trials = subject.rows("limit_quantiles"), subject.finished_trials()
    require(len(law), "this problem has no limit law, which needs a smooth risk with its optimum inside W")
    counts = trials.n.value_counts()
    sizes = counts.index[counts >= FEWEST_FOR_SHAPE]
    require(len(sizes), f"a Q–Q plot needs at least {FEWEST_FOR_SHAPE} trials at some n")
    ax = style.axes(ax)
    reach = 0.0
    for index, n in enumerate(dict.fromkeys([sizes.max(), sizes.min()])):
        seen = law[np.minimum(law.level, 1 - law.level) * counts[n] >= 1]
        measured = np.quantile(n * trials.excess[trials.n == n], seen.level)
        look = style.series(index) | {"linestyle": "none", "markersize": 2.4, "zorder": 3 - index}
        style.curve(ax, seen.value, measured, label=f"n = {wording.whole(n)}", **look)
        reach = max(reach, seen.value.max())
    ends = [law.value.min(), reach]
    style.curve(ax, ends, ends, color=style.INK, linewidth=0.8, label="exact agreement")
    log_scale(ax, "xy")
    return style.finish(ax, subject.label, "quantile of the limit law", "quantile of n·ε(ŵ)")


def plot_cloud(results: Results, problem: str | None = None, ax: Axes | None = None) -> Axes:
    """ε against 2ε̂ at points all over W for one sample, under the theorem's line."""
    subject = Subject.of_run(results, problem)
    cloud = subject.rows("cloud")
    require(len(cloud), "no worst gap was measured. Check a claim of scope uniform")
    cloud = cloud[np.isfinite(cloud.excess + cloud.empirical_excess)]
    require((cloud.excess > 0).any(), "the first sample has no point with a positive excess risk")
    doubled, first = 2 * cloud.empirical_excess, cloud.iloc[0]
    ax = style.axes(ax)
    others = cloud.point == "other"
    dots = {"marker": "o", "markersize": 2, "markeredgewidth": 0, "alpha": 0.6, "linestyle": "none"}
    style.curve(ax, doubled[others], cloud.excess[others], color=style.BLUE, label="points of W", **dots)
    mark_points(ax, cloud.point, doubled, cloud.excess)
    positive = doubled[doubled > 0] if (doubled > 0).any() else cloud.excess[cloud.excess > 0]
    x = np.append(0, np.geomspace(positive.min(), positive.max(), 80))
    if pd.notna(first.bound):
        style.curve(ax, x, x + first.bound, color=style.INK, label="theorem" + wording.at_delta(first.delta))
    gap = (cloud.excess - doubled).max()
    style.curve(ax, x, x + gap, color=style.VERMILION, linestyle=style.DASHES[1], label="ε = 2ε̂ + G₂")
    log_scale(ax, "xy")
    if pd.notna(first.bound):
        style.shade_vacuous(ax, subject.about["max_excess"])
    detail = f"one sample of n = {wording.whole(first.n)}"
    return style.finish(ax, subject.label, "twice the empirical excess, 2ε̂(w)", "excess risk ε(w)", detail)
