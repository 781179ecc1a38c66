"""Bring exports, chats, tables, mem0 dumps and GitHub tickets in. See docs/importing.md."""

from ._dates import DateOrder
from ._importing import Imported, import_file, import_github
from ._reading import Contents, Format, read_file
from ._rows import Item

__all__ = [
    "Contents",
    "DateOrder",
    "Format",
    "Imported",
    "Item",
    "import_file",
    "import_github",
    "read_file",
]
