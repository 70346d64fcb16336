"""Avro values, each read by the schema that it was written with."""

import io
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import fastavro
from fastavro.read import LOGICAL_READERS

_LENIENT = "stream-od-"


class BoundlessSchemaError(Exception):
    """It has an array of items that take no bytes, so a message of ten bytes could hold millions of them."""


class AvroReader:
    def __init__(self, schemas: Sequence[str]) -> None:
        """The writer's schema comes last, after those that it refers to."""
        named: dict[str, Any] = {}
        for text in schemas:
            self._schema = fastavro.parse_schema(json.loads(text, object_hook=_with_lenient_type), named)
        if any(_takes_no_bytes(items, named) for items in _array_items([self._schema, *named.values()])):
            raise BoundlessSchemaError

    def __call__(self, payload: bytes) -> object:
        """Raises ValueError unless the payload is exactly one value."""
        stream = io.BytesIO(payload)
        try:
            value = fastavro.schemaless_reader(stream, self._schema)
        except Exception as error:  # fastavro has no error of its own for bad bytes
            raise ValueError("not Avro of this schema") from error
        if stream.tell() < len(payload):
            raise ValueError("bytes are left over")
        return value


def _array_items(node: object) -> Iterator[object]:
    match node:
        case {"type": "array", "items": items}:
            yield items
            yield from _array_items(items)
        case {"fields": list(inner)} | {"type": "map", "values": inner} | {"type": inner}:
            yield from _array_items(inner)
        case list():
            for item in node:
                yield from _array_items(item)


def _takes_no_bytes(node: object, named: dict[str, Any]) -> bool:
    match named.get(node, node) if isinstance(node, str) else node:
        case "null" | {"type": "null"} | {"type": "fixed", "size": 0}:
            return True
        case {"fields": list(fields)}:
            return all(_takes_no_bytes(field["type"], named) for field in fields)
    return False


def _with_lenient_type(node: dict[str, Any]) -> dict[str, Any]:
    if f"{node.get('type')}-{_LENIENT}{node.get('logicalType')}" in LOGICAL_READERS:
        return node | {"logicalType": _LENIENT + node["logicalType"]}
    return node


def _or_gap(read: Callable[..., object]) -> Callable[..., object]:
    def read_or_gap(*arguments: object) -> object:
        try:
            return read(*arguments)
        except (ValueError, OverflowError):
            return None

    return read_or_gap


def _register_lenient_types() -> None:
    """A timestamp of 2^63 - 1 for "never", or an empty UUID, is a gap in its record and not the end of it.

    They get names of their own, so that other users of fastavro in this process see no change.
    """
    for name, read in list(LOGICAL_READERS.items()):
        base, _, logical = name.partition("-")
        if logical != "decimal":
            LOGICAL_READERS[f"{base}-{_LENIENT}{logical}"] = _or_gap(read)


_register_lenient_types()
