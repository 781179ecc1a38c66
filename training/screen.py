"""Train the screen: a small model that spares the judge the pairs that plainly cannot conflict."""

import random

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as loss

from stare_plugins.models import SCREEN

from .adapter import Adapted
from .corpus import Pair, held_out, memories, pairs
from .judge import compounds, joined, neighbours


def chatter(written: list[Pair], shuffler: random.Random) -> list[Pair]:
    """Long turns on one topic, of which a chat is full, and changes buried among small talk."""
    talk = [text for text, labels in memories() if labels["episodic_kind"] and len(text) < 120]
    idle = [text for text, labels in memories() if not labels["claim"] and len(text) < 90]
    made = [
        pair._replace(
            old=joined(shuffler.choice(idle), pair.old), new=joined(pair.new, shuffler.choice(idle))
        )
        for pair in neighbours(talk, 900, shuffler) + shuffler.sample(written, 300)
    ]
    return made + [
        pair._replace(new=joined(shuffler.choice(idle), pair.new))
        for pair in shuffler.sample(written, 400)
    ]


def as_tensors(chosen: list[Pair]) -> tuple[list[tuple[str, str]], torch.Tensor]:
    return [pair[:2] for pair in chosen], torch.tensor([[float(p.label != "K")] for p in chosen])


def main() -> None:
    shuffler = random.Random(0)
    written = [pair for pair in pairs() if not held_out(pair.block)]
    related = [pair for pair in written if pair.label != "K"]
    # Look-alikes that stay true are the judge's to tell apart, so the screen learns few of them.
    kept = shuffler.sample([pair for pair in written if pair.label == "K"], 1200)
    claims = sorted(
        {pair.old for pair in written} | {t for t, labels in memories() if labels["claim"]}
    )
    made = neighbours(claims, 3000, shuffler) + chatter(related, shuffler)
    texts, targets = as_tensors([pair for pair in pairs() if held_out(pair.block)])
    model = Adapted(SCREEN, 1, first_layer=0, rank=12)

    def check_and_save() -> None:
        logits = model.predict(texts)
        chances = logits.sigmoid()[targets == 1].numpy()
        print(f"  1%, 2% and 5% of conflicts are below {np.quantile(chances, [0.01, 0.02, 0.05])}")
        model.save(temperature=1)

    model.fit(
        *as_tensors(related + kept + made + compounds(written, shuffler)),
        loss,
        epochs=2,
        rate=5e-4,
        head_rate=5e-3,
        batch_size=24,
        after_epoch=check_and_save,
    )


if __name__ == "__main__":
    main()
