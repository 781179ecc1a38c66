"""Nodes to stored texts and back, whole."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from llama_index.core.schema import BaseNode, MetadataMode, NodeRelationship, TextNode

from stare_memory import Record, WrongTypeError
from stare_memory.adapting import Text, metadata_of, native_of

_CHUNK_RELATIONS = (NodeRelationship.PREVIOUS, NodeRelationship.NEXT, NodeRelationship.PARENT)
_STORED_APART = {"id_", "embedding", "metadata", "relationships", "text"}
_TRANSCRIPT = "<message role="


def text_of(node: BaseNode) -> Text:
    if not isinstance(node, BaseNode):
        raise WrongTypeError(f"Each node must be a BaseNode, not {type(node).__name__}.")
    text = node.get_content(MetadataMode.NONE)
    fields = node.model_dump(mode="json", exclude=_STORED_APART)
    # Not as JSON, which would turn the times in their metadata into text.
    fields["relationships"] = {
        NodeRelationship(kind).value: (
            [one.model_dump() for one in related]
            if isinstance(related, list)
            else related.model_dump()
        )
        for kind, related in node.relationships.items()
    }
    fields["classes"] = [cls.__name__ for cls in type(node).__mro__ if issubclass(cls, BaseNode)]
    # VectorMemoryBlock stores whole transcripts, which no one sentence replaces.
    is_chunk = text.startswith(_TRANSCRIPT) or any(
        r in node.relationships for r in _CHUNK_RELATIONS
    )
    return Text(
        text, node.metadata, node.node_id, node.embedding, is_chunk, node.ref_doc_id or None, fields
    )


def node_of(record: Record) -> BaseNode:
    fields: dict[str, Any] = native_of(record) or {}
    cls = _class_of(tuple(fields.pop("classes", ())))
    if issubclass(cls, TextNode):
        fields["text"] = record.text
    return cls.from_dict(fields | {"id_": record.id, "metadata": metadata_of(record)})


def _class_of(names: tuple[str, ...]) -> type[BaseNode]:
    """The nearest of these classes that is loaded. Stored data never causes an import."""
    if not names or names[0] == TextNode.__name__:
        return TextNode
    loaded = {cls.__name__: cls for cls in _below(BaseNode)}
    return next((loaded[name] for name in names if name in loaded), TextNode)


def _below(cls: type[Any]) -> Iterator[type[BaseNode]]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _below(subclass)
