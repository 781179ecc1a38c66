"""STARE scores against labels, and what a store of those memories says to do now."""

from datetime import UTC, datetime

import numpy as np
from scipy.stats import pearsonr
from sklearn.metrics import roc_auc_score

from stare_memory import MemoryStore, Record
from training.corpus import questions

from .data import Row, arguments, flat_vectors, rows

NOW = datetime(2026, 3, 2, 9, tzinfo=UTC)
WHAT_NOW = (
    "What should I do now?",
    "What should I focus on today?",
    "Who is waiting on me?",
    "Is there anything pressing that I have let slide?",
    "What's most urgent?",
)


def dimensions(labelled: list[Row], records: list[Record]) -> None:
    for name in ("significance", "temporal", "asymmetry", "episodic", "valence"):
        skipped = (None, 0) if name == "valence" else (None,)
        pairs = zip(labelled, records, strict=True)
        known = [(row[name] == 1, r.scores[name]) for row, r in pairs if row[name] not in skipped]
        truth, scores = map(np.array, zip(*known, strict=True))
        gap = scores[truth].mean() - scores[~truth].mean()
        print(f"{name:13} AUC {roc_auc_score(truth, scores):.3f}, gap between means {gap:.2f}")
    right = np.mean([row["kind"] == r.kind for row, r in zip(labelled, records, strict=True)])
    print(f"kind correct {right:.3f}")


def one_store(labelled: list[Row]) -> None:
    memory = MemoryStore("memory://", clock=lambda: NOW).namespace("all")
    writes = memory.remember_many({"id": row["id"], "text": row["text"]} for row in labelled)
    dimensions(labelled, [write.record for write in writes])
    retired = [write.record for write in writes if write.record.superseded_by]
    print(f"retired in one namespace: {len(retired)} of {len(writes)}")
    owed = {row["id"] for row in labelled if row["open_commitment"]}
    ours = [sum(hit.record.id in owed for hit in memory.recall(q)) for q in WHAT_NOW]
    cosines = flat_vectors(list(WHAT_NOW)) @ flat_vectors([row["text"] for row in labelled]).T
    flat = [sum(labelled[i]["id"] in owed for i in np.argsort(-row)[:10]) for row in cosines]
    print(f"open commitments in the top 10: {np.mean(ours):.1f}; flat cosine {np.mean(flat):.1f}")


def specific_questions() -> None:
    """The labelled set has no questions, so these are the project's own."""
    ours, flat = [], []
    for texts, asked in questions():
        memory = MemoryStore("memory://", clock=lambda: NOW).namespace("notes")
        memory.remember_many({"id": str(i), "text": text} for i, text in enumerate(texts))
        cosines = flat_vectors(list(asked.values())) @ flat_vectors(texts).T
        for (index, question), row in zip(asked.items(), cosines, strict=True):
            ours.append(reciprocal_rank(index, [int(h.record.id) for h in memory.recall(question)]))
            flat.append(reciprocal_rank(index, np.argsort(-row)[:10].tolist()))
    print(f"MRR of {len(ours)} questions: {np.mean(ours):.3f}; flat cosine {np.mean(flat):.3f}")


def reciprocal_rank(wanted: int, found: list[int]) -> float:
    return 1 / (1 + found.index(wanted)) if wanted in found else 0


def emobank(rated: list[Row]) -> None:
    rated = [row for row in rated if row["split"] == "test" and row["text"].strip()]
    drafts = MemoryStore("memory://").namespace("emobank").analyse(row["text"] for row in rated)
    ours, theirs = (
        np.array([d.scores["valence"] for d in drafts]),
        np.array([r["V"] for r in rated]),
    )
    clear = np.abs(theirs - 3) >= 0.5
    print(
        f"EmoBank test split, {len(rated)} sentences: Pearson r {pearsonr(ours, theirs)[0]:.3f}; "
        f"AUC {roc_auc_score(theirs[clear] > 3, ours[clear]):.3f} on the {clear.sum()} clear ones"
    )


def main() -> None:
    found = rows(arguments(__doc__, path="labelled memories, or EmoBank").path)
    if "V" in found[0]:
        emobank(found)
    else:
        one_store(found)
        specific_questions()


if __name__ == "__main__":
    main()
