"""Mask keys, tokens and card numbers in captured chat before anything stores them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from stare_memory import Draft, hookimpl

_MASK = "[masked]"
_KNOWN_SHAPES = re.compile(
    r"""
    -----BEGIN\ [A-Z\ ]{0,40}PRIVATE\ KEY[A-Z\ ]{0,40}-----.*?(?:-----END\ [A-Z\ ]{0,40}-----|\Z)
    | \b(?:sk|pk|rk)[-_](?=[\w-]{0,200}[\dA-Z])[\w-]{16,}
    | \b(?:gh[pousr]_|github_pat_|glpat-|hf_|npm_|pypi-|xox[abeprs]-|gsk_|whsec_|AIza|ya29\.|SG\.)
      (?=[\w-]{0,200}[\dA-Z])[\w-]{16,}(?:\.[\w-]+)*
    | \b(?:AKIA|ASIA)[A-Z0-9]{16}\b
    | (?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
    """,
    re.VERBOSE | re.DOTALL,
)
_INTRODUCED = re.compile(
    r"""
    ( (?:password|passwd|passphrase|secret|token|(?:api|access|private|secret)[ _-]?key)["']?
      (?:\ is\ now\ |\ is:?\ |\ ?[:=]\ ?)["']?
    | \bBearer\ )
    (?=[^\s"']{0,200}(?:\d|[^\w\s"'.,-][^\s"']|(?-i:[a-z][A-Z]))) [^\s"']{5,}[^\s"'.,;]
    """,
    re.VERBOSE | re.IGNORECASE,
)
_IN_URL = re.compile(r"(://[^\s:/@]{1,200}:)[^\s@/]{1,200}(?=@)")
_CARD = re.compile(
    r"(?<![\w.-])[2-6]\d{3}(?:[ -]?\d{4}){3}(?:\d{3})?\b|\b3\d{3}[ -]?\d{6}[ -]?\d{4,5}\b"
)


@hookimpl
def stare_prepare(drafts: Sequence[Draft]) -> list[str]:
    return [mask(draft.text) if draft.captured else draft.text for draft in drafts]


def mask(text: str) -> str:
    text = _KNOWN_SHAPES.sub(_MASK, text)
    for pattern in (_INTRODUCED, _IN_URL):
        text = pattern.sub(rf"\1{_MASK}", text)
    return _CARD.sub(lambda number: _MASK if _passes_luhn(number[0]) else number[0], text)


def _passes_luhn(number: str) -> bool:
    digits = [int(character) for character in reversed(number) if character.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
