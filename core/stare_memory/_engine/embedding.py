"""The embedder behind a store, and how stored vectors are tied to it."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from .._index.vectors import NO_VECTORS, Vectors, unit
from ..embedders import DEFAULT_MODEL, STORED, Embedder, EmbedderChoice
from ..errors import EmbedderError, EmbedderMismatchError, InvalidInputError, StareError
from ..hooktypes import Draft
from ..models import MINILM, QUICK_MINILM
from ..records import Record
from ..text import passages
from . import checks

_PROBE = "Which embedding model is this?"
_PASSAGE_CHARACTERS = 600
_TEXTS_PER_CALL = 512


def _passages(memory: Draft | Record) -> list[str]:
    if memory.kind == "document":
        return [memory.text]
    return [spoken(memory, part) for part in passages(memory.text, _PASSAGE_CHARACTERS)]


def spoken(memory: Draft | Record, text: str) -> str:
    return f"{memory.speaker}: {text}" if memory.speaker else text


class _MiniLM:
    def embed_documents(self, texts: list[str]) -> Vectors:
        return MINILM(texts)

    def embed_query(self, text: str) -> Vectors:
        return MINILM.one(text)


class _SentenceTransformer:
    def __init__(self, name: str) -> None:
        self.name = name
        self._lock = threading.Lock()

    def embed_documents(self, texts: list[str]) -> Any:
        with self._lock:
            return self._model.encode_document(texts, show_progress_bar=False)

    def embed_query(self, text: str) -> Any:
        with self._lock:
            return self._model.encode_query(text, show_progress_bar=False)

    @cached_property
    def _model(self) -> Any:
        from sentence_transformers import SentenceTransformer

        # The cache first, because an ordinary load asks the hub even for a model that it has.
        with suppress(OSError, ValueError):
            return SentenceTransformer(self.name, local_files_only=True)
        return SentenceTransformer(self.name)


# Every collection has its own `Embedding`, and must not load the model again.
_named_model = lru_cache(4)(_SentenceTransformer)


class Embedding:
    def __init__(self, choice: EmbedderChoice) -> None:
        self._adopts = choice is STORED
        self._verified: object = None
        self._choose(None if choice is STORED else choice)

    @property
    def is_default(self) -> bool:
        return isinstance(self._model, _MiniLM)

    def memories(self, memories: Sequence[Draft | Record]) -> list[Vectors]:
        """A vector for each passage, so that the end of a long text can be found too."""
        parts = [_passages(memory) for memory in memories]
        flat = [passage for part in parts for passage in part]
        batches = (flat[i : i + _TEXTS_PER_CALL] for i in range(0, len(flat), _TEXTS_PER_CALL))
        with self._errors():
            found = [self._checked(self._model.embed_documents(b), len(b)) for b in batches]
            vectors = np.concatenate(found) if found else NO_VECTORS
        return np.split(vectors, np.cumsum([len(part) for part in parts]))[:-1]

    def query(self, text: str, *, quick: bool = False) -> Vectors:
        with self._errors():
            embed = QUICK_MINILM.one if quick and self.is_default else self._model.embed_query
            return np.asarray(self._checked(embed(text), 1)[0])

    def identity(self) -> dict[str, Any]:
        """What a store keeps in order to know this model again."""
        probe = self._probe()
        vector = None if probe is None else probe.astype(float).round(4).tolist()
        identity = {"name": self.name, "by_name": self._by_name, "probe": vector}
        self._verified = identity
        return identity

    def verify(self, stored: dict[str, Any], *, embedding: bool = True) -> None:
        """Refuse vectors from another model. Without `embedding`, an adopter may stay unsure."""
        if stored == self._verified:
            return
        if self._adopts and stored["by_name"]:
            self._choose(stored["name"])
        if not (self._by_name and stored["by_name"] and self.name == stored["name"]):
            if self._adopts and not embedding:
                return
            if not self._answers_like(stored):
                raise EmbedderMismatchError(
                    f"This store's vectors come from the embedder {stored['name']}, and "
                    f"{self.name} gives other vectors. Open it with the first; "
                    "reembed() then moves it to another."
                )
        self._verified = stored

    def _answers_like(self, stored: dict[str, Any]) -> bool:
        if self._by_name and stored["by_name"]:
            return False
        probe = self._probe()
        if probe is None or stored["probe"] is None:
            return bool(self.name == stored["name"])
        return len(probe) == len(stored["probe"]) and math.dist(probe, stored["probe"]) < 0.1

    def _probe(self) -> Vectors | None:
        with suppress(EmbedderError):
            return self.query(_PROBE)
        return None

    def _choose(self, choice: object) -> None:
        self._by_name = choice is None or isinstance(choice, str)
        self._model: Embedder
        if self._by_name and choice in (None, DEFAULT_MODEL, MINILM.repo):
            self.name, self._model = DEFAULT_MODEL, _MiniLM()
        elif isinstance(choice, str):
            self.name = checks.name("embedder", choice).removeprefix("sentence-transformers/")
            self._model = _named_model(self.name)
        elif isinstance(choice, Embedder):
            names = (getattr(choice, attribute, None) for attribute in ("model_name", "model"))
            self.name = next((n for n in names if isinstance(n, str)), type(choice).__name__)
            self._model = choice
        else:
            wanted = "a model name or an object with embed_documents and embed_query"
            raise checks.wrong_type("embedder", wanted, choice)

    def _checked(self, result: object, count: int) -> Vectors:
        try:
            vectors = checks.vectors("its result", result)
        except InvalidInputError as error:
            raise ValueError(error) from None
        if len(vectors) != count:
            raise ValueError(f"it returned {len(vectors)} vectors for {count} texts")
        return unit(vectors)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except StareError:
            raise
        except Exception as error:
            raise EmbedderError(f"The embedder {self.name} failed: {error}") from error
