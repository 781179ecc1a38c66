"""English terms that are alike in meaning. training/thesaurus.py builds the table."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from .growing import distinct

FILE = Path(__file__).with_suffix(".safetensors")
IDENTICAL = 255


def alike(terms: Sequence[int]) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    """Sorted terms, and a table of how like each of `terms` they are, from 0 to `IDENTICAL`."""
    table, asked = _table(), np.array(terms, np.uint32)
    rows = table["terms"].searchsorted(asked).clip(max=len(table["terms"]) - 1)
    known = np.flatnonzero(table["terms"][rows] == asked)
    neighbours = table["terms"][table["neighbours"][rows[known]]]
    found = distinct(np.concatenate([asked, neighbours.ravel()]))
    likeness = np.zeros((len(found), len(asked)), np.uint8)
    likeness[found.searchsorted(neighbours), known[:, None]] = table["likeness"][rows[known]]
    likeness[found.searchsorted(asked), np.arange(len(asked))] = IDENTICAL
    return found, likeness


@cache
def _table() -> dict[str, NDArray[Any]]:
    return load_file(FILE)
