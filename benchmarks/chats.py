"""Evidence recall on LoCoMo or BEAM through the public API, beside flat cosine."""

import tempfile
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import numpy as np

from stare_memory import Config, MemoryStore

from .data import Chat, arguments, chats, flat_vectors


def open_at_last_turn(folder: Path | str, chat: Chat, **options: object) -> MemoryStore:
    last = max(datetime.fromisoformat(turn["at"]) for turn in chat.turns)
    return MemoryStore(folder, clock=lambda: last, **options)


def flat_answers(chat: Chat) -> list[list[str]]:
    texts = [f"{t['speaker']}: {t['text']}" if t.get("speaker") else t["text"] for t in chat.turns]
    cosines = flat_vectors([q["question"] for q in chat.questions]) @ flat_vectors(texts).T
    return [[chat.turns[i]["id"] for i in np.argsort(-row)[:10]] for row in cosines]


def main() -> None:
    options = arguments(
        __doc__,
        path="locomo10.json or a part of it, or flattened chats as .jsonl(.gz)",
        rerank="also measure rerank=True",
        unjudged="write with supersession off",
    )
    results: defaultdict[str, list[list[float]]] = defaultdict(list)
    for chat in chats(options.path):
        answers = {"flat cosine": flat_answers(chat)}
        with tempfile.TemporaryDirectory() as folder:
            config = Config(supersede=not options.unjudged)
            with open_at_last_turn(folder, chat, config=config) as store:
                store.namespace(chat.name).remember_many(chat.turns)
            with open_at_last_turn(folder, chat) as store:
                memory = store.namespace(chat.name)
                for rerank in (False, True) if options.rerank else (False,):
                    answers["stare, rerank" if rerank else "stare"] = [
                        [hit.record.id for hit in memory.recall(q["question"], rerank=rerank)]
                        for q in chat.questions
                    ]
        episode = {turn["id"]: turn["episode"] for turn in chat.turns}
        for system, found in answers.items():
            for question, ids in zip(chat.questions, found, strict=True):
                evidence = set(question["evidence"])
                sessions = {episode[id] for id in evidence}
                by_turn = [len(evidence & set(ids[:k])) / len(evidence) for k in (5, 10)]
                by_session = len(sessions & {episode[id] for id in ids}) / len(sessions)
                results[system].append([*by_turn, by_session])
    for system, scores in results.items():
        five, ten, sessions = np.mean(scores, axis=0)
        print(
            f"{system:14} turns: recall@5 {five:.3f}, recall@10 {ten:.3f}; "
            f"whole sessions in those 10 turns: {sessions:.3f} ({len(scores)} questions)"
        )


if __name__ == "__main__":
    main()
