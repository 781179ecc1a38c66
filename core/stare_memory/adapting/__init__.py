"""What every adapter shares, with no agent framework in it. Use it to write another."""

from ._capture import Turn
from ._chat import Capture, Chat, OnError, Shared, shortened
from ._items import Item, Items
from ._users import Memory, Naming, Users
from ._values import plain
from ._vectors import Text, VectorMode, Vectors, described, metadata_filter, metadata_of, native_of

__all__ = [
    "Capture",
    "Chat",
    "Item",
    "Items",
    "Memory",
    "Naming",
    "OnError",
    "Shared",
    "Text",
    "Turn",
    "Users",
    "VectorMode",
    "Vectors",
    "described",
    "metadata_filter",
    "metadata_of",
    "native_of",
    "plain",
    "shortened",
]
