"""The trials of a run: checksummed Parquet parts under trials/, or only in memory."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fastrates.errors import InputError
from fastrates.problem.identity import digest
from fastrates.study.files import write_atomically
from fastrates.study.parts import Part

PART_NAME = re.compile(r"p[0-9a-f]{11}-n\d+-t\d+\.parquet")
KEY_COLUMNS = ("problem", "n", "trial", "status")
ALWAYS_MEASURED = ("excess", "suboptimality")


def part_files(folder: Path) -> list[Path]:
    return sorted(path for path in (folder / "trials").glob("*.parquet") if PART_NAME.fullmatch(path.name))


def _file_name(part: Part) -> str:
    return f"{part.problem}-n{part.n}-t{part.first:09d}.parquet"


def _checksum(part: Part) -> str:
    values = {name: np.nan_to_num(column, nan=-1.0) for name, column in part.columns.items()}
    heading = json.dumps([part.seed, *part.key, part.records, "".join(part.status)], sort_keys=True)
    return digest(heading, values)


def _table(part: Part, measured: Iterable[str], stop: int) -> pa.Table:
    count = min(stop, part.stop) - part.first
    absent = np.full(count, np.nan)
    return pa.table(
        {
            "problem": pa.repeat(part.problem, count),
            "n": np.full(count, part.n, np.int64),
            "trial": np.arange(part.first, part.first + count, dtype=np.int64),
            "status": pa.array(part.status[:count].tolist(), pa.string()),
            **{name: part.columns.get(name, absent)[:count] for name in measured},
        }
    )


def read_part(path: Path) -> tuple[Part, list[str]] | None:
    """A file's part and the measured columns of its schema; None if the file is damaged."""
    content = path.read_bytes()  # a file that cannot be read at all is not to be taken for a damaged one
    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
        heading = json.loads(table.schema.metadata[b"fastrates"])
        columns = {name: table[name].to_numpy() for name in heading["measured"]}
        status = np.array(table["status"].to_pylist())
        part = Part(*heading["key"], status, columns, heading["records"])
        schema = table.column_names[len(KEY_COLUMNS) :]
        keys_agree = table.select(KEY_COLUMNS).equals(_table(part, [], part.stop))
        intact = keys_agree and heading["checksum"] == _checksum(part) and schema == heading["schema"]
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError):
        return None
    return (part, schema) if intact and path.name == _file_name(part) else None


class TrialStore:
    """The parts of the cells (problem, n) that a study asks for. Other parts stay on disk, unread."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.parts: dict[tuple[str, int, int], Part] = {}
        self._schema: list[str] = list(ALWAYS_MEASURED)

    def resume(
        self,
        seed: int,
        cells: Collection[tuple[str, int]],
        columns: Iterable[str],
        note: Callable[[str], None],
    ) -> None:
        """Take up the stored parts, discard damaged ones, and give every file the same columns."""
        schemas, damaged = {}, []
        for path in part_files(self.folder) if self.folder else []:
            if (found := read_part(path)) is None:
                damaged.append(path)
                continue
            part, schemas[path] = found
            if part.seed != seed:
                raise other_seed(path.parents[1], part.seed, seed)
            if (part.problem, part.n) in cells:
                self.parts[part.key] = part
        for path in damaged:
            note(f"{path} is damaged. Its trials will be simulated again.")
            path.unlink()
        # pandas.read_parquet silently drops a column that the first part lacks.
        extra = {*columns, *(name for schema in schemas.values() for name in schema)} - set(ALWAYS_MEASURED)
        self._schema = [*ALWAYS_MEASURED, *sorted(extra)]
        for path, schema in schemas.items():
            if schema != self._schema and (found := read_part(path)):
                self._write(found[0])

    @classmethod
    def open(cls, folder: Path, cells: Collection[tuple[str, int]]) -> "TrialStore":
        """For reading only."""
        store, prefixes = cls(), {f"{problem}-n{n}" for problem, n in cells}
        for path in part_files(folder):
            if path.name.rpartition("-")[0] in prefixes:
                if (found := read_part(path)) is None:
                    raise InputError(f"{path} is damaged. Run the same command again to simulate it anew.")
                store.parts[found[0].key] = found[0]
        return store

    def add(self, part: Part) -> None:
        if part.key in self.parts:
            part = self.parts[part.key].joined_by(part)
        self._write(part)
        self.parts[part.key] = part

    def _write(self, part: Part) -> None:
        if self.folder is None:
            return
        heading = {
            "key": [part.seed, *part.key],
            "measured": sorted(part.columns),
            "schema": self._schema,
            "records": part.records,
            "checksum": _checksum(part),
        }
        table = _table(part, self._schema, part.stop)
        buffer = pa.BufferOutputStream()
        table = table.replace_schema_metadata({"fastrates": json.dumps(heading, sort_keys=True)})
        pq.write_table(table, buffer, use_dictionary=["problem", "n", "status"], write_statistics=False)
        write_atomically(self.folder / "trials" / _file_name(part), buffer.getvalue().to_pybytes())

    def frame(self, problems: list[str], trials: dict[int, int], columns: Iterable[str]) -> pd.DataFrame:
        """The trials asked for, in order of problem, n and trial."""
        rank, measured = {problem: i for i, problem in enumerate(problems)}, [*ALWAYS_MEASURED, *columns]
        parts = sorted(self.parts.values(), key=lambda part: (rank[part.problem], part.n, part.first))
        tables = [_table(part, measured, trials[part.n]) for part in parts if part.first < trials[part.n]]
        if sum(map(len, tables)) != len(problems) * sum(trials.values()):
            raise InputError("trials/: some parts are missing. Run the same command again to simulate them.")
        return pa.concat_tables(tables).to_pandas()

    def witnesses(self, trials: dict[int, int]) -> dict[tuple[str, int, str], tuple[int, float, list[float]]]:
        """For each problem, n and quantity: the worst trial, its value, and the w that attains it."""
        worst: dict[tuple[str, int, str], tuple[int, float, list[float]]] = {}
        for _, part in sorted(self.parts.items()):
            for quantity, records in part.records.items():
                for trial, w in records:
                    key, value = (
                        (part.problem, part.n, quantity),
                        float(part.columns[quantity][trial - part.first]),
                    )
                    if trial < trials[part.n] and (key not in worst or value > worst[key][1]):
                        worst[key] = (trial, value, w)
        return worst


def other_seed(folder: Path, stored: int, asked: int) -> InputError:
    return InputError(
        f"seed: {folder} holds an experiment with seed {stored}, and this config has seed {asked}. "
        "Choose another --out, or pass --fresh to replace it."
    )
