"""Cutting text into sentences and passages."""

import re

_SENTENCE_END = re.compile(
    r"(?<=[.!?…])(?<!\b[A-Z]\.)(?<!\b[DM]r\.)(?<!\b(?:Ms|St)\.)(?<!\bMrs\.)\s+"
    r"|(?<=[.!?][\"”)])\s+|(?<=[。！？])|\n"
)


def sentences(text: str) -> list[str]:
    return [stripped for part in _SENTENCE_END.split(text) if (stripped := part.strip())]


def passages(text: str, length: int) -> list[str]:
    """Runs of whole sentences, each of at most `length` characters."""
    if len(text) <= length:
        return [text] if text.strip() else []
    found: list[str] = []
    for sentence in sentences(text):
        for piece in _pieces(sentence, length):
            if found and len(found[-1]) + len(piece) < length:
                found[-1] += f" {piece}"
            else:
                found.append(piece)
    return found


def _pieces(sentence: str, length: int) -> list[str]:
    return re.findall(rf"\S(?:.{{0,{length - 1}}}(?=\s|$)|.{{{length - 1}}})", sentence, re.DOTALL)
