"""A record with what is stored beside it, and its Arrow form."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from ..backends._protocol import COUNT_COLUMNS, LIST_COLUMNS, SCHEMA, TEXT_COLUMNS
from ..records import TIME_FIELDS, Decision, Link, Record
from .terms import terms_of
from .vectors import NO_VECTORS, Vectors

RECORD, GONE, RECEIPT = "record", "gone", "receipt"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SELF = frozenset({"i", "me", "my", "myself", "self", "user", "speaker"})
_WORD_WITHOUT_DIGITS = re.compile(r"\b[^\W\d]+\b")


@dataclass(frozen=True, slots=True)
class Entry:
    record: Record
    arrival: int = 0
    generation: int = 0
    """How often the store had been re-embedded when `vectors` were made."""
    vectors: Vectors = field(default_factory=lambda: NO_VECTORS)
    claim_vectors: Vectors = field(default_factory=lambda: NO_VECTORS)

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def last_said(self) -> datetime:
        return self.record.confirmed_at or self.record.at

    def changed(self, **fields: Any) -> Entry:
        return replace(self, record=replace(self.record, **fields))


def digest(*parts: object) -> int:
    hashed = hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=8).digest()
    return int.from_bytes(hashed, "little", signed=True) or 1


_place_key = lru_cache(1024)(digest)


def receipt(purpose: str, key: str | None) -> str:
    """What stays of a message that was taken or an id that was forgotten: a hash, and no text."""
    return hashlib.blake2b(f"{purpose}:{key}".encode(), digest_size=16).hexdigest()


def peers_key(record: Record) -> int:
    """Equal for records whose claims may be compared."""
    if not record.claims:
        return 0
    return _place_key(record.speaker, record.scope, record.task, record.drawer == "working")


def slot_key(record: Record) -> int:
    if record.subject is None:
        return 0
    owner = record.speaker if record.subject.casefold() in _SELF else None
    place = record.scope, record.task, record.drawer == "working"
    return digest(record.subject, record.predicate, owner, *place)


def fingerprint(record: Record) -> int:
    """Equal for records that say the same in the same place."""
    if record.kind == "document":
        return 0
    folded = _WORD_WITHOUT_DIGITS.sub(lambda word: word[0].casefold(), record.text)
    place = record.speaker, record.scope, record.task, record.drawer == "working"
    wording = " ".join(folded.split()).rstrip(".!")
    return digest(wording, *place, record.subject, record.predicate, record.metadata)


def encode(entries: Sequence[Entry], gone: Sequence[str], receipts: Sequence[str]) -> pa.Table:
    """Log rows for new versions of records, for deleted ids and for receipts."""
    parts = []
    if gone or receipts:
        rows = [{"row": GONE, "id": id} for id in gone]
        rows += [{"row": RECEIPT, "id": key} for key in receipts]
        parts.append(pa.Table.from_pylist(rows, SCHEMA))
    if entries:
        parts.append(_record_rows(entries))
    return pa.concat_tables(parts)


def _record_rows(entries: Sequence[Entry]) -> pa.Table:
    records = [entry.record for entry in entries]
    plain = (*TEXT_COLUMNS, *TIME_FIELDS, *LIST_COLUMNS, *COUNT_COLUMNS)
    columns: dict[str, Any] = {name: [getattr(r, name) for r in records] for name in plain}
    columns |= {
        "row": [RECORD] * len(records),
        "metadata": [None if r.metadata == {} else _json(r.metadata) for r in records],
        "decisions": [_json(r.decisions) if r.decisions else None for r in records],
        "links": [_json(r.links) if r.links else None for r in records],
        "scores": [list(r.scores.items()) for r in records],
        "terms": [terms_of(" ".join((r.text, *r.restatements))) for r in records],
        "fingerprint": [fingerprint(r) for r in records],
        "peers": [peers_key(r) for r in records],
        "slot": [slot_key(r) for r in records],
        "arrival": [entry.arrival for entry in entries],
        "generation": [entry.generation for entry in entries],
        "width": [entry.vectors.shape[1] for entry in entries],
        "vectors": _ragged([entry.vectors for entry in entries]),
        "claim_vectors": _ragged([entry.claim_vectors for entry in entries]),
    }
    return pa.Table.from_pydict(columns, SCHEMA)


def _json(value: object) -> str:
    return json.dumps(
        value,
        ensure_ascii=False,
        default=lambda item: item.isoformat() if isinstance(item, datetime) else asdict(item),
    )


def _ragged(arrays: Sequence[Vectors]) -> pa.ListArray:
    offsets = np.cumsum([0, *(array.size for array in arrays)], dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, np.concatenate([array.ravel() for array in arrays]))


def decode(columns: dict[str, pa.Array], index: int) -> dict[str, Any]:
    """One row as the keyword arguments of a `Record`, with its metadata still in JSON."""
    fields = {name: columns[name][index].as_py() for name in _PLAIN if name in columns}
    for name in LIST_COLUMNS:
        fields[name] = tuple(columns[name][index].as_py()) if name in columns else ()
    for name in TIME_FIELDS:
        if name in columns and (microseconds := columns[name][index].value) is not None:
            fields[name] = _EPOCH + timedelta(microseconds=microseconds)
    fields["scores"] = {}
    if "scores" in columns:
        names, values = columns["scores"][index].values.flatten()
        fields["scores"] = dict(zip(names.to_pylist(), values.to_pylist(), strict=True))
    decisions, links = fields.get("decisions"), fields.get("links")
    fields["decisions"] = tuple(map(_decision, json.loads(decisions))) if decisions else ()
    fields["links"] = tuple(Link(*link) for link in json.loads(links)) if links else ()
    return fields


def _decision(item: dict[str, Any]) -> Decision:
    item["at"] = datetime.fromisoformat(item["at"])
    return Decision(**item)


_PLAIN = (*TEXT_COLUMNS, *COUNT_COLUMNS, "metadata", "decisions", "links")
