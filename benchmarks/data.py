"""Readers for the evaluation files, whose folder or path each benchmark takes as an argument."""

import argparse
import gzip
import json
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stare_memory.models import MINILM

Row = dict[str, Any]


class Chat(NamedTuple):
    name: str
    turns: list[Row]
    questions: list[Row]


def arguments(description: str | None, *, path: str, **switches: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("path", type=Path, help=path)
    for name, meaning in switches.items():
        parser.add_argument(f"--{name}", action="store_true", help=meaning)
    return parser.parse_args()


def rows(path: Path) -> list[Row]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def chats(path: Path) -> list[Chat]:
    """LoCoMo's own .json file, or JSON Lines of `id`, `turns` and `questions`."""
    if path.suffix == ".json":
        return [_locomo(sample) for sample in json.loads(path.read_text("utf-8"))]
    return [Chat(row["id"], row["turns"], row["questions"]) for row in rows(path)]


def flat_vectors(texts: list[str]) -> np.ndarray:
    vectors = MINILM(texts)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _locomo(sample: Row) -> Chat:
    turns = list(_locomo_turns(sample["conversation"]))
    ids = {turn["id"] for turn in turns}
    questions = []
    for qa in sample["qa"]:
        evidence = sorted(ids & set(re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))))
        if evidence and qa["category"] != 5:
            questions.append({"question": qa["question"], "evidence": evidence})
    return Chat(sample["sample_id"], turns, questions)


def _locomo_turns(conversation: Row) -> Iterator[Row]:
    for key, session in conversation.items():
        if re.fullmatch(r"session_\d+", key):
            at = datetime.strptime(conversation[f"{key}_date_time"], "%I:%M %p on %d %B, %Y")
            for turn in session:
                photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                yield {
                    "id": turn["dia_id"],
                    "text": turn["text"] + photo,
                    "speaker": turn["speaker"],
                    "episode": key.removeprefix("session_"),
                    "at": at.isoformat(),
                }
