"""Reading a table whole, or a few of its columns in batches."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evenscan.errors import InputError
from evenscan.sheets import delimited
from evenscan.sheets.headers import Wanted, find_column, name_columns, unnamed
from evenscan.sheets.values import with_decimal_points

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
BATCH_ROWS = 250_000
MAX_BYTES = 4_000_000_000  # for a table that is read whole
UNIT = re.compile(r"-|[(\[].{1,12}[)\]]|years?|yrs?|days?|months?|[mck][mgl]|ms|M?Hz|%|W/kg", re.I)
SUMMARY = re.compile(r"(grand )?totals?:?|sum|mean|average", re.I)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Begin any `InputError` of the block with the file or setting that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def read_table(
    path: Path | str, columns: Iterable[str] = (), *, hints: Iterable[str] = ()
) -> pd.DataFrame:
    """Read a CSV, TSV, workbook or parquet table.

    Cells of text files and workbooks come back as trimmed text, so that leading zeros survive,
    and blanks as nulls. `columns` are required. They are found whatever their case or spacing,
    and take the names asked for. `hints` are names that only help to find the header.
    """
    path, required = Path(path), list(dict.fromkeys(columns))
    wanted = {name: [name] for name in required}
    with _opening(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError("The table is over 4 GB. Keep only the columns that you need.")
        if path.suffix.lower() == ".parquet":
            frame = pd.read_parquet(path)
            frame = frame.reset_index(drop=not any(frame.index.names))
            frame.attrs = {}
            header = list(map(str, frame.columns))
            frame.columns = pd.Index(name_columns(header, wanted, required))
        else:
            clues = {**{name: [name] for name in hints}, **wanted}
            header, *blocks = _text_blocks(path, clues, None, errors="strict")
            names = name_columns(header, wanted, required)
            frame = _tidy(pa.concat_tables(blocks).rename_columns(names), header)
        if frame.empty:
            raise InputError("The table has a header but no rows. Export it again.")
        for name in required:  # two spellings of one column
            if name not in frame:
                frame[name] = frame[find_column(frame.columns, name)]
    return frame


def read_batches(
    path: Path, wanted: Wanted, required: Sequence[str], setting: str | None = None
) -> Iterator[pd.DataFrame]:
    """Yield the `wanted` columns of a table of any size as text, leaving out those it lacks.

    `wanted` gives each column's possible names. There is always a first batch, if an empty one.
    Its `attrs` give the names in the file. `setting` is where users can name a missing column.
    """
    with _opening(path):
        if path.suffix.lower() == ".parquet":
            source = _parquet_blocks(path, wanted)
        else:  # a stray byte in some comment must not cost an export of millions of rows
            source = _text_blocks(path, wanted, wanted, errors="replace")
        header = next(source)
        name_columns(header, wanted, required, setting)
        found = {name: find_column(header, *spellings) for name, spellings in wanted.items()}
        places = {name: str(header.index(cell)) for name, cell in found.items() if cell}
        blocks = (pa.table({name: _trimmed(b[at]) for name, at in places.items()}) for b in source)
        for block in _gathered(blocks):
            batch = block.to_pandas(use_threads=False)
            if all(column.null_count for column in block.columns):
                batch = batch.dropna(how="all", ignore_index=True)
            batch.attrs = found
            yield batch


def _gathered(blocks: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Join blocks into batches, in which the work per distinct value is shared by more rows."""
    for block in blocks:
        while block.num_rows < BATCH_ROWS and (more := next(blocks, None)) is not None:
            block = pa.concat_tables([block, more])
        yield block


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    with naming(path):
        if not path.is_file():
            what = "This is a folder, not a table" if path.is_dir() else "There is no such file"
            raise InputError(f"{what}. Check the path.")
        try:
            yield
        except UnicodeError as error:
            raise InputError(
                "It is not UTF-8 text. Save it as 'CSV UTF-8' or xlsx, with the matching suffix."
            ) from error
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"It cannot be read ({error}). Export it again.") from error


def _places(header: Sequence[str], only: Wanted | None) -> list[int]:
    if only is None:
        return list(range(len(header)))
    found = {find_column(header, *spellings) for spellings in only.values()}
    return [place for place, name in enumerate(header) if name in found]


def _parquet_blocks(path: Path, only: Wanted) -> Iterator[pa.Table]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        yield (header := file.schema_arrow.names)
        places = _places(header, only)
        schema = pa.schema({str(place): pa.string() for place in places})
        if not file.metadata.num_rows:
            yield schema.empty_table()
        for batch in file.iter_batches(1 << 17, columns=[header[place] for place in places]):
            yield pa.Table.from_batches([batch]).rename_columns(schema.names).cast(schema)


def _text_blocks(path: Path, clues: Wanted, only: Wanted | None, errors: str) -> Iterator[pa.Table]:
    """Yield the header, then at least one block of rows whose columns are named by position."""
    if path.suffix.lower() in WORKBOOKS:
        from evenscan.sheets.workbook import read_sheet

        header, rows = read_sheet(path, clues, every=only is not None)
        yield header
        yield delimited.as_block(rows, _places(header, only))
        return
    with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig", errors=errors) as file:
        layout, start = delimited.read_layout(file, clues)
        yield layout.header
        yield from delimited.read_blocks(file, layout, start or "\n", _places(layout.header, only))


def _trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    # Read as signed, the bytes of every kind of space are at most 32. Codes and dates have none.
    stored = (np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in cells.chunks)
    if any(data.min(initial=127) <= 32 for data in stored):
        cells = pc.utf8_trim_whitespace(cells)
    blank = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(blank, None, cells) if pc.any(blank).as_py() else cells


def _tidy(table: pa.Table, header: Sequence[str]) -> pd.DataFrame:
    """Drop what is not data: empty rows and columns, repeated headers, units and totals."""
    columns = {}
    for number, name in enumerate(table.column_names, 1):
        cells = _trimmed(table[name])
        if pc.any(pc.starts_with(cells, "'")).as_py():  # the guard that `write_table` adds
            cells = pc.replace_substring_regex(cells, r"^'([=+\-@])", r"\1")
        if name != unnamed(number) or cells.null_count < len(cells):
            columns[name] = cells
    frame: pd.DataFrame = pa.table(columns).to_pandas(use_threads=False)
    keep = reduce(pc.or_, map(pc.is_valid, columns.values())).to_numpy().copy()
    names = [cell.strip() for cell in header if cell.strip()]
    if len(names) > 1:
        first = frame.iloc[:, 0]
        for row in first.index[(first == names[0]) & (frame.iloc[:, 1] == names[1])]:
            keep[row] = False
        for row in keep.nonzero()[0][:1]:
            keep[row] = not all(map(UNIT.fullmatch, frame.iloc[row].dropna()))
        for row in keep.nonzero()[0][-1:]:
            word = str(first.iloc[row])
            keep[row] = not (SUMMARY.fullmatch(word) and (first == word).sum() == 1)
    return with_decimal_points(frame if keep.all() else frame[keep].reset_index(drop=True))
