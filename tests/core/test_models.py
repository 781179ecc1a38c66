import numpy as np
import pytest
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

from stare_memory.models import MINILM, QUICK_MINILM
from stare_plugins.models import JUDGE, RERANKER
from training.adapter import Adapted

TEXTS = ["I live in Leeds.", "Finally unpacked: home is Porto now, by the river.", "word " * 400]


def test_the_default_embedder_gives_the_vectors_of_sentence_transformers():
    ours = MINILM(TEXTS)
    theirs = SentenceTransformer(MINILM.repo).encode(TEXTS)
    assert ours / np.linalg.norm(ours, axis=1, keepdims=True) == pytest.approx(theirs, abs=1e-5)


def test_the_quick_embedder_gives_nearly_the_same_cosines():
    exact, quick = (
        v / np.linalg.norm(v, axis=1)[:, None] for v in (MINILM(TEXTS), QUICK_MINILM(TEXTS))
    )
    assert quick @ exact.T == pytest.approx(exact @ exact.T, abs=0.01)


def test_a_compiled_model_is_readable_by_whoever_may_read_its_graph():
    MINILM.install()
    (weights,) = MINILM.folder.glob("*.weights")
    assert weights.stat().st_mode == (MINILM.folder / "model.onnx").stat().st_mode


def test_the_reranker_follows_its_original():
    pairs = [("Where do I live?", text) for text in TEXTS[:2]]
    theirs = CrossEncoder(RERANKER.repo).predict(pairs, activation_fn=torch.nn.Identity())
    assert RERANKER(pairs)[:, 0] == pytest.approx(theirs, abs=0.5)


def test_the_compiled_judge_follows_the_trained_one_whatever_the_batch():
    pairs = [(TEXTS[0], TEXTS[1]), ("I have a dog.", "I have a cat that sleeps on the stairs.")]
    trained = Adapted(JUDGE, 4, first_layer=3, rank=12)
    trained.load()
    theirs = trained.predict(pairs).softmax(1).numpy()

    assert torch.tensor(JUDGE(pairs)).softmax(1).numpy() == pytest.approx(theirs, abs=0.05)
    assert JUDGE(pairs)[1] == pytest.approx(JUDGE(pairs[1:])[0], abs=0.1)
