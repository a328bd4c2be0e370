"""Carry out a study from its config to its stored tables."""

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import pandas as pd

from fastrates.errors import InputError
from fastrates.study import audit as auditing
from fastrates.study import cost, describe
from fastrates.study import folder as run_folder
from fastrates.study.backends import dask_client
from fastrates.study.config import Study
from fastrates.study.results import Results, stored_trials
from fastrates.study.runner import Observer, measured_columns, run_trials
from fastrates.study.tables import tabulate
from fastrates.study.trial_store import TrialStore

Publish = Callable[[Results], Any]


def _held(out: Path | None) -> AbstractContextManager[None]:
    return contextlib.nullcontext() if out is None else run_folder.locked(out)


def _announce(asked: dict[str, Any], observer: Observer) -> None:
    lines: Iterator[str] = (
        line
        for problem in asked["problems"]
        for line in [*problem["notes"], *(f"Warning: {warning}" for warning in problem["warnings"])]
    )
    for line in dict.fromkeys(lines):
        observer.note(line)


def _heading(study: Study) -> dict[str, Any]:
    return {"format": run_folder.FORMAT, "name": study.name, "seed": study.seed} | describe.environment()


def _earlier(out: Path | None, info: dict[str, Any], names: tuple[str, ...]) -> dict[str, pd.DataFrame]:
    """Tables that the folder already holds; none if any of them is damaged."""
    with contextlib.suppress(InputError):
        return run_folder.read_tables(out, info, names) if out else {}
    return {}


def _without(info: dict[str, Any], key: str, tables: tuple[str, ...]) -> dict[str, Any]:
    kept = {name: types for name, types in info.get("tables", {}).items() if name not in tables}
    return {k: v for k, v in info.items() if k != key} | {"tables": kept}


def conduct_run(
    study: Study,
    out: Path | None,
    jobs: int | None,
    fresh: bool,
    dask: str | None,
    observer: Observer,
    publish: Publish,
) -> Results:
    """`publish` is called on stored results while the folder is still locked."""
    cost.refuse_if_too_large(study, remote=dask is not None)
    describe.check_bounds(study)
    columns = [name for kind in measured_columns(study) for name in kind]
    grid = {"n": list(study.trials), "trials": list(study.trials.values()), "columns": columns}
    asked = _heading(study) | describe.provenance(study) | {"grid": grid}
    _announce(asked, observer)
    problems, store = [problem.id for problem in study.problems], TrialStore(out)
    with dask_client(dask) as client, _held(out):
        earlier = run_folder.take_over(out, study.seed, fresh) if out else {}
        store.resume(study.seed, {(p, n) for p in problems for n in study.trials}, columns, observer.note)
        if out and not earlier.get("finished"):
            run_folder.write_info(out, earlier | asked | {"finished": False})
        run_trials(study, store, jobs, client, observer)

        trials = store.frame(problems, study.trials, columns)
        known_cloud = _earlier(out, earlier, ("cloud",)).get("cloud")
        tables = tabulate(study, trials, store.witnesses(study.trials), known_cloud)
        if out is None:
            return Results(asked, tables | {"trials": trials})
        audit_tables = _earlier(out, earlier, run_folder.AUDIT_TABLES)
        if not audit_tables:
            earlier = _without(earlier, "audit", run_folder.AUDIT_TABLES)
        info = run_folder.save(out, earlier | asked, tables)
        results = Results(info, audit_tables | tables | {"trials": trials}, out)
        publish(results)
    return results


def conduct_audit(
    study: Study,
    out: Path | None,
    choice: auditing.Choice,
    jobs: int | None,
    observer: Observer,
    publish: Publish,
) -> Results:
    """An audit may share a folder with a run, and leaves that run as it is."""
    plan = auditing.plan(study, choice)
    asked = describe.provenance(study)
    _announce(asked, observer)
    for note in plan.notes:
        observer.note(note)
    section = asked | {"r": choice.r, "as_printed": choice.as_printed, "notes": plan.notes}
    with _held(out):
        earlier = run_folder.take_over(out, study.seed, fresh=False) if out else {}
        run_tables = {}
        if out and "grid" in earlier:
            if not earlier.get("finished"):
                raise InputError(f"{out} holds an unfinished run. Finish it first, or choose another --out.")
            run_tables = run_folder.read_tables(out, earlier, run_folder.RUN_TABLES)
            run_tables["trials"] = stored_trials(out, earlier)
        tables = auditing.run(study, plan, jobs, observer)
        info = (earlier if run_tables else _heading(study) | asked) | {"audit": section}
        if out is None:
            return Results(info, tables)
        results = Results(run_folder.save(out, info, tables), run_tables | tables, out)
        publish(results)
    return results
