"""From a file to items for `remember_many`, with no store and no model."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path
from typing import Literal

from .._engine import checks
from ..errors import InvalidInputError
from ._chats import chat_items
from ._csv import csv_rows
from ._dates import DateOrder, read_dates
from ._github import ticket_item
from ._json import json_rows
from ._mem0 import mem0_item
from ._rows import Item, Row

Format = Literal["stare", "chat", "csv", "mem0", "github"]


@dataclass(frozen=True, slots=True)
class Contents:
    """What a file holds. `ignored` counts rows that are no memory, such as system prompts."""

    format: Format
    items: list[Item]
    ignored: int = 0


def read_file(
    path: str | os.PathLike[str],
    *,
    format: Format | None = None,
    date_order: DateOrder | None = None,
    repository: str | None = None,
) -> Contents:
    """Read and check a whole file. The items of our own export are its records as they stand."""
    path = Path(path)
    if format is not None:
        checks.choice("format", format, Format)
    if date_order is not None:
        checks.choice("date_order", date_order, DateOrder)
    text = _text(path)
    with naming(path):
        if format == "csv" or (format is None and not _is_json(path, text)):
            format, rows = "csv", list(csv_rows(text))
        else:
            rows = list(json_rows(text))
            format = format or _detect(rows)
        if format == "stare":
            return Contents(format, [Item(row.place, row) for row in rows if "id" in row])
        found = _items(format, rows, repository)
        items = [item for item in found if "text" in item.fields]
        read_dates(items, date_order)
    _mark_imported(items)
    return Contents(format, items, len(found) - len(items))


@contextmanager
def naming(source: object, separator: str = ",") -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise type(error)(f"{source}{separator} {error}") from error.__cause__


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InvalidInputError(f"Could not read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInputError(f"{path}, line {line}: Not UTF-8. Save it as UTF-8.") from error


def _is_json(path: Path, text: str) -> bool:
    suffix, start = path.suffix.lower(), text.lstrip()[:1]
    if start and suffix in (".csv", ".tsv"):
        return False
    return start in ("", "{", "[") or suffix in (".json", ".jsonl", ".ndjson")


def _detect(rows: list[Row]) -> Format:
    if not rows:
        return "chat"
    first = rows[0]
    if "receipts" in first or {"drawer", "recorded_at"} <= first.keys():
        return "stare"
    if first.has("number") and not first.has("role", "text", "content", "messages"):
        return "github"
    return "mem0" if first.has("memory") else "chat"


def _items(format: Format, rows: list[Row], repository: str | None) -> list[Item]:
    if format == "github":
        return [ticket_item(row, repository) for row in rows]
    return list(map(mem0_item, rows)) if format == "mem0" else chat_items(rows)


def _mark_imported(items: list[Item]) -> None:
    """Key each item by what it says, so that another copy of the file, or a longer one, matches."""
    seen: Counter[str] = Counter()
    for _, fields in items:
        at = fields.get("at")
        when = at and at.replace(tzinfo=at.tzinfo or UTC).timestamp()
        said = [fields.get(name) for name in ("role", "speaker", "episode", "text")]
        key = hashlib.sha256(json.dumps([when, *said]).encode()).hexdigest()
        seen[key] += 1
        fields.setdefault("once", f"import:{key}:{seen[key]}")
        fields |= {"captured": True, "supersede": at is not None}
