"""List each English term's nearest in meaning, from a larger embedder than a store can afford."""

import re

import numpy as np
from safetensors.numpy import save_file
from sentence_transformers import SentenceTransformer

from stare_memory._index import thesaurus
from stare_memory._index.terms import terms_of
from stare_memory._index.vectors import unit
from stare_plugins.models import WEIGHTS

MODEL = "sentence-transformers/all-mpnet-base-v2"
NEIGHBOURS = 48
UNRELATED, SYNONYMOUS = 0.15, 0.8
# The strongest directions tell a word's frequency and form, and not its meaning.
DIRECTIONS_DROPPED = 5


def main() -> None:
    model = SentenceTransformer(MODEL)
    ordinary = (WEIGHTS / "common_words.txt").read_text("utf-8").split()
    known = sorted({*model.tokenizer.get_vocab(), *ordinary})
    words = [word for word in known if re.fullmatch("[a-z]{3,}", word) and terms_of(word)]
    save(words, model.encode(words, batch_size=256, normalize_embeddings=True))


def save(words: list[str], vectors: np.ndarray) -> None:
    vectors = vectors - vectors.mean(axis=0)
    strongest = np.linalg.eigh(vectors.T @ vectors)[1][:, -DIRECTIONS_DROPPED:]
    terms, owners = np.unique([terms_of(word)[0] for word in words], return_inverse=True)
    stems = np.zeros((len(terms), vectors.shape[1]), np.float32)
    np.add.at(stems, owners, vectors - vectors @ strongest @ strongest.T)
    stems = unit(stems)
    cosines = stems @ stems.T
    np.fill_diagonal(cosines, -1)
    nearest = np.argpartition(cosines, -NEIGHBOURS)[:, -NEIGHBOURS:]
    bounds = (UNRELATED, SYNONYMOUS), (0, thesaurus.IDENTICAL - 1)
    table = {
        "terms": terms.astype(np.uint32),
        "neighbours": nearest.astype(np.uint16),
        "likeness": np.interp(np.take_along_axis(cosines, nearest, 1), *bounds).astype(np.uint8),
    }
    save_file(table, thesaurus.FILE)


if __name__ == "__main__":
    main()
