"""Every error that stare-memory raises.

StareError
├── InvalidInputError      also a ValueError
│   ├── WrongTypeError     also a TypeError
│   ├── FilterError
│   └── LimitError
├── NotFoundError          also a LookupError
├── EmbedderError
│   └── EmbedderMismatchError
├── ModelError
├── PluginError
├── MissingExtraError      also an ImportError
└── StorageError
    ├── FormatError
    ├── ConflictError
    └── ClosedError
"""

from collections.abc import Iterator
from contextlib import contextmanager


class StareError(Exception):
    """The root of the tree."""


class InvalidInputError(StareError, ValueError):
    """An argument cannot be used. Nothing was changed."""


class WrongTypeError(InvalidInputError, TypeError):
    """An argument has the wrong type."""


class FilterError(InvalidInputError):
    """A `where` filter is malformed."""


class LimitError(InvalidInputError):
    """An input is past a stated limit."""


class NotFoundError(StareError, LookupError):
    """No such record or store."""

    @classmethod
    def of(cls, id: str) -> "NotFoundError":
        return cls(f"There is no record with the id {id!r:.200} in this namespace.")


class EmbedderError(StareError):
    """The embedder failed or returned something other than vectors."""


class EmbedderMismatchError(EmbedderError):
    """The stored vectors come from another model or have another width."""


class ModelError(StareError):
    """A local model could not be fetched or loaded."""


class PluginError(StareError):
    """A plugin is malformed, raised, or returned the wrong shape."""


class MissingExtraError(StareError, ImportError):
    """An optional dependency is not installed."""


class StorageError(StareError):
    """The backend failed."""


class FormatError(StorageError):
    """The store was written in a format that this release does not read."""


class ConflictError(StorageError):
    """Another writer committed first."""


class ClosedError(StorageError):
    """The store is closed, or was opened by another process."""


class StoreWarning(UserWarning):
    """Upkeep failed, or the store was repaired. The call that noticed it still succeeded."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into an error that names the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{error.name} is not installed. Run: pip install 'stare-memory[{extra}]' "
            f"(in a clone: pip install '.[{extra}]')",
            name=error.name,
        ) from error
