"""From an adapter's `memory` argument and a user id to a namespace."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from uuid import UUID

from .._engine import checks
from ..config import Config
from ..embedders import STORED
from ..errors import InvalidInputError
from ..namespace import Namespace
from ..store import MemoryStore

Memory = str | os.PathLike[str] | MemoryStore | Namespace
Labels = str | Sequence[str] | Namespace
Naming = Callable[[str], Labels]


def opened(memory: Memory, *, require_models: bool = True) -> MemoryStore | Namespace:
    if isinstance(memory, MemoryStore | Namespace):
        return memory
    if not isinstance(memory, str | os.PathLike):
        raise checks.wrong_type("memory", "a folder, a URI, a MemoryStore or a Namespace", memory)
    return MemoryStore(memory, embedder=STORED, config=Config(require_models=require_models))


class Users:
    """Whose memory a call is about. `hint` tells the caller how to name the user."""

    def __init__(
        self,
        memory: Memory,
        user_id: object = None,
        namespace: Naming | None = None,
        *,
        hint: str = "Pass user_id=",
    ) -> None:
        if namespace is not None and not callable(namespace):
            raise checks.wrong_type("namespace", "a function from a user id to labels", namespace)
        self._user_id = None if user_id is None else _as_text(user_id)
        self._naming, self._hint = namespace, hint
        self._memory = opened(memory)

    def namespace(self, user_id: object = None) -> Namespace:
        """A `Namespace` or a `user_id` given at the start wins over this call's user."""
        if isinstance(self._memory, Namespace):
            return self._memory
        if self._user_id is None and user_id is None:
            raise InvalidInputError(
                f"This memory holds many users, and no user_id was given. {self._hint}, "
                "or give one user's Namespace as the memory."
            )
        name = self._user_id or _as_text(user_id)
        return self.labelled(self._naming(name) if self._naming else name)

    def labelled(self, labels: Labels) -> Namespace:
        if isinstance(labels, Namespace):
            return labels
        if not isinstance(labels, Sequence):
            raise checks.wrong_type("A namespace", "a label, labels or a Namespace", labels)
        if isinstance(self._memory, Namespace):
            raise InvalidInputError(
                f"The memory is one Namespace, so {labels!r} must be given as a Namespace too."
            )
        return self._memory.namespace(*([labels] if isinstance(labels, str) else labels))


def _as_text(user_id: object) -> str:
    is_number = isinstance(user_id, int | UUID) and not isinstance(user_id, bool)
    return checks.name("user_id", str(user_id) if is_number else user_id)
