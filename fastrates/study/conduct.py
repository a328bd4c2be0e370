"""Carry out a study from its config to its stored tables."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from fastrates.errors import InputError
from fastrates.study import audit as auditing
from fastrates.study import cost, describe, ownership
from fastrates.study import folder as run_folder
from fastrates.study.cluster import dask_client, enclosing_client
from fastrates.study.config import Study
from fastrates.study.folder import AUDIT_TABLES, RUN_TABLES
from fastrates.study.results import Results, read_results, stored_trials
from fastrates.study.runner import Observer, measured_columns, run_trials
from fastrates.study.tables import tabulate
from fastrates.study.trial_store import TrialStore

# Draws the report of stored results. It is called while the folder is still locked.
Publish = Callable[[Results], Path]


@contextlib.contextmanager
def _held(
    out: Path | None, seed: int, tables: tuple[str, ...], report: bool, fresh: bool = False
) -> Iterator[dict[str, Any]]:
    """Lock a folder for writing `tables`, and give the run.json to build on."""
    if out is None:
        yield {}
        return
    wanted = (out, None if fresh else seed, tables, report, tables == RUN_TABLES)
    ownership.check_free(*wanted)  # first, so that a refused folder does not even gain a lock file
    with run_folder.locked(out):
        yield ownership.take_over(out, ownership.check_free(*wanted), fresh)


def _announce(asked: dict[str, Any], observer: Observer) -> None:
    lines: Iterator[str] = (
        line
        for problem in asked["problems"]
        for line in describe.remarks(problem["notes"], problem["warnings"])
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


def _without_audit(out: Path, info: dict[str, Any]) -> dict[str, Any]:
    listed = info.get("tables", {})
    for name in listed.keys() & set(AUDIT_TABLES):
        (out / f"{name}.csv").unlink(missing_ok=True)
    kept = {name: types for name, types in listed.items() if name not in AUDIT_TABLES}
    return {key: value for key, value in info.items() if key != "audit"} | {"tables": kept}


def _note_versions(earlier: dict[str, Any], now: dict[str, str], observer: Observer) -> None:
    then = earlier.get("versions", now)
    names = [name for name in ("fastrates", "numpy", "scipy") if then.get(name) != now[name]]
    if names:
        observer.note(
            f"The stored trials were made with {', '.join(f'{name} {then.get(name)}' for name in names)}, "
            "so their last digits may differ from a new run's. --fresh simulates them all again."
        )


def _store(
    out: Path,
    info: dict[str, Any],
    new: dict[str, pd.DataFrame],
    others: dict[str, pd.DataFrame],
    publish: Publish | None,
) -> Results:
    ownership.discard_report(out, info)  # it would no longer describe the folder
    results = Results(run_folder.save(out, info | {"report": publish is not None}, new), others | new, out)
    if publish is not None:
        publish(results)
    return results


def conduct_run(
    study: Study,
    out: Path | None,
    jobs: int | None,
    fresh: bool,
    dask: str | None,
    observer: Observer,
    publish: Publish | None,
) -> Results:
    cost.refuse_if_too_large(study, remote=dask is not None or enclosing_client() is not None)
    describe.check_bounds(study)
    columns = [name for kind in measured_columns(study) for name in kind]
    grid = {"n": list(study.trials), "trials": list(study.trials.values()), "columns": columns}
    asked: dict[str, Any] = _heading(study) | describe.provenance(study) | {"grid": grid}
    _announce(asked, observer)
    problems, store = [problem.id for problem in study.problems], TrialStore(out)
    with dask_client(dask) as client, _held(out, study.seed, RUN_TABLES, bool(publish), fresh) as earlier:
        store.resume(study.seed, {(p, n) for p in problems for n in study.trials}, columns, observer.note)
        if store.parts:
            _note_versions(earlier, asked["versions"], observer)
        if out and not earlier.get("finished"):
            run_folder.write_info(out, earlier | asked | {"finished": False})
        run_trials(study, store, jobs, client, observer)

        trials = store.frame(problems, study.trials, columns)
        known_cloud = _earlier(out, earlier, ("cloud",)).get("cloud")
        tables = tabulate(study, trials, store.witnesses(study.trials), known_cloud)
        if out is None:
            return Results(asked, tables | {"trials": trials})
        audit_tables = _earlier(out, earlier, AUDIT_TABLES)
        kept = earlier if audit_tables else _without_audit(out, earlier)
        return _store(out, kept | asked, tables, audit_tables | {"trials": trials}, publish)


def conduct_audit(
    study: Study,
    out: Path | None,
    choice: auditing.Choice,
    jobs: int | None,
    observer: Observer,
    publish: Publish | None,
) -> Results:
    """An audit may share a folder with a run, and leaves that run as it is."""
    plan = auditing.plan(study, choice)
    asked = describe.provenance(study)
    _announce(asked, observer)
    for note in plan.notes:
        observer.note(note)
    section = asked | {"r": choice.r, "as_printed": choice.as_printed, "notes": plan.notes}
    with _held(out, study.seed, AUDIT_TABLES, bool(publish)) as earlier:
        run_tables = {}
        if out and "grid" in earlier:
            if not earlier.get("finished"):
                raise InputError(f"{out} holds an unfinished run. Finish it first, or choose another --out.")
            run_tables = run_folder.read_tables(out, earlier, RUN_TABLES)
            run_tables["trials"] = stored_trials(out, earlier)
        tables = auditing.run(study, plan, jobs, observer)
        info = (earlier if run_tables else earlier | _heading(study) | asked) | {"audit": section}
        if out is None:
            return Results(info, tables)
        return _store(out, info, tables, run_tables, publish)


def republish(folder: Path, publish: Publish) -> Path:
    run_folder.require_info(folder)  # before locking, which would create a mistyped folder
    with run_folder.locked(folder):
        results = read_results(folder)
        ownership.check_free(folder, None, (), report=True)
        results.info["report"] = True
        run_folder.write_info(folder, results.info)
        return publish(results)
