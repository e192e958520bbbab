"""Arrays and frames to Table messages, and back.

Numbers cross as packed bytes, since protobuf's own accessors take them one at a time.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from . import api

Rows: TypeAlias = pd.DataFrame | ArrayLike
_CHUNK_VALUES = 1 << 17


def _put_numbers(target: Any, values: NDArray[Any]) -> None:
    narrow = np.can_cast(values.dtype, np.float32)
    data = np.ascontiguousarray(values, "<f4" if narrow else "<f8")
    field = target.DESCRIPTOR.fields_by_name["floats" if narrow else "doubles"]
    length = [
        data.nbytes >> shift & 0x7F | (0x80 if shift < 28 else 0) for shift in range(0, 35, 7)
    ]
    target.MergeFromString(bytes([field.number << 3 | 2, *length]) + data.data.cast("B"))


def _take_cells(column: Any) -> NDArray[Any]:
    if column.strings:
        return np.array([cell or None for cell in column.strings], object)
    count, kind = (
        (len(column.floats), np.float32) if column.floats else (len(column.doubles), np.float64)
    )
    for other in ("name", "alias", "auxiliary"):
        column.ClearField(other)
    data = column.SerializeToString()
    return np.frombuffer(data, kind, count, len(data) - count * np.dtype(kind).itemsize)


def _cells(series: pd.Series) -> NDArray[Any]:
    """Numbers with NaN for a gap, or else objects."""
    if series.dtype.kind not in "biuf":
        return np.asarray(series, object)
    return np.asarray(series if isinstance(series.dtype, np.dtype) else series.astype(float))


def _add_column(table: Any, name: str, cells: NDArray[Any], auxiliary: bool) -> None:
    column = table.columns.add(name=name, auxiliary=auxiliary)
    if cells.dtype.kind in "biuf":
        _put_numbers(column, cells)
    if cells.dtype.kind not in "biuf" or (
        cells.dtype.kind != "f" and np.abs(cells.astype(float)).max() >= 2**53
    ):
        column.strings.extend(map(str, np.where(pd.isna(cells), "", cells).tolist()))


def chunks(rows: Rows, extra: Mapping[str, ArrayLike] = {}) -> Iterator[Any]:
    """`extra` columns, such as labels, go beside the rows and are never features."""
    frame = (
        rows
        if isinstance(rows, pd.DataFrame)
        else pd.DataFrame(np.atleast_2d(np.asarray(rows).T).T, copy=False)
    )
    if frame.empty:
        raise api.Error("the table has no rows or no columns", "INVALID_ARGUMENT")
    named = not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    names = [str(name) if named else "" for name in frame.columns]
    kinds = set(frame.dtypes)
    # A named column of integers may hold row numbers, which the service looks for in columns alone.
    dense = all(
        isinstance(kind, np.dtype)
        and kind.kind in "biuf"
        and (kind.kind == "f" or kind.itemsize < 4 or not named)
        for kind in kinds
    )
    block = frame.to_numpy(np.result_type(*kinds)) if dense else None
    columns = (
        []
        if dense
        else [
            (name, _cells(frame.iloc[:, j].infer_objects()), False) for j, name in enumerate(names)
        ]
    )
    for name, values in extra.items():
        columns.append((name, _cells(pd.Series(np.asarray(values).ravel())), True))
        if len(columns[-1][1]) != len(frame):
            raise api.Error(
                f"there are {len(frame)} rows but {len(columns[-1][1])} values of {name}",
                "INVALID_ARGUMENT",
            )
    step = max(1, _CHUNK_VALUES // frame.shape[1])

    def chunk(begin: int) -> Any:
        table = api.message("Table")
        if block is not None:
            table.dense.width = block.shape[1]
            table.dense.names.extend(names if named else [])
            _put_numbers(table.dense, block[begin : begin + step])
        for name, cells, auxiliary in columns:
            _add_column(table, name, cells[begin : begin + step], auxiliary)
        return table

    return map(chunk, range(0, len(frame), step))


def frame_of(tables: Iterable[Any]) -> pd.DataFrame:
    names: list[str] = []
    parts = []
    for table in tables:
        names = [column.name for column in table.columns]
        parts.append([_take_cells(column) for column in table.columns])
    columns = {j: np.concatenate(cells) for j, cells in enumerate(zip(*parts, strict=True))}
    return pd.DataFrame(columns, copy=False).set_axis(names, axis=1)
