"""JSON, JSON Lines and pages of JSON written end to end, as rows that know their line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from ..errors import InvalidInputError
from ._rows import Row

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\n]')
_VISIBLE = re.compile(r"\S")
_WRAPPERS = ("results", "memories", "conversations", "issues", "pull_requests", "pulls", "items")
_LONG_LINE = 200


def json_rows(text: str) -> Iterator[Row]:
    places = _places(text)
    decoder = json.JSONDecoder(object_pairs_hook=lambda pairs: Row(pairs, next(places)))
    end, line = 0, 1
    while found := _VISIBLE.search(text, end):
        line += text.count("\n", end, start := found.start())
        try:
            value, end = decoder.raw_decode(text, start)
            yield from _unwrapped(value, f"line {line}")
        except json.JSONDecodeError as error:
            within = f", in the value that starts on line {line}" if line != error.lineno else ""
            raise InvalidInputError(
                f"line {error.lineno}, column {error.colno}{within}: Not valid JSON: {error.msg}."
            ) from error
        except InvalidInputError:
            raise
        except (RecursionError, ValueError) as error:
            raise InvalidInputError(f"line {line}: Cannot read this JSON: {error}") from error
        line += text.count("\n", start, end)


def objects(values: object, place: str) -> Iterator[Row]:
    for value in values if isinstance(values, list) else [values]:
        if not isinstance(value, Row):
            raise InvalidInputError(f"{place}: Expected a JSON object, not {value!r:.60}.")
        yield value


def _unwrapped(value: object, place: str) -> Iterator[Row]:
    if isinstance(value, list):
        for inner in value:
            yield from _unwrapped(inner, place)
        return
    (row,) = objects(value, place)
    lists = [inner for name in (*_WRAPPERS, "data") if isinstance(inner := row.value(name), list)]
    if lists and not row.has("text", "content", "memory", "messages", "number"):
        yield from _unwrapped(lists, row.place)
    else:
        yield row


def _places(text: str) -> Iterator[str]:
    """Where each object opens, in the order in which they close, which is the decoder's."""
    line, margin, opened = 1, 0, []
    for token in _TOKEN.finditer(text):
        if token[0] == "\n":
            line, margin = line + 1, token.end()
        elif token[0] == "{":
            column = token.end() - margin
            opened.append(f"line {line}" + (f", column {column}" if column > _LONG_LINE else ""))
        elif token[0] == "}":
            yield opened.pop()
