"""Recall, writes and start-up beside Chroma, LanceDB and mem0: p50 / p95 in milliseconds."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from stare_memory import MemoryStore, Namespace
from stare_memory.models import MINILM

from .data import arguments, chats, flat_vectors, rows
from .timing import questions, report, seconds, statements, timed

os.environ |= {"MEM0_TELEMETRY": "False", "ANONYMIZED_TELEMETRY": "False"}

CALLS = 105
COLD_STARTS = {
    "stare": "from stare_memory import MemoryStore\n"
    "MemoryStore('{folder}/stare').namespace('ann').recall('Where do I live?')",
    "chroma": "import chromadb\n"
    "chromadb.PersistentClient('{folder}/chroma').get_collection('ann')"
    ".query(query_texts=['Where do I live?'])",
}


class Systems:
    """Each system as its own documentation sets it up, holding the same memories."""

    def __init__(self, folder: Path, texts: list[str], vectors: np.ndarray) -> None:
        import chromadb
        import lancedb
        from chromadb.utils.embedding_functions import SentenceTransformerEmbeddingFunction
        from sentence_transformers import SentenceTransformer

        self.store = MemoryStore(folder / "stare")
        self.stare: Namespace = self.store.namespace("ann")
        stored = [
            {"id": str(i), "text": text, "vector": vector, "metadata": {"team": f"t{i % 10}"}}
            for i, (text, vector) in enumerate(zip(texts, vectors, strict=True))
        ]
        self.stare.remember_many(row | {"supersede": False} for row in stored)
        self.model = SentenceTransformer(MINILM.repo)
        self.chroma = chromadb.PersistentClient(folder / "chroma").create_collection(
            "ann", embedding_function=SentenceTransformerEmbeddingFunction(MINILM.repo)
        )
        for start in range(0, len(stored), 5000):
            ids, documents, embeddings, metadatas = zip(
                *map(dict.values, stored[start:][:5000]), strict=True
            )
            self.chroma.add(list(ids), np.array(embeddings), list(metadatas), list(documents))
        self.lance = lancedb.connect(folder / "lance").create_table("ann", stored)
        self.lance.create_index("text", config=lancedb.index.FTS())
        self.mem0 = open_mem0(folder / "mem0")
        payloads = [{"data": text, "user_id": "ann"} for text in texts]
        self.mem0.vector_store.insert(
            vectors.tolist(), payloads, [*map(uuid_of, range(len(texts)))]
        )

    def hybrid(self, text: str, vector: np.ndarray) -> object:
        return self.lance.search(query_type="hybrid").vector(vector).text(text).limit(10).to_arrow()


def uuid_of(number: int) -> str:
    return f"00000000-0000-4000-8000-{number:012d}"


def open_mem0(folder: Path) -> Any:
    os.environ["MEM0_DIR"] = str(folder)
    from mem0 import Memory

    return Memory.from_config(
        {
            "embedder": {"provider": "huggingface", "config": {"model": MINILM.repo}},
            "vector_store": {"config": {"path": str(folder / "q"), "embedding_model_dims": 384}},
            "llm": {"config": {"api_key": "never used: every add has infer=False"}},
            "history_db_path": str(folder / "history.db"),
        }
    )


def reads(s: Systems, size: int) -> None:
    asked = questions(CALLS)
    report(
        f"recall from text, {size:,}",
        stare=timed(s.stare.recall, asked),
        chroma=timed(lambda q: s.chroma.query(query_texts=[q]), asked),
        lancedb=timed(lambda q: s.lance.search(s.model.encode(q)).limit(10).to_arrow(), asked),
        mem0=timed(lambda q: s.mem0.search(q, filters={"user_id": "ann"}, top_k=10), asked[:25]),
    )
    ready = list(zip(asked, flat_vectors(asked), strict=True))

    def ours(**options: Any) -> np.ndarray:
        return timed(lambda q: s.stare.recall(q[0], vector=q[1], **options), ready)

    def chroma(**options: Any) -> np.ndarray:
        return timed(lambda q: s.chroma.query(q[1], **options), ready)

    hybrid = timed(lambda q: s.hybrid(*q), ready)
    report(f"engine alone, {size:,}", stare=ours(mode="exact"), lancedb_hybrid=hybrid)
    for share, teams in (("a tenth", "t3"), ("half", {"$in": ["t1", "t3", "t5", "t7", "t9"]})):
        filtered = ours(mode="exact", where={"metadata.team": teams})
        report(f"filter to {share}, {size:,}", stare=filtered, chroma=chroma(where={"team": teams}))
    report(f"cosine alone, {size:,}", stare=ours(mode="similarity"), chroma=chroma())


def writes(s: Systems, size: int, data: Path) -> None:
    """With texts that no model of ours was trained on."""
    scored = rows(data / "scoring_dev.jsonl")
    events = [row["text"] for row in scored if row["kind"] == "episodic"]
    facts = [row["text"] for row in scored if row["kind"] == "semantic"]
    cases = rows(data / "supersession_dev.jsonl")
    changes = [c["statements"] for c in cases if c["superseded"] == [0] and c["current"] == 1]
    turns = list(zip(events, questions(CALLS), strict=False))

    def chroma_turn(turn: tuple[str, str]) -> None:
        s.chroma.add(ids=turn[0], documents=turn[0])
        s.chroma.query(query_texts=[turn[1]])

    report(
        f"an event, then recall, {size:,}",
        stare=timed(lambda turn: (s.stare.remember(turn[0]), s.stare.recall(turn[1])), turns),
        chroma=timed(chroma_turn, turns),
    )
    s.stare.remember_many({"text": change[0], "supersede": False} for change in changes)
    for work, texts in (("a new fact", facts), ("a changed fact", [c[1] for c in changes])):
        report(
            f"{work}, {size:,}",
            stare=timed(s.stare.remember, texts),
            mem0=timed(lambda text: s.mem0.add(text, user_id="ann", infer=False), texts),
        )


def bulk(folder: Path, path: Path) -> None:
    store, turns = MemoryStore(folder / "bulk"), chats(path)[0].turns[:400]
    texts = [" ".join(turn["text"] for turn in turns[i : i + 3]) for i in range(len(turns))]
    documents = [{"text": text, "kind": "document"} for text in texts]
    embedding = seconds(lambda: MINILM(texts))
    ours = seconds(lambda: store.namespace("documents").remember_many(documents))
    print(
        f"documents a second: stare {len(texts) / ours:.0f}; embedder {len(texts) / embedding:.0f}"
    )
    mem0 = open_mem0(folder / "bulk-mem0")
    ours = seconds(lambda: store.namespace("chat").remember_many(turns))
    theirs = seconds(lambda: [mem0.add(t["text"], user_id="ann", infer=False) for t in turns])
    print(f"chat turns a second: stare {len(turns) / ours:.0f}; mem0 {len(turns) / theirs:.0f}")


def cold_starts(folder: Path) -> None:
    def start(program: str) -> np.ndarray:
        command = [sys.executable, "-c", program.format(folder=folder)]
        environment = os.environ | {"HF_HUB_OFFLINE": "1"}
        run = partial(subprocess.run, command, env=environment, check=True, capture_output=True)
        return 1000 * np.array([seconds(run) for _ in range(3)])

    report("new process to first recall", **{name: start(p) for name, p in COLD_STARTS.items()})


def main() -> None:
    data = arguments(__doc__, path="the folder of evaluation sets, for texts to write").path
    texts = statements(10_000)
    vectors = flat_vectors(texts)
    with tempfile.TemporaryDirectory() as scratch:
        for size in (1_000, 10_000):
            folder = Path(scratch, str(size))
            systems = Systems(folder, texts[:size], vectors[:size])
            reads(systems, size)
            writes(systems, size, data)
        cold_starts(folder)
        bulk(folder, data / "locomo_dev.json")


if __name__ == "__main__":
    main()
