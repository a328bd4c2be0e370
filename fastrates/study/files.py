"""Writing files whole or not at all, and CSV in which text stays text."""

import contextlib
import os
import re
from pathlib import Path

import pandas as pd

from fastrates.errors import RunError

TEMPORARY = ".fastrates-tmp"
# A spreadsheet takes a cell that starts like this for a formula. The apostrophe makes the escape reversible.
_FORMULA_START = re.compile(r"^(?=\s*[=+\-@]|['\t\r])")


def write_atomically(path: Path, content: bytes) -> None:
    # The leading dot hides a half-written part from pandas.read_parquet.
    temporary = path.with_name(f".{path.name}{TEMPORARY}")
    try:
        path.parent.mkdir(exist_ok=True)
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise RunError(
            f"Cannot write {path}: {error.strerror}. Finished trials are kept; "
            "free some space or mend the folder, then run the same command again."
        ) from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def safe_name(name: str) -> str:
    """A user's name as one harmless component of a path."""
    return re.sub(r"[^\w.-]+", "-", name)[:60].strip(".-") or "study"


def column_types(table: pd.DataFrame) -> dict[str, str]:
    kinds = {"f": "float64", "i": "int64", "b": "bool"}
    return {str(name): kinds.get(dtype.kind, "text") for name, dtype in table.dtypes.items()}


def write_table(path: Path, table: pd.DataFrame) -> None:
    text = [name for name, kind in column_types(table).items() if kind == "text"]
    escaped = table.assign(
        **{name: table[name].map(lambda cell: _FORMULA_START.sub("'", cell)) for name in text}
    )
    write_atomically(path, escaped.to_csv(index=False, lineterminator="\n").encode())


def read_table(path: Path, types: dict[str, str]) -> pd.DataFrame:
    table = pd.read_csv(
        path,
        usecols=list(types),
        dtype={name: str if kind == "text" else kind for name, kind in types.items()},
        keep_default_na=False,
        na_values={name: [""] for name, kind in types.items() if kind == "float64"},
        float_precision="round_trip",
    )
    return table.assign(
        **{name: table[name].str.removeprefix("'") for name in types if types[name] == "text"}
    )
