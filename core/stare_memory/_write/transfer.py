"""A namespace to and from JSON Lines. docs/storage.md has the format."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from typing import Any

from .._engine import checks
from .._engine.space import OWN_VECTORS, Space
from .._engine.transaction import Transaction
from .._index.entry import Entry, receipt
from .._index.vectors import NO_VECTORS, unit
from .._index.working_set import WorkingSet
from ..backends._protocol import COUNT_COLUMNS, LIST_COLUMNS
from ..errors import InvalidInputError, StorageError
from ..records import TIME_FIELDS, Decision, Record, Ruling, Status
from .analysis import embed_claims
from .fields import CHECKS
from .forgetting import FORGOTTEN, without_mentions
from .supersession import supersede

_REQUIRED = ("id", "text", "kind", "drawer", "at", "recorded_at")
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")


def export(space: Space, path: Path) -> int:
    if path.exists() and not path.is_file():
        raise InvalidInputError(f"Cannot export to {path}: it is not a regular file.")
    with space.reading() as snapshot:
        try:
            return _write_lines(_lines(snapshot.state), path.resolve())
        except OSError as error:
            raise StorageError(f"Could not write {path}: {error.strerror}") from error


def load(space: Space, path: Path) -> int:
    entries, receipts = _read(path, space.engine.config.zone)
    with space.reading() as snapshot:
        entries = [entry for entry in entries if entry.id not in snapshot.state.position_of]
    unembedded = [entry.record for entry in entries if OWN_VECTORS not in entry.record.flags]
    embedding = space.embedding() if unembedded else None
    vectors = iter(embedding.memories(unembedded) if embedding else ())
    claim_vectors = embed_claims([entry.record for entry in entries], {})
    entries = [
        replace(
            entry,
            vectors=entry.vectors if OWN_VECTORS in entry.record.flags else next(vectors),
            claim_vectors=claims,
        )
        for entry, claims in zip(entries, claim_vectors, strict=True)
    ]
    return space.write(
        lambda change: _merge(space, change, entries, receipts),
        embedded_by=embedding.name if embedding else None,
    )


def _merge(space: Space, change: Transaction, entries: list[Entry], receipts: set[str]) -> int:
    stored = change.state.position_of
    new = {
        entry.id: entry
        for entry in entries
        if entry.id not in stored and not change.has_receipt(receipt(FORGOTTEN, entry.id))
    }
    change.receipts |= receipts - change.state.receipts
    for entry in new.values():
        record = entry.record
        named = {d.by for d in record.decisions if d.by} | {link.target for link in record.links}
        entry = without_mentions(entry, {id for id in named if id not in new and id not in stored})
        change.add(replace(entry, arrival=change.next_arrival()))
    for id in new if stored else ():
        if change[id].record.status == "current":
            supersede(space.engine, change, change[id], lambda other: other.id in stored)
    return len(new)


def _lines(state: WorkingSet) -> Iterator[dict[str, Any]]:
    receipts = {"receipts": sorted(state.receipts)} if state.receipts else {}
    for entry in state.entries():
        if entry.record.drawer != "working":
            own = {"vectors": entry.vectors.tolist()} if OWN_VECTORS in entry.record.flags else {}
            yield entry.record.to_json() | own | receipts
            receipts = {}
    if receipts:
        yield receipts


def _write_lines(lines: Iterator[dict[str, Any]], path: Path) -> int:
    """The file appears whole or not at all, readable only by its owner."""
    count = 0
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, "export")
        draft.touch(0o600)
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            for line in lines:
                count += "id" in line
                file.write(_LINE_BREAK.sub(_escaped, json.dumps(line, ensure_ascii=False)) + "\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    return count


def _escaped(character: re.Match[str]) -> str:
    return f"\\u{ord(character[0]):04x}"


def _read(path: Path, zone: tzinfo) -> tuple[list[Entry], set[str]]:
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise InvalidInputError(f"Could not read {path} as UTF-8 text: {error}") from error
    entries, receipts = [], set()
    for number, line in enumerate(lines, 1):
        try:
            fields = json.loads(line) if line.strip() else {}
            if not isinstance(fields, dict):
                raise checks.wrong_type("Each line", "a JSON object", fields)
            receipts |= set(checks.ids(fields.pop("receipts", [])))
            if fields:
                entries.append(_entry(fields, zone))
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise InvalidInputError(f"{path}, line {number}: {error}") from error
    return entries, receipts


def _entry(fields: dict[str, Any], zone: tzinfo) -> Entry:
    if missing := [name for name in _REQUIRED if fields.get(name) is None]:
        raise InvalidInputError(f"This is not an exported record: it has no {', '.join(missing)}.")
    own = fields.pop("vectors", None)
    record = Record(**{k: _field(k, v, zone) for k, v in fields.items() if v is not None})
    if any(link.source != record.id for link in record.links):
        raise InvalidInputError("A record's links must start at that record.")
    return Entry(record, vectors=unit(checks.vectors("vectors", own)) if own else NO_VECTORS)


def _field(name: str, value: Any, zone: tzinfo) -> Any:
    if name in TIME_FIELDS:
        return checks.moment(name, value, zone)
    if name in (*LIST_COLUMNS, "links", "decisions") and not isinstance(value, list):
        raise checks.wrong_type(name, "a list", value)
    if name in LIST_COLUMNS:
        return tuple(checks.string(name, item) for item in value)
    if name in COUNT_COLUMNS:
        return checks.count(name, value, limit=2**31)
    if name == "links":
        return tuple(map(checks.link, value))
    if name == "decisions":
        return tuple(_decision(item, zone) for item in value)
    if name == "status":
        return checks.choice(name, "current" if value == "expired" else value, Status)
    if name == "text":
        return checks.string(name, value)
    if name not in CHECKS or name not in Record.__dataclass_fields__:
        raise InvalidInputError(f"Unknown field {name!r}; a newer release may have exported it.")
    return CHECKS[name](name, value)


def _decision(item: dict[str, Any], zone: tzinfo) -> Decision:
    return Decision(
        checks.choice("verdict", item["verdict"], Ruling),
        item["by"] and checks.name("by", item["by"]),
        item["claim"] and checks.count("claim", item["claim"]),
        checks.moment("at", item["at"], zone),
        checks.number("confidence", item["confidence"]),
        checks.string("reason", item["reason"]),
    )
