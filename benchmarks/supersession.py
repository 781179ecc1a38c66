"""Precision and recall of supersession, counted for each earlier statement."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

from stare_memory import MemoryStore

from .data import Row, arguments, rows

START = datetime(2026, 1, 5, 9, tzinfo=UTC)
MEMORA_SAMPLE = 300


def cases(found: list[Row], *, show: bool) -> None:
    counts: Counter[str] = Counter()
    for case in found:
        times = [START + timedelta(weeks=week) for week in range(len(case["statements"]))]
        memory = MemoryStore("memory://", clock=times[-1].astimezone).namespace("case")
        items = zip(case["statements"], times, strict=True)
        ids = [memory.remember(text, at=at).record.id for text, at in items]
        faults = []
        for index, id in list(enumerate(ids))[case["phenomenon"] == "a_b_a" : -1]:
            record, is_partial = memory.get(id), index in case["partial"]
            should = is_partial or index in case["superseded"]
            too_far = is_partial and record.status == "superseded"
            outcome = "missed" if should else "kept"
            if record.superseded_by:
                outcome = "right" if should and not too_far else "wrong"
            counts.update([outcome, *["due"] * should])
            if outcome in ("missed", "wrong"):
                faults.append((outcome, index, [d.confidence for d in record.decisions]))
        if case["question"]:
            first = memory.recall(case["question"])[0].record.id == ids[case["current"]]
            counts.update(["questions", *["first"] * first])
            faults += [] if first else [case["question"]]
        if show and faults:
            print(case["phenomenon"], faults, case["statements"])
    print(
        f"precision {counts['right'] / (counts['right'] + counts['wrong']):.3f}, "
        f"recall {counts['right'] / counts['due']:.3f} ({counts['due']} to retire); current "
        f"answer first {counts['first'] / counts['questions']:.3f} of {counts['questions']}"
    )


def memora(pairs: list[Row]) -> None:
    counts: Counter[tuple[bool, bool]] = Counter()
    for pair in random.Random(0).sample(pairs, min(MEMORA_SAMPLE, len(pairs))):
        memory = MemoryStore("memory://").namespace("pair")
        memory.remember(pair["old"], at=START)
        write = memory.remember(pair["new"], at=START + timedelta(weeks=1))
        counts[pair["label"] == "supersedes", bool(write.superseded)] += 1
    right, wrong, missed = counts[True, True], counts[False, True], counts[True, False]
    print(
        f"Memora, {counts.total()} pairs at random: precision {right / (right + wrong):.3f}, "
        f"recall {right / (right + missed):.3f}"
    )


def main() -> None:
    options = arguments(__doc__, path="supersession cases or Memora pairs", show="list the faults")
    found = rows(options.path)
    if "statements" in found[0]:
        cases(found, show=options.show)
    else:
        memora(found)


if __name__ == "__main__":
    main()
