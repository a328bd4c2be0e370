"""Which figures a report holds, how to read each, and their files."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from fastrates.report import claim_plots, proof_plots, shell_plots, style, sweep_plots, trial_plots
from fastrates.report.selection import Description, NothingToDraw, Subject
from fastrates.study.files import write_atomically
from fastrates.study.folder import FIGURE_LIST
from fastrates.study.results import Results

DPI = 220
AXES_HEIGHT, PADDING = 2.1, 0.06  # inches
# Journals refuse Matplotlib's default Type 3 fonts.
FILE_STYLE = ["default", {"pdf.fonttype": 42}]


class Kind(NamedTuple):
    plot: Callable[..., Axes]
    title: str
    caption: str

    @property
    def stem(self) -> str:
        return self.plot.__name__.removeprefix("plot_").replace("_", "-")


class Picture(NamedTuple):
    name: str
    kind: Kind
    png: bytes
    pdf: bytes


RATE = Kind(
    trial_plots.plot_rate,
    "The rate",
    "Points are means over the trials, and bands hold the middle 90% of them. Coloured lines are fitted over "
    "the n that they span: a slope of −1 is fast, and −0.5 slow. The dotted line is the limit law's mean or, "
    "without one, the slope that the Bernstein exponent predicts. A bound says nothing in the grey region.",
)
BOUNDS = Kind(
    claim_plots.plot_bounds,
    "The bounds against the truth",
    "A claim is right where its line lies above the black points of the quantity that it bounds, and the "
    "distance between them is its looseness. Bars are 90% intervals. In the grey region a bound says "
    "nothing.",
)
CLOUD = Kind(
    trial_plots.plot_cloud,
    "One sample, all over W",
    "Each dot is one w. The theorem says that all of them lie below its line at once. The dashed line is the "
    "lowest of that form that would do for this sample, and touches the witness. At ŵ alone, ε̂ is 0 and the "
    "factor 2 plays no part.",
)
CONSTANT = Kind(
    claim_plots.plot_constant,
    "The constant needed",
    "The least leading constant with which each claim would hold at each n, with its 90% interval; the "
    "dashed line of its colour is the constant that it states. A level curve means that the bound has the "
    "right rate. A bound with no leading constant shows the factor by which it could be multiplied.",
)
TAIL = Kind(
    claim_plots.plot_tail,
    "The tail",
    "The value that a share δ of the trials exceed at the largest n, and the bounds on it, all times n. A "
    "bound with the right dependence on δ runs parallel to the dots. Those on the right rest on a few "
    "trials each.",
)
VIOLATIONS = Kind(
    claim_plots.plot_violations,
    "Violations",
    "The share of trials that exceed each bound, with exact limits. A claim holds where its bar ends below "
    "δ, and is refuted where it starts above δ, unless it is vacuous there. Claims stand side by side at "
    "each n.",
)
LIMIT_LAW = Kind(
    trial_plots.plot_limit_law,
    "The limit law",
    "Quantiles of n·ε(ŵ) against those of its limit ½ Σ mᵢ χ²₁. Points on the line agree with the law, as "
    "they should at large n. The ends rest on a few trials each, and scatter most.",
)
SWEEP = Kind(
    sweep_plots.plot_sweep,
    "The sweep",
    "Filled points are measured at the largest n, with 90% intervals, and open points are the bound. Where "
    "they move together, the bound depends on the swept key as the truth does.",
)
GROWTH = Kind(
    sweep_plots.plot_growth,
    "The effect of λ",
    "The same values against each problem's λ. Other constants, such as L, change along with λ, so a bound "
    "in 1/λ need not be a straight line.",
)
SLOPES = Kind(
    sweep_plots.plot_slopes,
    "Fitted and predicted slopes",
    "A slope of −1 is fast, and −0.5 slow. The estimated Bernstein exponent β predicts a slope of −1/(2 − "
    "β) for large n; an optimum on the boundary of W can do better. A row without a dot has no fitted "
    "slope.",
)
WATERFALL = Kind(
    proof_plots.plot_waterfall,
    "Where the proof loses",
    "Reading down, one more bound in the proof gives way to its measured value, and the constant is solved "
    "for again. The longest bar is the step that loses most, and the last dot is the constant that the "
    "trials need.",
)
SHELLS = Kind(
    shell_plots.plot_shells,
    "The shells on W",
    "Shell k holds the w whose excess risk is at most r·4ᵏ and that lie in no earlier shell. The proof "
    "weighs it by 4⁻ᵏ. The ERM and the witness are those of the first sample.",
)
LINE = Kind(
    shell_plots.plot_line,
    "Growth along a line",
    "The excess risk along a line through w̄ stays above the quadratic: that is the hypothesis λ > 0, and it "
    "confines each shell, here a coloured band, to a small ball.",
)
PEELING = Kind(
    proof_plots.plot_peeling,
    "The peeling sum",
    "Points are each shell's weighted complexity and its bound, with bars over the range of the samples. "
    "They halve from shell to shell, so their running sums level off. Peeling bounds the dotted line by "
    "the sum.",
)
COMPLEXITY = Kind(
    proof_plots.plot_complexity,
    "The local complexity",
    "ψ(r) is the Rademacher complexity of the excess losses with ε(w) ≤ r. It levels off at the global "
    "complexity once r covers W. Its fixed point, on the diagonal, sets the scale of the fast rate.",
)
FIXED_POINT = Kind(
    proof_plots.plot_fixed_point,
    "Local against global",
    "The global complexity should fall with slope −0.5, and the fixed point with slope −1: the slow rate and "
    "the fast. Bars are two standard errors, and lines are fitted over the n that they span.",
)
AUDIT = (WATERFALL, SHELLS, LINE, PEELING, COMPLEXITY, FIXED_POINT)


def _draw(name: str, kind: Kind, results: Results, **choices: Any) -> Iterator[Picture]:
    """The figure, if the results hold what it needs."""
    with matplotlib.style.context(FILE_STYLE):
        figure = Figure(figsize=(style.WIDTH, AXES_HEIGHT), dpi=DPI)
        renderer = FigureCanvasAgg(figure).get_renderer()
        try:
            ax = kind.plot(results, ax=figure.add_axes((0, 0, 1, 1)), **choices)
        except NothingToDraw:
            return
        # One measurement fits the axes to a column; a layout engine would draw each file twice.
        labels = ax.yaxis.get_tightbbox(renderer)
        left = max(0.55, (ax.bbox.x0 - labels.x0) / DPI + PADDING if labels else 0) / style.WIDTH
        ax.set_position((left, 0, 0.96 - left, 1))
        column = Bbox([[0, 0], [style.WIDTH, AXES_HEIGHT]])
        frame = Bbox.union([column, figure.get_tightbbox(renderer).padded(0.01, PADDING)])
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", bbox_inches=frame, pil_kwargs={"compress_level": 3})
        figure.savefig(pdf, format="pdf", bbox_inches=frame, metadata={"CreationDate": None})
    yield Picture(name, kind, png.getvalue(), pdf.getvalue())


def of_problem(subject: Subject, kinds: tuple[Kind, ...]) -> list[Picture]:
    problem = subject.about["problem"]
    return [
        picture
        for kind in kinds
        for picture in _draw(f"{kind.stem}-{problem}", kind, subject.results, problem=problem)
    ]


def run_kinds(subject: Subject) -> tuple[Kind, ...]:
    """With one claim, the rate plot already sets its bound against the truth."""
    rivals = (BOUNDS,) * (subject.rows("claims").claim.nunique() > 1)
    return (RATE, *rivals, CLOUD, CONSTANT, TAIL, VIOLATIONS, LIMIT_LAW)


def of_sweep(results: Results, problems: list[Description]) -> list[Picture]:
    if len(problems) < 2:
        return []
    keys, pictures = sweep_plots.numeric_keys(problems), [*_draw(SWEEP.stem, SWEEP, results)]
    for key in keys[1:]:  # the schema has checked these, so they are no user's text
        pictures += _draw(f"{SWEEP.stem}-{key.partition('.')[2]}", SWEEP, results, key=key)
    if keys:
        pictures += _draw(GROWTH.stem, GROWTH, results)
    return [*pictures, *_draw(SLOPES.stem, SLOPES, results)]


def save(folder: Path, pictures: list[Picture]) -> None:
    files = {f"{each.name}.{form}": getattr(each, form) for each in pictures for form in ("png", "pdf")}
    # The list comes first, so that an interrupted report leaves no figure that the next would not remove.
    write_atomically(folder / "figures" / FIGURE_LIST, "".join(f"{name}\n" for name in files).encode())
    for name, content in files.items():
        write_atomically(folder / "figures" / name, content)
