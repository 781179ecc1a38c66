"""For backends that talk to a server."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ..errors import StareError, StorageError

IN_DOUBT = "This write may or may not have been committed."


@contextmanager
def storage_errors(
    where: str, kinds: tuple[type[Exception], ...], secrets: Collection[str | None]
) -> Iterator[None]:
    """Turn a driver's errors into a `StorageError` that holds no secret and has no cause."""
    try:
        yield
    except StareError:
        raise
    except kinds as error:
        reason = " ".join([str(error).strip(), *getattr(error, "__notes__", ())])
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            reason = reason.replace(secret, "***")
        failure = StorageError(f"The store at {where} failed: {reason}")
        try:
            raise failure from None
        finally:
            # `from None` only hides the driver's error, which error trackers still collect.
            failure.__context__ = None
