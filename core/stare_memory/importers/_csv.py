"""Tables as spreadsheets save them: any usual separator, under any title."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Iterator

from ..errors import InvalidInputError
from ._messages import COLUMNS, TEXT
from ._rows import Row, plain

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 30
_KNOWN = {plain(name) for name in COLUMNS}


def csv_rows(text: str) -> Iterator[Row]:
    lines = io.StringIO(text).readlines()
    start, separator = _find_header(lines)
    (place, header), *body = _records(lines, start, separator)
    names = [re.sub(r"\s+", "_", cell.strip().casefold()) for cell in header]
    if twice := {name for name in names if name and names.count(name) > 1}:
        raise InvalidInputError(f"{place}: The column {min(twice)!r} is there twice.")
    for place, cells in body:
        if cells == header:
            continue
        if len(names) == 1:
            cells = [separator.join(cells)]
        if len(cells) == 1 and sum(map(bool, names)) > 2:
            raise InvalidInputError(
                f"{place}: {cells[0]!r:.60} is one cell and the header has {len(names)}. "
                f"Remove it if it is a footer, or end it with {separator!r}."
            )
        if any(cell.strip() for cell in cells[len(names) :]):
            raise InvalidInputError(
                f"{place}: This row has {len(cells)} cells and the header has {len(names)}. "
                f"Put a text that holds {separator!r} in double quotes."
            )
        pairs = enumerate(itertools.zip_longest(names, cells[: len(names)], fillvalue=""), 1)
        yield Row(((name or f"column_{n}", cell.strip()) for n, (name, cell) in pairs), place)


def _records(lines: list[str], start: int, separator: str) -> Iterator[tuple[str, list[str]]]:
    # With one column a separator is part of the text, and so is the space after it.
    padded = separator in lines[start]
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=padded, strict=True)
    place = f"line {start + 1}"
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield place, cells
            place = f"line {start + reader.line_num + 1}"
    except csv.Error as error:
        raise InvalidInputError(f"{place}: Not valid CSV: {error}. Check its quotes.") from error


def _find_header(lines: list[str]) -> tuple[int, str]:
    """The line, and the separator, that name a text column and the most others that we know."""
    found = []
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for preference, separator in enumerate(_SEPARATORS):
            names = {plain(cell) for cell in line.split(separator)} - {""}
            if ranks := [rank for rank, name in enumerate(TEXT) if name in names]:
                found.append((-len(names & _KNOWN), ranks[0], number, preference))
    if not found:
        first = next((line.strip() for line in lines if line.strip()), "")
        raise InvalidInputError(
            f"line 1: No header names a text column ({', '.join(TEXT)}), and the file is not "
            f"JSON. It starts with {first!r:.80}."
        )
    *_, number, preference = min(found)
    return number, _SEPARATORS[preference]
