"""A log's order in a LanceDB table, which keeps none of its own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ._protocol import SCHEMA

_NUMBERED = SCHEMA.append(pa.field("position", pa.int64()))
_ROWS_PER_PAGE = 10_000


def numbered(rows: pa.Table, start: int) -> pa.Table:
    positions = pa.array(np.arange(start, start + len(rows)))
    return pa.Table.from_arrays([*rows.columns, positions], schema=_NUMBERED)


def pages(table: Any, start: int, end: int) -> Iterator[pa.Table]:
    for first in range(start, end, _ROWS_PER_PAGE):
        within = f"position >= {first} AND position < {first + _ROWS_PER_PAGE}"
        page = table.search().where(within).limit(None).to_arrow()
        # Compaction may reorder fragments.
        if np.any(np.diff(page["position"].to_numpy()) < 0):
            page = page.sort_by("position")
        yield page.drop_columns("position")
