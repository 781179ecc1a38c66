"""Fit the weights of relevance, and report what each signal adds under cross-validation."""

import argparse
import json
import tempfile
from collections import ChainMap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchmarks.chats import open_at_last_turn
from benchmarks.data import Chat, chats, rows
from stare_memory import Candidates, Config, Query, hookimpl
from stare_plugins.answers import ASKED_FOR, asked_for
from stare_plugins.models import WEIGHTS
from stare_plugins.ranker import degree_of

from .corpus import conversations, questions

MATCH = ("meaning", "unexpected_words", "buried_words")
SIGNALS = {
    "always": ("speaker", "date", "question", "guidance", "answer"),
    "note": MATCH,
    "monologue": (*MATCH, "length", "episode_words"),
    "dialogue": (
        *(*MATCH, "episode_words", "window_words", "exchange_words", "window_meaning"),
        *("answers_question", "opens_episode", "answer", "asks"),
    ),
}
MAY_COUNT_AGAINST = ("question", "asks", "length")
SETTINGS, NAMES = np.array([(key, name) for key in SIGNALS for name in SIGNALS[key]]).T
# These chats are few and short.
SOURCE_WEIGHTS = {"friends": 0.3}
FOLDS = 5
PENALTY = 1e-3


class Example(NamedTuple):
    source: str
    fold: int
    signals: np.ndarray
    relevant: np.ndarray
    evidence: int


class Recorder:
    @hookimpl
    def stare_rank(self, query: Query, candidates: Candidates) -> None:
        signals = dict.fromkeys(ASKED_FOR, np.zeros(len(candidates))) | asked_for(query, candidates)
        signals = ChainMap(signals, candidates.signals)
        gates = [degree_of(setting, candidates) for setting in SETTINGS]
        self.signals = np.stack([signals[name] for name in NAMES], axis=1) * gates
        self.ids = [record.id for record in candidates.records]


def notes() -> Iterator[Chat]:
    for number, (texts, asked) in enumerate(questions()):
        turns = [{"id": str(i), "text": text, "at": "2026-03-02"} for i, text in enumerate(texts)]
        found = [{"question": text, "evidence": [str(i)]} for i, text in asked.items()]
        yield Chat(f"notes-{number}", turns, found)


def friends() -> Iterator[Chat]:
    for number, said in enumerate(conversations()):
        turns, evidence = [], {}
        for index, (speaker, text, episode, asked) in enumerate(said):
            fields = {
                "speaker": speaker,
                "episode": episode,
                "at": f"2026-{int(episode) + 1:02}-02",
            }
            turns.append({"id": str(index), "text": text, **fields})
            for question in asked:
                evidence.setdefault(question, []).append(str(index))
        if found := [{"question": text, "evidence": ids} for text, ids in evidence.items()]:
            yield Chat(f"friends-{number}", turns, found)


def evaluated(path: Path) -> list[Chat]:
    """Chats, or tickets with each title as a question for its own text."""
    if path.suffix == ".json" or "turns" in (found := rows(path))[0]:
        return chats(path)
    turns = [{"id": r["id"], "text": r["text"], "at": r["at"], "kind": "episodic"} for r in found]
    asked = [{"question": r["query"], "evidence": [r["id"]]} for r in found if r.get("query")]
    return [Chat(path.name.split("_")[0], turns, asked[fold::FOLDS]) for fold in range(FOLDS)]


def examples(source: str, found: list[Chat], folder: Path) -> Iterator[Example]:
    for index, chat in enumerate(found):
        recorder, config = Recorder(), Config(supersede=False, disabled_plugins=["ranker"])
        with open_at_last_turn(folder, chat, plugins=[recorder], config=config) as store:
            memory = store.namespace(chat.name)
            if not memory.count():
                memory.remember_many(chat.turns)
            for question in chat.questions:
                memory.recall(question["question"], mode="exact")
                evidence = question["evidence"]
                relevant = np.isin(recorder.ids, evidence)
                yield Example(source, index % FOLDS, recorder.signals, relevant, len(evidence))


def fit(chosen: list[Example], used: np.ndarray) -> np.ndarray:
    """A softmax over each question's candidates, in which a source's size does not count."""
    chosen = [example for example in chosen if example.relevant.any()]
    sources = [example.source for example in chosen]
    weight = np.array([e.relevant.sum() / e.evidence / sources.count(e.source) for e in chosen])
    weight *= [SOURCE_WEIGHTS.get(source, 1) for source in sources]
    signals = np.concatenate([example.signals for example in chosen]) * used
    spread = signals.std(axis=0) + 1e-6
    signals /= spread
    owner = np.repeat(np.arange(len(chosen)), [len(example.relevant) for example in chosen])
    wanted = (
        np.concatenate([e.relevant / e.relevant.sum() for e in chosen]) * weight[owner] @ signals
    )

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(signals @ values)
        totals = np.bincount(owner, odds)
        slope = odds * (weight / totals)[owner] @ signals - wanted + 2 * PENALTY * values
        return weight @ np.log(totals) - wanted @ values + PENALTY * values @ values, slope

    bounds = [(None if name in MAY_COUNT_AGAINST else 0, None) for name in NAMES]
    return minimize(loss, np.zeros(len(NAMES)), jac=True, bounds=bounds).x / spread


def cross_validate(label: str, found: list[Example], used: np.ndarray) -> None:
    results: dict[str, list[list[float]]] = {}
    for fold in range(FOLDS):
        values = fit([example for example in found if example.fold != fold], used)
        for example in (example for example in found if example.fold == fold):
            ranked = example.relevant[np.argsort(-example.signals @ values)]
            recalls = [ranked[:k].sum() / example.evidence for k in (5, 10)]
            reciprocal = ranked.any() / (1 + ranked.argmax())
            results.setdefault(example.source, []).append([*recalls, reciprocal])
    figures = (f"{name} {np.mean(rows, axis=0).round(3)}" for name, rows in results.items())
    print(f"{label:26}", *figures)


def main(paths: list[Path], folder: Path, *, ablate: bool) -> None:
    sources = {path.name.split(".")[0]: evaluated(path) for path in paths}
    sources |= {"notes": list(notes()), "friends": list(friends())}
    found = [e for source, some in sources.items() for e in examples(source, some, folder)]
    everything = np.ones(len(NAMES), bool)
    cross_validate("recall@5, recall@10, MRR", found, everything)
    for name in dict.fromkeys(NAMES) if ablate else ():
        cross_validate(f"without {name}", found, name != NAMES)
    values = iter(fit(found, everything).round(2).tolist())
    weights = {key: {n: w for n in names if (w := next(values))} for key, names in SIGNALS.items()}
    (WEIGHTS / "relevance.json").write_text(json.dumps(weights, indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chats", type=Path, nargs="+", help="chats with questions, or tickets")
    parser.add_argument("--ablate", action="store_true", help="also leave out each signal in turn")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(options.chats, Path(scratch), ablate=options.ablate)
