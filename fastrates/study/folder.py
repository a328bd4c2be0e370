"""A run's folder: who may write to it, its run.json, and its tables."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from fastrates.errors import InputError
from fastrates.study.files import TEMPORARY, column_types, read_table, write_atomically, write_table
from fastrates.study.trial_store import other_seed, part_files

FORMAT = 1
RUN_TABLES = (
    *("summary", "verdicts", "claims", "rates", "witnesses"),
    *("limit_law", "limit_quantiles", "tails", "cloud"),
)
AUDIT_TABLES = (
    *("audit", "audit_steps", "waterfall", "complexity", "fixed_points", "complexity_rates"),
    *("audit_map", "audit_line"),
)
FIGURE_LIST = ".fastrates-figures"  # in figures/: the names of the files there that are ours


def read_info(folder: Path) -> dict[str, Any] | None:
    """The folder's run.json; None if there is none, or it is not one of ours."""
    try:
        info = json.loads((folder / "run.json").read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(info, dict) or "format" not in info or "versions" not in info:
        return None
    if info["format"] != FORMAT:
        raise InputError(
            f"{folder / 'run.json'} has format {info['format']}, which is newer than the format {FORMAT} that "
            "this fastrates reads. Upgrade fastrates, or choose another folder."
        )
    return info


def write_info(folder: Path, info: dict[str, Any]) -> None:
    write_atomically(folder / "run.json", json.dumps(info, indent=1, allow_nan=False).encode())


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The operating system holds the lock, so it ends with the process, however that ends."""
    lock = FileLock(folder / ".fastrates.lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"{folder} is in use by another run. Wait for it, or choose another --out."
        ) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"--out: cannot write to the folder {folder} ({reason}). Choose another.") from None
    try:
        yield
    finally:
        lock.release()


def take_over(folder: Path, seed: int, fresh: bool) -> dict[str, Any]:
    """Check that a locked folder is ours to write, and return the run.json to build on."""
    info = read_info(folder)
    ours = [
        folder / name
        for name in ("run.json", "report.html", *(f"{t}.csv" for t in RUN_TABLES + AUDIT_TABLES))
    ]
    if info is None and not part_files(folder):
        for path in filter(os.path.lexists, ours):
            raise InputError(f"{path} was not written by fastrates. Move it away, or choose another --out.")
    if fresh:
        remove_figures(folder)
        if info is not None:  # until the last part is gone, the folder is still the old experiment
            write_info(folder, info | {"finished": False})
            ours = [
                *ours[:2],
                *(
                    folder / f"{name}.csv"
                    for name in info.get("tables", {})
                    if name in RUN_TABLES + AUDIT_TABLES
                ),
            ]
        for path in [*part_files(folder), *reversed(ours)]:
            path.unlink(missing_ok=True)
        info = None
    elif info is not None and info.get("seed", seed) != seed:
        raise other_seed(folder, info["seed"], seed)
    for subfolder in (".", "trials", "figures"):
        for path in (folder / subfolder).glob(f".*{TEMPORARY}"):
            path.unlink()
    return info or {}


def remove_figures(folder: Path) -> None:
    listing = folder / "figures" / FIGURE_LIST
    if listing.is_file():
        for name in listing.read_text(encoding="utf-8").splitlines():
            if name.endswith((".png", ".pdf")):
                (listing.parent / Path(name).name).unlink(missing_ok=True)
        listing.unlink()


def discard_report(folder: Path) -> None:
    remove_figures(folder)
    (folder / "report.html").unlink(missing_ok=True)


def save(folder: Path, info: dict[str, Any], tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    """Write tables and then run.json, so that a folder is never taken for finished when it is half new."""
    info = info | {"tables": info.get("tables", {}) | {name: column_types(t) for name, t in tables.items()}}
    write_info(folder, info | {"finished": False})
    for name, table in tables.items():
        write_table(folder / f"{name}.csv", table)
    write_info(folder, info | {"finished": True})
    return info | {"finished": True}


def read_tables(folder: Path, info: dict[str, Any], names: tuple[str, ...]) -> dict[str, pd.DataFrame]:
    """Those of the named tables that run.json lists."""
    tables = {}
    for name in (name for name in names if name in info.get("tables", {})):
        try:
            tables[name] = read_table(folder / f"{name}.csv", info["tables"][name])
        except (OSError, ValueError):
            raise InputError(
                f"{folder / name}.csv is missing or damaged. Repeat the command that wrote it; "
                "no stored trial will be simulated again."
            ) from None
    return tables
