"""Text to hashed word stems. Rows store these, so a change here is a change of format."""

import re
import threading
import unicodedata
import zlib
from functools import lru_cache

import Stemmer

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_WORD = re.compile(rf"[{_UNSPACED}]+|(?:[^\W_{_UNSPACED}]|[{_MARKS}])+|[\U0001f300-\U0001faff]")
_UNSPACED_START = re.compile(f"[{_UNSPACED}]")
_CODE = re.compile(r"(?<![a-z0-9])[a-z0-9]+(?:[-_./:][a-z0-9]+)+")
_LITERAL = re.compile(rf"[{_UNSPACED}]|[A-Za-z][-_]?\d|\w_\w|(?<!\d)(?!(?:19|20)\d\d\b)\d{{3}}")
_ACCENTS = re.compile("[\u0300-\u036f]")
_STOP_WORDS = frozenset(
    """
    a about after all also am an and any are as at be because been before being both but by can
    could d did do does doing for from had has have having he her here hers him his how i if in
    into is it its just ll m me my of on or our ours re s she should so some such t than that the
    their them then there these they this those to too us ve very was we were what when where
    which while who whom whose why will with would you your yours
    """.split()  # noqa: SIM905
)
_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def terms_of(text: str) -> list[int]:
    text = text.casefold()
    if not text.isascii():
        unaccented = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", unaccented)
    terms = [term for word in _WORD.findall(text) for term in _word_terms(word)]
    return terms + [_hashed(code) for code in _CODE.findall(text) if not _is_compound_word(code)]


def literal_terms(text: str) -> list[int]:
    """The terms of codes, long numbers and unspaced scripts, which an embedder cannot read."""
    return terms_of(" ".join(filter(_LITERAL.search, text.split())))


def _is_compound_word(code: str) -> bool:
    return code.replace("-", "").isalpha()


@lru_cache(maxsize=2**16)
def _word_terms(word: str) -> tuple[int, ...]:
    if word in _STOP_WORDS:
        return ()
    if _UNSPACED_START.match(word):
        pairs = (word[start : start + 2] for start in range(len(word) - 1))
        return tuple(map(_hashed, (*word, *pairs)))
    with _stemmer_lock:
        return (_hashed(_stemmer.stemWord(word)),)


def _hashed(term: str) -> int:
    return zlib.crc32(term.encode())
