"""Train the screen: a small model that spares the judge the pairs that plainly cannot conflict."""

import torch
from torch.nn.functional import binary_cross_entropy_with_logits as loss

from stare_plugins.models import SCREEN

from .adapter import Adapted
from .hearings import Hearing, report


def as_tensors(chosen: list[Hearing]) -> tuple[list[tuple[str, str]], torch.Tensor]:
    return [h[:2] for h in chosen], torch.tensor([[h.conflict] for h in chosen])


def train(heard: list[Hearing]) -> None:
    model = Adapted(SCREEN, 1, first_layer=0, rank=16)
    texts, conflicts = as_tensors([hearing for hearing in heard if hearing.held_out])

    def check_and_save() -> None:
        report(model.predict(texts).sigmoid(), conflicts)
        model.save(temperature=1)

    model.fit(
        *as_tensors([hearing for hearing in heard if not hearing.held_out]),
        loss,
        epochs=3,
        rate=7e-4,
        head_rate=5e-3,
        batch_size=24,
        after_epoch=check_and_save,
    )
