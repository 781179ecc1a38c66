"""Fit a low-rank adapter and a linear head for an `Encoder`, on the CPU."""

import random
import time
from collections.abc import Callable, Sequence

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from stare_memory.models import Encoder

Text = str | tuple[str, str]


class LowRank(nn.Module):
    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(rank, frozen.in_features) * frozen.in_features**-0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, values: Tensor) -> Tensor:
        return self.frozen(values) + values @ self.down.T @ self.up.T


class Adapted(nn.Module):
    def __init__(self, encoder: Encoder, outputs: int, *, first_layer: int, rank: int) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.spec = encoder
        self.tokenizer = AutoTokenizer.from_pretrained(encoder.repo, revision=encoder.revision)
        self.base = AutoModel.from_pretrained(
            encoder.repo, revision=encoder.revision, dtype=torch.float32
        ).requires_grad_(False)
        upper = self.base.encoder.layer[first_layer:]
        for name, module in list(upper.named_modules()):
            if isinstance(module, nn.Linear):
                upper.set_submodule(name, LowRank(module, rank))
        self.head = nn.Linear(self.base.config.hidden_size, outputs)
        nn.init.zeros_(self.head.weight)

    def forward(self, texts: Sequence[Text]) -> Tensor:
        batch = self.tokenizer(
            list(texts),
            padding=True,
            truncation=True,
            max_length=self.spec.max_tokens,
            return_tensors="pt",
        )
        mask = batch["attention_mask"].unsqueeze(2)
        if self.base.config.model_type == "deberta-v2":
            self._keep_distances_within(mask.shape[1])
        return self.head((self.base(**batch).last_hidden_state * mask).sum(1) / mask.sum(1))

    def fit(
        self,
        texts: Sequence[Text],
        targets: Tensor,
        loss: Callable[[Tensor, Tensor], Tensor],
        *,
        epochs: int,
        rate: float,
        head_rate: float,
        batch_size: int,
        after_epoch: Callable[[], None],
    ) -> None:
        shuffler = random.Random(0)
        lengths = [len(ids) for ids in self.tokenizer(list(texts))["input_ids"]]
        trained = [p for p in self.parameters() if p.requires_grad]
        # A head that learns as slowly as the adapter makes the adapter do its work, badly.
        groups = [{"params": trained[:-2]}, {"params": trained[-2:], "lr": head_rate}]
        optimizer = torch.optim.AdamW(groups, rate, weight_decay=0.05, fused=True)
        steps = epochs * -(-len(texts) // batch_size)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / (0.05 * steps), 1 - step / steps)
        )
        started = time.monotonic()
        for epoch in range(epochs):
            order = sorted(range(len(texts)), key=lambda i: lengths[i] + 4 * shuffler.random())
            batches = [order[i : i + batch_size] for i in range(0, len(order), batch_size)]
            shuffler.shuffle(batches)
            for batch in batches:
                loss(self([texts[i] for i in batch]), targets[batch]).backward()
                nn.utils.clip_grad_norm_(trained, 1.0)
                optimizer.step()
                optimizer.zero_grad()
                schedule.step()
            print(f"epoch {epoch + 1} of {epochs} at {time.monotonic() - started:.0f} s")
            after_epoch()

    @torch.no_grad()
    def predict(self, texts: Sequence[Text]) -> Tensor:
        return torch.cat([self(texts[i : i + 16]) for i in range(0, len(texts), 16)])

    def save(self, temperature: float) -> None:
        weights = {
            name.removeprefix("base."): (value / temperature if "head" in name else value).half()
            for name, value in self.named_parameters()
            if value.requires_grad
        }
        save_file(weights, str(self.spec.adapter))

    def load(self) -> None:
        saved = load_file(str(self.spec.adapter))
        for name, value in self.named_parameters():
            if value.requires_grad:
                value.data = saved[name.removeprefix("base.")].float()

    def _keep_distances_within(self, tokens: int) -> None:
        """Same result, a third faster: DeBERTa otherwise projects 512 distances in each layer."""
        encoder = self.base.encoder
        distances = encoder.LayerNorm(encoder.rel_embeddings.weight)
        middle = len(distances) // 2
        encoder.get_rel_embedding = lambda: distances[middle - tokens : middle + tokens]
        for layer in encoder.layer:
            layer.attention.self.pos_ebd_size = tokens


def best_temperature(
    logits: Tensor, targets: Tensor, loss: Callable[[Tensor, Tensor], Tensor]
) -> float:
    return min((t / 20 for t in range(10, 80)), key=lambda t: float(loss(logits / t, targets)))
