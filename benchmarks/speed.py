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

from .data import arguments, chats, flat_vectors
from .timing import events, questions, report, seconds, statements, timed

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
        rows = [
            {"id": str(i), "text": text, "vector": vector, "metadata": {"team": f"t{i % 10}"}}
            for i, (text, vector) in enumerate(zip(texts, vectors, strict=True))
        ]
        self.stare.remember_many(row | {"supersede": False} for row in rows)
        self.model = SentenceTransformer(MINILM.repo)
        self.chroma = chromadb.PersistentClient(folder / "chroma").create_collection(
            "ann", embedding_function=SentenceTransformerEmbeddingFunction(MINILM.repo)
        )
        for start in range(0, len(rows), 5000):
            ids, documents, embeddings, metadatas = zip(
                *map(dict.values, rows[start:][:5000]), strict=True
            )
            self.chroma.add(list(ids), np.array(embeddings), list(metadatas), list(documents))
        self.lance = lancedb.connect(folder / "lance").create_table("ann", rows)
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
    filtered = ours(mode="exact", where={"metadata.team": "t3"})
    report(f"engine with a filter, {size:,}", stare=filtered, chroma=chroma(where={"team": "t3"}))
    report(f"cosine alone, {size:,}", stare=ours(mode="similarity"), chroma=chroma())


def writes(s: Systems, size: int, facts: list[str]) -> None:
    turns = list(zip(events(CALLS), questions(CALLS), strict=True))

    def chroma_turn(turn: tuple[str, str]) -> None:
        s.chroma.add(ids=turn[0], documents=turn[0])
        s.chroma.query(query_texts=[turn[1]])

    report(
        f"an event, then recall, {size:,}",
        stare=timed(lambda turn: (s.stare.remember(turn[0]), s.stare.recall(turn[1])), turns),
        chroma=timed(chroma_turn, turns),
    )
    report(
        f"a fact, {size:,}",
        stare=timed(lambda text: s.stare.remember(text, kind="semantic"), facts),
        mem0=timed(lambda text: s.mem0.add(text, user_id="ann", infer=False), facts),
    )


def bulk(folder: Path, path: Path) -> None:
    store, turns = MemoryStore(folder / "bulk"), chats(path)[0].turns[:200]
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
    path = arguments(__doc__, path="chats, for the bulk import").path
    texts = statements(10_000 + CALLS)
    vectors = flat_vectors(texts[:10_000])
    with tempfile.TemporaryDirectory() as scratch:
        for size in (1_000, 10_000):
            folder = Path(scratch, str(size))
            systems = Systems(folder, texts[:size], vectors[:size])
            reads(systems, size)
            writes(systems, size, texts[-CALLS:])
        cold_starts(folder)
        bulk(folder, path)


if __name__ == "__main__":
    main()
