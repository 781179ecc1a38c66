"""A log's Arrow rows as PostgreSQL rows, and back."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from psycopg import adapt, pq
from psycopg.abc import Buffer
from psycopg.types import TypeInfo

from stare_memory.backends import SCHEMA

from .postgres_pool import Connection

_VECTORS = pa.list_(pa.float32())
_TYPES = {
    pa.string(): "text",
    pa.list_(pa.string()): "text[]",
    pa.timestamp("us", "UTC"): "timestamptz",
    pa.int64(): "bigint",
    pa.list_(pa.uint32()): "bigint[]",
    _VECTORS: "vector[]",
}
COLUMNS = {field.name: _TYPES.get(field.type, "json") for field in SCHEMA}

_WIDEST_VECTOR = 16_000
# PostgreSQL's text cannot hold NUL, so U+0001 escapes it.
_ESCAPES = (("\x01", "\x01\x02"), ("\x00", "\x01\x03"))


def configure(connection: Connection) -> None:
    """Teach a connection pgvector's binary form, in whichever schema the extension is."""
    found = connection.execute(
        "SELECT t.oid, t.typarray FROM pg_type t JOIN pg_extension e "
        "ON t.typnamespace = e.extnamespace WHERE e.extname = 'vector' AND t.typname = 'vector'"
    ).fetchone()
    if found:
        TypeInfo("vector", *found).register(connection)
        connection.adapters.register_dumper(None, type("Dumper", (_Dumper,), {"oid": found[0]}))
        connection.adapters.register_loader(found[0], _Loader)
    connection.execute("SET TIME ZONE 'UTC'")


class _Dumper(adapt.Dumper):
    format = pq.Format.BINARY

    def dump(self, obj: Any) -> bytes:
        return struct.pack(">HH", len(obj), 0) + bytes(obj.astype(">f4").data)


class _Loader(adapt.Loader):
    format = pq.Format.BINARY

    def load(self, data: Buffer) -> Any:
        return np.frombuffer(data, ">f4", offset=4).astype(np.float32)


def to_rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    for batch in table.to_batches(2048):
        yield from zip(*(_values(batch, name) for name in COLUMNS), strict=True)


def from_rows(rows: Sequence[tuple[Any, ...]]) -> pa.Table:
    columns = zip(SCHEMA.types, zip(*rows, strict=True), strict=True)
    return pa.Table.from_arrays([_array(values, kind) for kind, values in columns], schema=SCHEMA)


def _values(batch: pa.RecordBatch, name: str) -> Sequence[Any]:
    column = batch[name]
    if column.type != _VECTORS:
        values: list[Any] = _replaced(column, _ESCAPES).to_pylist()
        return values
    # A claim's vectors have another width than the row's, and only the core knows it.
    widths = batch["width"].to_pylist() if name == "vectors" else [None] * len(batch)
    flats = column.to_numpy(zero_copy_only=False)
    return [_pieces(flat, width) for flat, width in zip(flats, widths, strict=True)]


def _pieces(flat: Any, width: int | None) -> list[Any] | None:
    if flat is None:
        return None
    step = min(width or _WIDEST_VECTOR, _WIDEST_VECTOR)
    return [flat[first : first + step] for first in range(0, len(flat), step)]


def _array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if kind == _VECTORS:
        return pa.array([np.concatenate(pieces) if pieces else pieces for pieces in values], kind)
    return _replaced(pa.array(values, kind), [(new, old) for old, new in reversed(_ESCAPES)])


def _replaced(column: pa.Array, pairs: Sequence[tuple[str, str]]) -> pa.Array:
    if column.type == pa.list_(pa.string()):
        offsets = pc.subtract(column.offsets, column.offsets[0])
        texts = column.values[column.offsets[0].as_py() : column.offsets[-1].as_py()]
        return pa.ListArray.from_arrays(offsets, _replaced(texts, pairs), mask=column.is_null())
    if column.type == pa.string():
        for old, new in pairs:
            column = pc.replace_substring(column, old, new)
    return column
