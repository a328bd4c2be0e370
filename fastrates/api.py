"""The Python entry points: a study, then its report."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from fastrates.problem.problem import Problem
from fastrates.proof.claims import Claim
from fastrates.study import cost
from fastrates.study.audit import Choice
from fastrates.study.conduct import conduct_audit, conduct_run
from fastrates.study.config import load_study
from fastrates.study.config_file import ConfigSource
from fastrates.study.describe import check_bounds, describe_study
from fastrates.study.folder import discard_report, locked
from fastrates.study.replay import Replay, replay_trial
from fastrates.study.results import Results, read_results
from fastrates.study.runner import Observer, check_jobs
from fastrates.study.worker import blas

Folder = str | PathLike[str]


def _publish(results: Results) -> Path:
    from fastrates.report import write_report  # Matplotlib loads only when there is a folder to draw in

    return write_report(results)


def _discard(results: Results) -> None:
    """An earlier report would no longer describe the folder."""
    assert results.folder is not None
    discard_report(results.folder)


def run(
    config: ConfigSource,
    out: Folder | None = None,
    jobs: int | None = None,
    *,
    problems: Sequence[Problem] | None = None,
    claims: Sequence[Claim] = (),
    fresh: bool = False,
    dask: str | None = None,
    report: bool = True,
    observer: Observer | None = None,
) -> Results:
    """Run a config: a path, a shipped name or a mapping. With `out=None` nothing is written.

    `problems` replace the config's own, and `claims` join its claims. Trials already in `out` are reused.
    `jobs` defaults to every core, or to an enclosing joblib.parallel_config. `report=False` skips the figures.
    """
    check_jobs(jobs)
    with blas().limit(limits=1):
        study = load_study(config, problems=problems, claims=claims)
        folder = None if out is None else Path(out)
        publish = _publish if report else _discard
        return conduct_run(study, folder, jobs, fresh, dask, observer or Observer(), publish)


def audit(
    config: ConfigSource,
    out: Folder | None = None,
    jobs: int | None = None,
    *,
    r: float | None = None,
    as_printed: bool = False,
    problems: Sequence[Problem] | None = None,
    report: bool = True,
    observer: Observer | None = None,
) -> Results:
    """Measure both sides of every step of the proof. `r` sets the first shell; `as_printed` takes the lecture's."""
    check_jobs(jobs)
    choice = Choice(r, as_printed)
    with blas().limit(limits=1):
        study = load_study(config, problems=problems)
        folder = None if out is None else Path(out)
        publish = _publish if report else _discard
        return conduct_audit(study, folder, choice, jobs, observer or Observer(), publish)


def describe(
    config: ConfigSource, *, problems: Sequence[Problem] | None = None, claims: Sequence[Claim] = ()
) -> dict[str, Any]:
    """Each problem's constants, the n from which each claim says anything, and an estimate of the run's cost."""
    with blas().limit(limits=1):
        study = load_study(config, problems=problems, claims=claims)
        cost.refuse_if_too_large(study)
        check_bounds(study)
        return describe_study(study)


def replay(folder: Folder, n: float, trial: int, problem: str | Problem | None = None) -> Replay:
    """Rebuild one stored trial. `problem` is an id or a label, or the object if it was built in Python."""
    with blas().limit(limits=1):
        return replay_trial(Path(folder), n, trial, problem)


def load(folder: Folder) -> Results:
    """The results stored in a folder."""
    return read_results(Path(folder))


def redraw(folder: Folder) -> Path:
    """Draw a folder's figures and page again from its stored tables, and return the page's path."""
    results = load(folder)
    with locked(Path(folder)):
        return _publish(results)
