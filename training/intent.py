"""Train the query classifier: a linear model on the embedding and hashed words."""

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score

from stare_memory.models import MINILM_WIDTH
from stare_plugins.intent import MODES, WORD_BUCKETS, features
from stare_plugins.models import WEIGHTS

from .corpus import conversations, queries, questions

VECTOR_SCALE = 3


def main() -> None:
    specific = [text for _, asked in questions() for text in asked.values()]
    specific += [text for turns in conversations() for turn in turns for text in turn.questions]
    examples = [*queries(), *((text, "exact") for text in dict.fromkeys(specific))]
    inputs = np.zeros((len(examples), MINILM_WIDTH + WORD_BUCKETS), np.float32)
    for row, (text, _) in zip(inputs, examples, strict=True):
        vector, buckets = features(text)
        row[:MINILM_WIDTH] = VECTOR_SCALE * vector
        np.add.at(row[MINILM_WIDTH:], buckets, 1)
    labels = [MODES.index(mode) for _, mode in examples]
    # No intercept: the start-of-text word is in every query and serves as one.
    model = LogisticRegression(C=5, fit_intercept=False, max_iter=500)
    folds = KFold(shuffle=True, random_state=0)
    print(f"cross-validated accuracy {cross_val_score(model, inputs, labels, cv=folds).mean():.3f}")
    table = model.fit(inputs, labels).coef_.T.copy()
    table[:MINILM_WIDTH] *= VECTOR_SCALE
    save_file({"table": table.astype(np.float16)}, WEIGHTS / "intent.safetensors")


if __name__ == "__main__":
    main()
