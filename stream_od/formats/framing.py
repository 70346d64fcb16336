"""Messages in the Schema Registry's frame: a zero byte, a schema id of four bytes, and then the payload."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from stream_od.formats.messages import FRAME_BYTES, Reading, is_framed, read_json, within_limits
from stream_od.formats.registry import Layout, Registry, UnusableSchemaError
from stream_od.records import limits
from stream_od.records.values import plain


class Unframer:
    """Reads one batch. If the registry does not answer, that is raised, and nothing has been rejected."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._layouts: dict[bytes, Layout | str] = {}

    def read_all(self, values: Sequence[bytes | None]) -> list[Reading]:
        return [self._record(raw) if raw and is_framed(raw) else read_json(raw) for raw in values]

    def keys(self, keys: Sequence[bytes | None]) -> Sequence[object]:
        if not self._registry.frames_keys:
            return keys
        decoded = {raw: self._key(raw) for raw in set(keys) if raw and is_framed(raw)}
        return [decoded.get(raw or b"", raw) for raw in keys]

    def _record(self, raw: bytes) -> Reading:
        if len(raw) > limits.MAX_MESSAGE_BYTES:
            return limits.TOO_LARGE
        layout = self._layout(raw)
        if isinstance(layout, str):
            return layout
        if layout is None:
            return read_json(raw[FRAME_BYTES:])
        try:
            value = layout(raw[FRAME_BYTES:])
        except ValueError:
            return "its bytes do not fit its Avro schema"
        if not isinstance(value, dict):
            return "an Avro value that is not a record"
        return value if len(raw) < limits.CHECK_AT_ONCE_BYTES else within_limits(value)

    def _key(self, raw: bytes) -> object:
        """A key of one field goes by its value, one of several by its JSON, and an unreadable one by its bytes."""
        layout = self._layout(raw)
        if not isinstance(layout, str):
            with suppress(ValueError, msgspec.DecodeError, RecursionError):
                key = plain((layout or msgspec.json.decode)(raw[FRAME_BYTES:]))
                if isinstance(key, dict) and len(key) == 1:
                    [key] = key.values()
                return msgspec.json.encode(key) if isinstance(key, dict | list) else key
        return raw

    def _layout(self, raw: bytes) -> Layout | str:
        """Or else the reason why the message cannot be read."""
        frame = raw[:FRAME_BYTES]
        if frame not in self._layouts:
            try:
                self._layouts[frame] = self._registry.layout(int.from_bytes(frame))
            except UnusableSchemaError as error:
                self._layouts[frame] = str(error)
        return self._layouts[frame]
