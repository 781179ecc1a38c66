"""List the ordinary words, which are not names even when a sentence starts with one."""

import re
from collections import Counter

from stare_plugins.models import WEIGHTS

from .corpus import memories, pairs, queries


def main() -> None:
    texts = {text for pair in pairs() for text in pair[:2]}
    texts |= {text for text, _ in (*memories(), *queries())}
    # Only properly capitalised texts, and only inside a sentence, show how a word is written.
    inside = (re.findall(r"(?<=[a-z,] )[A-Za-z]{2,}", text) for text in texts if text[0].isupper())
    counts = Counter(word for words in inside for word in words)
    common = {word for word in counts if word.islower() and counts[word] >= counts[word.title()]}
    openers = Counter(re.match(r"[A-Za-z]*", text)[0] for text in texts)
    common |= {word.lower() for word, count in openers.items() if count >= 3 and not counts[word]}
    (WEIGHTS / "common_words.txt").write_text(" ".join(sorted(common)).strip() + "\n", "utf-8")


if __name__ == "__main__":
    main()
