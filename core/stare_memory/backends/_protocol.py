from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol, runtime_checkable

import pyarrow as pa

from ..errors import FormatError
from ..records import TIME_FIELDS

FORMAT_VERSION = 1
CATALOG = "catalog"

TEXT_COLUMNS = (
    *("id", "text", "kind", "drawer", "status", "role", "speaker", "episode", "task", "scope"),
    *("subject", "predicate", "confirmed_by", "source", "payload"),
)
LIST_COLUMNS = ("superseded_by", "claims", "restatements", "entities", "flags")
JSON_COLUMNS = ("metadata", "decisions", "links")
COUNT_COLUMNS = ("reinforcements", "corrections")
KEY_COLUMNS = ("arrival", "generation", "fingerprint", "peers", "slot", "width")

SCHEMA = pa.schema(
    [
        ("row", pa.string()),
        *((name, pa.string()) for name in (*TEXT_COLUMNS, *JSON_COLUMNS)),
        *((name, pa.timestamp("us", "UTC")) for name in TIME_FIELDS),
        *((name, pa.list_(pa.string())) for name in LIST_COLUMNS),
        *((name, pa.int64()) for name in (*COUNT_COLUMNS, *KEY_COLUMNS)),
        ("scores", pa.list_(pa.struct([("name", pa.string()), ("value", pa.float64())]))),
        ("terms", pa.list_(pa.uint32())),
        ("vectors", pa.list_(pa.float32())),
        ("claim_vectors", pa.list_(pa.float32())),
    ]
)


class Cursor(NamedTuple):
    """How much of a log has been read. `epoch` is new after each `rewrite` and never recurs."""

    epoch: str = ""
    rows: int = 0


class Changes(NamedTuple):
    """Rows in log order, up to `cursor`: the whole log if its epoch is not the one asked for."""

    cursor: Cursor
    batches: Iterable[pa.Table] = ()


@runtime_checkable
class Backend(Protocol):
    """Log names are `CATALOG` or lowercase hex. A log that does not exist reads as `Cursor()`.

    Every method is thread-safe, and raises `StorageError` when storage fails. A change that
    returned is durable and visible to every handle; one that raised left no row behind.
    """

    def read(self, log: str, since: Cursor) -> AbstractContextManager[Changes]:
        """What was committed after `since`. Every call makes one, so no news must be cheap."""

    def append(self, log: str, rows: pa.Table, expected: Cursor) -> Cursor:
        """Add all the rows, or raise `ConflictError` if the log no longer ends at `expected`."""

    def rewrite(self, log: str, batches: Iterable[pa.Table], expected: Cursor) -> None:
        """Replace the log atomically and destroy its old rows. Conflicts as `append` does."""

    def turn(self, log: str) -> AbstractContextManager[object]:
        """Make this log's writers queue, where that is possible. It only saves them retries."""

    def close(self) -> None: ...


def check_format(found: object, where: str) -> None:
    """A backend calls this on opening, before it changes anything."""
    if found != FORMAT_VERSION:
        raise FormatError(
            f"{where} is in store format {found!r}, and this release reads format "
            f"{FORMAT_VERSION}. Upgrade stare-memory to open it."
        )
