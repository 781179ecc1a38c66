"""Train the judge: does a later statement keep, replace, partly replace or repeat an earlier?"""

import random

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from benchmarks.data import flat_vectors
from stare_plugins.models import JUDGE, JUDGE_OUTPUTS

from .adapter import Adapted, best_temperature
from .corpus import PAIR_LABELS, Pair, held_out, memories, pairs


def joined(first: str, second: str) -> str:
    return f"{first if first[-1] in '.!?' else first + '.'} {second}"


def compounds(written: list[Pair], shuffler: random.Random) -> list[Pair]:
    """Two unrelated claims in one record, with one or both replaced."""
    short = [pair for pair in written if pair.label == "R" and len(pair.old + pair.new) < 100]
    made = []
    for _ in range(len(written) // 80):
        first, second = shuffler.sample(short, 2)
        old = joined(first.old, second.old)
        one, other = shuffler.sample([first.new, second.new], 2)
        made += [Pair(old, one, "P", old), Pair(old, joined(one, other), "R", old)]
    return made


def bystanders(count: int, shuffler: random.Random) -> list[Pair]:
    """Loosely related memories, which are most of what the judge meets in a full store."""
    texts = [text for text, labels in memories() if labels["claim"] and len(text) < 170]
    vectors = flat_vectors(texts)
    made = []
    for i in shuffler.sample(range(len(texts)), count):
        cosines = vectors @ vectors[i]
        # Closer texts may truly conflict, and nobody has labelled them.
        nearest = int(np.argmax(np.where(cosines < 0.5, cosines, -1)))
        made.append(Pair(texts[nearest], texts[i], "K", texts[i]))
    return made


def as_tensors(chosen: list[Pair]) -> tuple[list[tuple[str, str]], torch.Tensor]:
    labels = torch.tensor([PAIR_LABELS.index(pair.label) for pair in chosen])
    return [(pair.old, pair.new) for pair in chosen], labels


def trainable(folder: str) -> list[Pair]:
    return [pair for pair in pairs(folder) if not held_out(pair.block)]


def check_and_save(model: Adapted) -> None:
    texts, labels = as_tensors([pair for pair in pairs() if held_out(pair.block)])
    logits = model.predict(texts)
    temperature = best_temperature(logits, labels, cross_entropy)
    changed = (logits / temperature).softmax(1)[:, 1:3].sum(1)
    truth = (labels == 1) | (labels == 2)
    for bar in (0.5, 0.7, 0.8, 0.85, 0.9, 0.95):
        right = (truth & (changed > bar)).sum()
        precision, recall = right / (changed > bar).sum(), right / truth.sum()
        print(f"  held out, above {bar}: precision {precision:.3f}, recall {recall:.3f}")
    model.save(temperature)


def fit(model: Adapted, chosen: list[Pair], *, epochs: int, rate: float) -> None:
    model.fit(
        *as_tensors(chosen),
        cross_entropy,
        epochs=epochs,
        rate=rate,
        head_rate=rate,
        batch_size=16,
        after_epoch=lambda: check_and_save(model),
    )


def first_stage(model: Adapted) -> None:
    shuffler, broad = random.Random(0), trainable("pairs")
    made = compounds(broad, shuffler) + bystanders(len(broad) // 25, shuffler)
    fit(model, broad + made, epochs=2, rate=7e-4)


def second_stage(model: Adapted) -> None:
    """Dwell on the look-alikes, among enough of the rest that it is not forgotten."""
    shuffler, broad = random.Random(1), trainable("pairs")
    made = compounds(broad, shuffler) + bystanders(len(broad) // 8, shuffler)
    rest = shuffler.sample(broad, 2 * len(broad) // 3)
    fit(model, 2 * trainable("hard_pairs") + rest + made, epochs=1, rate=4e-4)


def third_stage(model: Adapted) -> None:
    """So many look-alikes breed suspicion of plain changes, which are what people mostly say."""
    rest = random.Random(2).sample(trainable("pairs") + trainable("hard_pairs"), 900)
    fit(model, 4 * trainable("plain_pairs") + rest, epochs=1, rate=2.5e-4)


def main() -> None:
    model = Adapted(JUDGE, len(JUDGE_OUTPUTS), first_layer=3, rank=12)
    first_stage(model)
    second_stage(model)
    third_stage(model)


if __name__ == "__main__":
    main()
