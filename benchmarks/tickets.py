"""From an issue's title to the pull request that fixed it."""

import numpy as np

from stare_memory import MemoryStore, Namespace

from .data import Row, arguments, flat_vectors, rows


def stored(tickets: list[Row], memory: Namespace) -> None:
    fields = ("id", "text", "at")
    memory.remember_many({**{f: row[f] for f in fields}, "kind": "episodic"} for row in tickets)
    memory.link_many((row["id"], "fixes", id) for row in tickets for id in row.get("fixes", ()))


def questions(tickets: list[Row]) -> list[tuple[str, set[str]]]:
    fixes: dict[str, set[str]] = {}
    for row in tickets:
        for issue in row.get("fixes", ()):
            fixes.setdefault(issue, set()).add(row["id"])
    return [
        (row["query"], fixes[row["id"]])
        for row in tickets
        if row["id"] in fixes and row.get("query")
    ]


def report(system: str, answers: list[list[str]], asked: list[tuple[str, set[str]]]) -> None:
    pairs = list(zip(answers, asked, strict=True))
    first, five = (
        np.mean([bool(right & set(ids[:k])) for ids, (_, right) in pairs]) for k in (1, 5)
    )
    print(f"{system:12} first {first:.3f}, top five {five:.3f} ({len(asked)} questions)")


def main() -> None:
    tickets = rows(arguments(__doc__, path="tickets as .jsonl(.gz)").path)
    asked = questions(tickets)
    cosines = flat_vectors([q for q, _ in asked]) @ flat_vectors([row["text"] for row in tickets]).T
    report(
        "flat cosine", [[tickets[i]["id"] for i in np.argsort(-row)[:5]] for row in cosines], asked
    )
    memory = MemoryStore("memory://").namespace("tickets")
    stored(tickets, memory)
    hits = (memory.recall(query, 5, mode="causal") for query, _ in asked)
    report("stare", [[hit.record.id for hit in found] for found in hits], asked)


if __name__ == "__main__":
    main()
