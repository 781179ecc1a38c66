"""Train the sieve, on the judge's answers and on many more from the screen."""

import random

import numpy as np
import torch
from safetensors.torch import save_file
from scipy.special import expit
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, dropout

from stare_plugins import sieve
from stare_plugins.models import SCREEN

from .hearings import Hearing, answered, embedded, met_in_stores, report

HIDDEN, EPOCHS, BATCH = 128, 12, 128
NAMES = ("Ann", "Bartholomew", "Chidi", "Dana", "Marisol", "Tom", "user", "Yuki")


class Sieve(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(width, HIDDEN), nn.Linear(HIDDEN, 1)
        self.words = nn.EmbeddingBag(sieve.WORD_BUCKETS, HIDDEN, mode="sum")
        nn.init.zeros_(self.words.weight)

    def forward(self, inputs: list[tuple[np.ndarray, list[int]]]) -> Tensor:
        dense, words = zip(*inputs, strict=True)
        buckets = torch.tensor([bucket for some in words for bucket in some])
        starts = torch.tensor(np.cumsum([0, *map(len, words[:-1])]))
        kept = dropout(torch.ones(len(buckets)), 0.3, self.training)
        hidden = self.hidden(dropout(torch.from_numpy(np.stack(dense)), 0.3, self.training))
        hidden = hidden + self.words(buckets, starts, kept)
        return self.output(dropout(hidden.relu(), 0.2, self.training))[:, 0]


def inputs_of(heard: list[Hearing]) -> list[tuple[np.ndarray, list[int]]]:
    """A store embeds a claim after its speaker's name, if it has one."""
    shuffler = random.Random(0)
    names = [f"{shuffler.choice(NAMES)}: " * (shuffler.random() < 0.2) for _ in heard]
    spoken = [(name + h.old, name + h.new) for name, h in zip(names, heard, strict=True)]
    vectors = embedded([text for pair in spoken for text in pair]).reshape(len(heard), 2, -1)
    return [sieve.features(h.old, h.new, *pair) for h, pair in zip(heard, vectors, strict=True)]


def train(heard: list[Hearing]) -> None:
    torch.manual_seed(0)
    more = list(dict.fromkeys(met_in_stores(random.Random(1), each=3)))
    heard = heard + answered(more, expit(SCREEN(more)[:, 0]))
    inputs, targets = inputs_of(heard), torch.tensor([h.conflict for h in heard])
    is_held_out = torch.tensor([h.held_out for h in heard])
    trained = (~is_held_out).nonzero()[:, 0]
    model = Sieve(len(inputs[0][0]))
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.1)
    steps = EPOCHS * -(-len(trained) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, total_steps=steps)
    for _ in range(EPOCHS):
        for batch in trained[torch.randperm(len(trained))].split(BATCH):
            logits = model([inputs[index] for index in batch])
            binary_cross_entropy_with_logits(logits, targets[batch]).backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    chances = model.eval()([inputs[index] for index in is_held_out.nonzero()]).sigmoid()
    report(chances, targets[is_held_out])
    save_file({name: value.half() for name, value in model.state_dict().items()}, sieve.FILE)
