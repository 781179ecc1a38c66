"""Train the reader: a memory's kind, STARE dimensions, valence and flags in one pass."""

import math
import random

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from stare_plugins.models import READER, READER_OUTPUTS

from .adapter import Adapted, best_temperature
from .corpus import held_out, lines, memories, pairs

KINDS = 3


def loss(logits: Tensor, targets: Tensor) -> Tensor:
    kinds = cross_entropy(logits[:, :KINDS], targets[:, :KINDS].nan_to_num(), reduction="sum")
    known = ~targets[:, KINDS:].isnan()
    rest = binary_cross_entropy_with_logits(
        logits[:, KINDS:][known], targets[:, KINDS:][known], reduction="sum"
    )
    return (kinds + rest) / len(logits)


def as_tensors(chosen: list[tuple[str, dict[str, float]]]) -> tuple[list[str], Tensor]:
    rows = [[labels.get(name, math.nan) for name in READER_OUTPUTS] for _, labels in chosen]
    return [text for text, _ in chosen], torch.tensor(rows, dtype=torch.float32)


def main() -> None:
    # Whatever replaces or is replaced makes a claim, however indirectly it is put.
    claims = sorted({text for pair in pairs() if pair.label == "R" for text in pair[:2]})
    claims = random.Random(0).sample(claims, 1500)
    examples = [example for example in memories() if not held_out(example[0])]
    examples += [(text, {"claim": 1.0, "foreign": 0.0}) for text in claims]
    examples += [(text, {"foreign": 1.0}) for text in lines("foreign")]
    check_texts, check_targets = as_tensors([e for e in memories() if held_out(e[0])])
    model = Adapted(READER, len(READER_OUTPUTS), first_layer=0, rank=24)

    def check_and_save() -> None:
        logits = model.predict(check_texts)
        temperature = best_temperature(logits, check_targets, loss)
        print(f"  held-out loss {loss(logits / temperature, check_targets):.3f}")
        model.save(temperature)

    model.fit(
        *as_tensors(examples),
        loss,
        epochs=3,
        rate=5e-4,
        head_rate=1e-2,
        batch_size=24,
        after_epoch=check_and_save,
    )


if __name__ == "__main__":
    main()
