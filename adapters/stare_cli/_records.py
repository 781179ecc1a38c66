"""How records, hits and writes are shown."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ._output import json_lines, note, one_line, say, table

if TYPE_CHECKING:
    from stare_memory import Hit, Namespace, Record, Write

_OUTCOMES = {
    "added": "Remembered",
    "replaced": "Remembered",
    "duplicate": "Already known",
    "pending": "Waiting for approval",
}


def short(id: str) -> str:
    return id[:8] if re.fullmatch(r"[0-9a-f]{32}", id) else id


def line(record: Record) -> str:
    return one_line(f"{short(record.id)}  {record.at:%Y-%m-%d}  {_text(record)}")


def show_records(records: Sequence[Record], as_json: bool) -> None:
    if as_json:
        json_lines(record.to_json() for record in records)
    elif records:
        table([_row(record) for record in records])
    else:
        note("No memories match.")


def show_hits(hits: Sequence[Hit], as_json: bool, explain: bool) -> None:
    if as_json:
        json_lines(map(hit_json, hits))
    elif hits:
        table([_hit_row(hit, explain) for hit in hits])
    else:
        note("No memories match.")


def show_write(memory: Namespace, write: Write, as_json: bool, verb: str | None = None) -> None:
    if as_json:
        fields = write.record.to_json() if write.record else {}
        json_lines([fields | {"outcome": write.outcome, "superseded": write.superseded}])
    elif write.record is None:
        say("Skipped: nothing was stored.")
    else:
        say(f"{verb or _OUTCOMES[write.outcome]}: {line(write.record)}")
        for old in memory.get_many(write.superseded):
            say(f"  Replaces: {line(old)}")


def hit_json(hit: Hit) -> dict[str, Any]:
    ranking = {"score": hit.score, "similarity": hit.similarity, "why": dict(hit.why)}
    return hit.record.to_json() | ranking | {"path": hit.path}


def _row(record: Record) -> dict[str, str]:
    said = f"{record.at:%Y-%m-%d}"
    return {"id": short(record.id), "said": said, "kind": record.kind, "text": _text(record)}


def _hit_row(hit: Hit, explain: bool) -> dict[str, str]:
    row = {"score": f"{hit.score:.2f}", **_row(hit.record)}
    if explain:
        shares = sorted(hit.why.items(), key=lambda share: -abs(share[1]))
        why = [f"{name} {share:+.2f}" for name, share in shares if round(share, 2)]
        why += [f"{short(source)} {how} {short(target)}" for source, how, target in hit.path]
        del row["kind"]
        row["why"] = "\n".join([*why, f"(cosine {hit.similarity:.2f})\n"])
    return row


def _text(record: Record) -> str:
    marks = ", ".join(_marks(record))
    text = f"{record.speaker}: {record.text}" if record.speaker else record.text
    return f"({marks}) {text}" if marks else text


def _marks(record: Record) -> Iterator[str]:
    if record.status != "current":
        yield record.status
    elif record.superseded_by:
        yield "partly outdated"
    if record.role != "user":
        yield record.role if record.confirmed_by else f"{record.role}, unconfirmed"
    if record.open_commitment:
        yield f"due {record.due_at:%Y-%m-%d}" if record.due_at else "open"
    if record.resolved_at:
        yield "done"
