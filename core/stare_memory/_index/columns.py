"""Log rows kept in Arrow, and NumPy views of their columns that catch up when asked for."""

from __future__ import annotations

import bisect
import json
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache
from numpy.typing import DTypeLike, NDArray

from .growing import Growing, Mask, Positions, lengths_of

MISSING: Any = type("Missing", (), {"__repr__": lambda _: "MISSING"})()

_LARGEST_MERGE_BYTES = 2**25


class Chunk:
    def __init__(self, start: int, rows: pa.RecordBatch) -> None:
        self.start = start
        self.rows = rows
        self.nbytes: int = rows.get_total_buffer_size()
        named = zip(rows.schema.names, rows.columns, strict=True)
        self.filled = {name: column for name, column in named if _holds_anything(column)}


def _holds_anything(column: pa.Array) -> bool:
    return bool(
        len(column.values) if isinstance(column, pa.ListArray) else column.null_count < len(column)
    )


class Coded:
    """A column as codes into its distinct values, so that a test runs once for each value."""

    def __init__(self) -> None:
        self.codes = Growing(np.int32)
        self.values: list[Any] = []
        self._code_of: dict[Hashable, int] = {}
        self._results: LRUCache[Hashable, Growing] = LRUCache(32)

    def code(self, value: Any) -> int:
        key: Any = json.dumps([value]) if isinstance(value, list | dict) else (type(value), value)
        code = self._code_of.setdefault(key, len(self.values))
        if code == len(self.values):
            self.values.append(value)
        return code

    def equals(self, value: Hashable, positions: Positions | slice = slice(None)) -> Mask:
        code = self._code_of.get((type(value), value), -1)
        return np.asarray(self.codes.values[positions] == code)

    def where(self, key: Hashable, test: Callable[[Any], bool]) -> Mask:
        results = self._results.setdefault(key, Growing(bool))
        results.extend([test(value) for value in self.values[len(results) :]])
        return results.values.take(self.codes.values)


class Columns:
    def __init__(self) -> None:
        self.count = 0
        self.nbytes = 0
        self._chunks: list[Chunk] = []
        self._arrays: dict[Hashable, Growing] = {}
        self._coded: dict[str, Coded] = {}
        self._metadata: LRUCache[str, Coded] = LRUCache(64)

    def extend(self, rows: pa.RecordBatch) -> None:
        start, merged, size = self.count, [rows], len(rows)
        self.count += len(rows)
        self.nbytes += rows.get_total_buffer_size()
        if len(self._chunks) >= 16:
            for chunk in reversed(self._chunks):
                if len(chunk.rows) > 4 * size or chunk.nbytes > _LARGEST_MERGE_BYTES:
                    break
                start, size = chunk.start, size + len(chunk.rows)
                merged.insert(0, chunk.rows)
            del self._chunks[len(self._chunks) + 1 - len(merged) :]
        self._chunks.append(Chunk(start, pa.concat_batches(merged) if merged[1:] else rows))

    def locate(self, position: int) -> tuple[dict[str, pa.Array], int]:
        chunk = self._chunks[self._chunk_index(position)]
        return chunk.filled, position - chunk.start

    def take(self, positions: Positions) -> pa.Table:
        order = np.argsort(positions)
        starts = positions[order].searchsorted([chunk.start for chunk in self._chunks[1:]])
        parts = zip(self._chunks, np.split(positions[order], starts), strict=True)
        taken = [chunk.rows.take(part - chunk.start) for chunk, part in parts if len(part)]
        return pa.Table.from_batches(taken).take(np.argsort(order))

    def since(self, position: int, name: str) -> Iterator[pa.Array]:
        if position < self.count:
            for chunk in self._chunks[self._chunk_index(position) :]:
                yield chunk.rows[name].slice(max(0, position - chunk.start))

    def numbers(self, name: str) -> NDArray[np.int64]:
        return self._derived(name, name, np.int64, lambda column: column.fill_null(0))

    def times(self, name: str) -> NDArray[np.float64]:
        """Seconds since the epoch, or NaN."""

        def seconds(column: pa.Array) -> NDArray[Any]:
            return np.asarray(column.view(pa.int64()).to_numpy(zero_copy_only=False) / 1e6)

        return self._derived(name, name, np.float64, seconds)

    def score(self, name: str) -> NDArray[np.float64]:
        """As stored, or NaN."""
        return self._derived(("score", name), "scores", np.float64, lambda c: _score(c, name))

    def flag(self, name: str) -> Mask:
        return self._derived(("flag", name), "flags", bool, lambda column: _holds(column, name))

    def has(self, name: str) -> Mask:
        """Which rows have a value, or a list that is not empty."""

        def present(column: pa.Array) -> Any:
            return lengths_of(column) if pa.types.is_list(column.type) else column.is_valid()

        return self._derived(("has", name), name, bool, present)

    def coded(self, name: str) -> Coded:
        coded = self._coded.get(name) or self._coded.setdefault(name, Coded())
        if len(coded.codes) == self.count:
            return coded
        return self._catch_up(coded, name, lambda value: MISSING if value is None else value)

    def metadata(self, path: str) -> Coded:
        coded = self._metadata.get(path) or self._metadata.setdefault(path, Coded())
        return self._catch_up(coded, "metadata", lambda text: _at(json.loads(text or "{}"), path))

    def _catch_up(self, coded: Coded, name: str, read: Callable[[Any], Any]) -> Coded:
        for column in self.since(len(coded.codes), name):
            if len(column) < 32 or pa.types.is_list(column.type):
                coded.codes.extend([coded.code(read(value)) for value in column.to_pylist()])
            else:
                encoded = column.dictionary_encode("encode")
                codes = [coded.code(read(value)) for value in encoded.dictionary.to_pylist()]
                coded.codes.extend(np.array(codes)[encoded.indices.to_numpy()])
        return coded

    def _derived(
        self, key: Hashable, name: str, dtype: DTypeLike, convert: Callable[[pa.Array], Any]
    ) -> NDArray[Any]:
        if (array := self._arrays.get(key)) is None:
            array = self._arrays[key] = Growing(dtype)
        if len(array) < self.count:
            for column in self.since(len(array), name):
                array.extend(convert(column))
        return array.values

    def _chunk_index(self, position: int) -> int:
        return bisect.bisect_right(self._chunks, position, key=lambda chunk: chunk.start) - 1


def _score(column: pa.Array, name: str) -> NDArray[np.float64]:
    if len(column) < 8:
        rows = ({s["name"]: s["value"] for s in row or ()} for row in column.to_pylist())
        return np.array([row.get(name, np.nan) for row in rows])
    scores = column.flatten()
    named = np.asarray(pc.equal(scores.field("name"), name))
    values = np.full(len(column), np.nan)
    values[np.asarray(pc.list_parent_indices(column))[named]] = np.asarray(scores.field(1))[named]
    return values


def _holds(column: pa.Array, item: str) -> Mask:
    if len(column) < 8:
        return np.array([item in (row or ()) for row in column.to_pylist()])
    holds = np.zeros(len(column), bool)
    equal = np.asarray(pc.equal(column.flatten(), item))
    holds[np.asarray(pc.list_parent_indices(column))[equal]] = True
    return holds


def _at(value: Any, path: str) -> Any:
    """Follow a dotted path. A key that itself holds dots wins over nesting."""
    if not isinstance(value, dict):
        return MISSING
    if path in value:
        return value[path]
    for key, inner in value.items():
        if (
            path.startswith(f"{key}.")
            and (found := _at(inner, path[len(key) + 1 :])) is not MISSING
        ):
            return found
    return MISSING
