"""A token count for no tokenizer in particular, which errs high."""

import math
import re
from functools import lru_cache

from ..models import QUICK_MINILM

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+|[^ ]| (?![A-Za-z])")


def estimate_tokens(text: str) -> int:
    return max(sum(map(_tokens_in, _PIECE.findall(text))), math.ceil(len(text) / 4))


@lru_cache(2**14)
def _tokens_in(piece: str) -> int:
    if not piece.isascii():
        return len(piece.encode())
    if not piece.isalpha():
        return math.ceil(len(piece) / 3)
    if piece.isupper() or len(piece) > 24 or QUICK_MINILM.token_count(piece) > 1:
        return math.ceil(len(piece) / 1.5)
    return math.ceil(len(piece) / (7 if piece.islower() else 3))
