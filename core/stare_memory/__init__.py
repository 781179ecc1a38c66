"""Long-term memory for AI agents that knows what matters and what is no longer true."""

from .config import Config, Curve
from .embedders import STORED, Embedder
from .errors import (
    ClosedError,
    ConflictError,
    EmbedderError,
    EmbedderMismatchError,
    FilterError,
    FormatError,
    InvalidInputError,
    LimitError,
    MissingExtraError,
    ModelError,
    NotFoundError,
    PluginError,
    StareError,
    StorageError,
    StoreWarning,
    WrongTypeError,
    needs_extra,
)
from .hookspecs import hookimpl
from .hooktypes import Candidates, Draft, Extraction, Intent, Pair, Query, Verdict
from .namespace import Namespace
from .records import Context, Decision, Doubt, Hit, Link, Record, Review, Where, Write
from .store import MemoryStore

__all__ = [
    "STORED",
    "Candidates",
    "ClosedError",
    "Config",
    "ConflictError",
    "Context",
    "Curve",
    "Decision",
    "Doubt",
    "Draft",
    "Embedder",
    "EmbedderError",
    "EmbedderMismatchError",
    "Extraction",
    "FilterError",
    "FormatError",
    "Hit",
    "Intent",
    "InvalidInputError",
    "LimitError",
    "Link",
    "MemoryStore",
    "MissingExtraError",
    "ModelError",
    "Namespace",
    "NotFoundError",
    "Pair",
    "PluginError",
    "Query",
    "Record",
    "Review",
    "StareError",
    "StorageError",
    "StoreWarning",
    "Verdict",
    "Where",
    "Write",
    "WrongTypeError",
    "hookimpl",
    "needs_extra",
]
