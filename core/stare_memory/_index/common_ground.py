from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from .working_set import WorkingSet

_ROWS_AT_ONCE = 4096


class CommonGround:
    """The sum of the admitted records' vectors, and how many vectors that is."""

    def __init__(self) -> None:
        self.total = np.zeros(1)
        self.count = 0
        self._rows = 0

    def catch_up(self, state: WorkingSet) -> None:
        if self._rows == state.count:
            return
        for positions, change in state.admitted_since(self._rows):
            for start in range(0, len(positions), _ROWS_AT_ONCE):
                vectors, _ = state.vectors.gather(positions[start : start + _ROWS_AT_ONCE])
                if len(vectors):
                    self.total = self.total + change * vectors.sum(axis=0, dtype=float)
                    self.count += change * len(vectors)
        self._rows = state.count
