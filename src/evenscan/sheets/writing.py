"""Writing a table by its suffix, so that no text in it runs as a spreadsheet formula."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evenscan.errors import InputError
from evenscan.sheets.values import typed
from evenscan.storage import replacing

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384


def check_output(path: Path, *inputs: Path) -> None:
    """Refuse, before any work is done, a path that is no table's or that is one of the inputs."""
    if path.is_dir() or path.suffix.lower() not in (*SEPARATORS, ".xlsx", ".parquet"):
        raise InputError(
            f"Cannot write a table to {path}. Name a .csv, .tsv, .xlsx or .parquet file."
        )
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, which would be lost. Write to another file.")


def write_table(frame: pd.DataFrame, path: Path | str) -> None:
    """Write `frame` whole or not at all, as CSV, TSV, xlsx or parquet."""
    path = Path(path)
    check_output(path)
    suffix = path.suffix.lower()
    with replacing(path) as temporary:
        if suffix == ".parquet":
            frame.to_parquet(temporary, index=False)
        elif suffix == ".xlsx":
            _write_workbook(_printable(frame), temporary)
        else:
            _write_text(_printable(frame), temporary, SEPARATORS[suffix])


def _printable(frame: pd.DataFrame) -> pd.DataFrame:
    """Spell out the bytes, lists and other objects that a parquet table may hold."""

    def text(cell: object) -> str:
        return cell.hex() if isinstance(cell, bytes) else str(cell)

    frame = frame.copy(deep=False)
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = frame[name].map(text, na_action="ignore")
    return frame


def _write_text(frame: pd.DataFrame, path: Path, separator: str) -> None:
    header = _fields(pd.Series(frame.columns.astype("str")), separator).to_pylist()
    columns = [_fields(cells, separator) for _, cells in frame.items()]
    lines = pc.binary_join_element_wise(*columns, pa.scalar(separator, pa.large_string()))
    text = "\n".join([separator.join(header), *lines.to_pylist(), ""])
    path.write_text(text, encoding="utf-8", newline="")


def _fields(cells: pd.Series, separator: str) -> pa.Array:
    if cells.dtype.kind in "iuf":
        return pa.array(cells).cast(pa.large_string()).fill_null("")
    codes, distinct = pd.factorize(cells)
    texts = pa.array(distinct.astype("str"), pa.large_string())
    number = pc.match_substring_regex(texts, r"^[-+][\d.,]+([eE][-+]?\d+)?$")
    texts = pc.if_else(number, texts, pc.replace_substring_regex(texts, r"^\s*[=+\-@].", r"'\0"))
    needs_quotes = f'(?s)^.*["\r\n{separator};].*$'
    texts = pc.replace_substring_regex(
        pc.replace_substring(texts, '"', '""'), needs_quotes, r'"\0"'
    )
    return texts.take(pa.array(codes, mask=codes < 0)).fill_null("")


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(frame) >= SHEET_ROWS or frame.shape[1] > SHEET_COLUMNS:
        raise InputError("The table is larger than a worksheet. Write it as .csv or .parquet.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        text.data_type = "s"  # openpyxl takes text that starts with "=" for a formula
        return text

    columns = []
    for _, cells in frame.items():
        if isinstance(cells.dtype, pd.DatetimeTZDtype):
            cells = cells.astype("str")  # a worksheet has no time zones
        elif (read := typed(cells)).nunique() == cells.nunique():
            cells = read
        columns.append(cells.astype(object).where(cells.notna(), None))
    for row in (map(str, frame.columns), *zip(*columns, strict=True)):
        sheet.append([cell(value) for value in row])
    book.save(path)
