"""Read the files under data/. LABELS.md has their formats."""

import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).parent / "data"
PAIR_LABELS = "KRPS"
PAIR_FOLDERS = ("pairs", "hard_pairs", "plain_pairs")


class Pair(NamedTuple):
    old: str
    new: str
    label: str
    block: str


class Turn(NamedTuple):
    speaker: str | None
    text: str
    episode: str
    questions: list[str]


def lines(folder: str) -> Iterator[str]:
    for path in sorted((DATA / folder).glob("*.txt")):
        yield from filter(str.strip, path.read_text("utf-8").splitlines())


def pairs(*folders: str) -> Iterator[Pair]:
    side = head = ""
    for line in (line for folder in folders or PAIR_FOLDERS for line in lines(folder)):
        tag, text = line.split(" ", 1)
        if tag in "ON":
            side, head = tag, text
        else:
            yield Pair(head, text, tag, head) if side == "O" else Pair(text, head, tag, head)


def memories() -> Iterator[tuple[str, dict[str, float]]]:
    """Each text with its labels by reader output; a label that does not apply is NaN."""
    for line in lines("memories"):
        labels, text = line.split("|", 1)
        kind, stae, valence, flags = labels.split()
        significance, urgency, asymmetry, episodic = (
            math.nan if mark == "-" else float(mark) for mark in stae
        )
        yield (
            text,
            {
                "episodic_kind": kind == "e",
                "semantic_kind": kind == "s",
                "procedural_kind": kind == "p",
                "significance": significance,
                "urgency": urgency,
                "asymmetry": asymmetry,
                "episodic": episodic,
                "positive": math.nan if valence == "-" else valence == "+",
                "negative": math.nan if valence == "-" else valence == "n",
                "commitment": "c" in flags,
                "claim": "s" in flags or kind != "e",
                "failure": "f" in flags,
                "correction": "x" in flags,
                "foreign": False,
            },
        )


def queries() -> Iterator[tuple[str, str]]:
    for line in lines("queries"):
        intent, text = line.split("|", 1)
        yield text, intent


def questions() -> Iterator[tuple[list[str], dict[int, str]]]:
    """The texts of a file of memories, and a question for some of them by index."""
    for path in sorted((DATA / "questions").glob("*.txt")):
        memories = (DATA / "memories" / path.name).read_text("utf-8").splitlines()
        asked = (line.split("|", 1) for line in path.read_text("utf-8").splitlines() if line)
        texts = [line.split("|", 1)[1] for line in memories]
        yield texts, {int(number) - 1: question for number, question in asked}


def conversations() -> Iterator[list[Turn]]:
    for path in sorted((DATA / "chats").glob("*.txt")):
        turns: list[Turn] = []
        for episode, block in enumerate(path.read_text("utf-8").strip().split("\n\n")):
            for line in block.splitlines():
                if line.startswith("? "):
                    turns[-1].questions.append(line[2:])
                else:
                    speaker, text = line.split(": ", 1) if "friends" in path.name else (None, line)
                    turns.append(Turn(speaker, text, str(episode), []))
        yield turns


def held_out(key: str) -> bool:
    """A stable twentieth of the data, kept out of training to check and calibrate on."""
    return zlib.crc32(key.encode()) % 20 == 0
