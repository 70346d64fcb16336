from dataclasses import dataclass, field

import pytest

from stream_od.formats import files
from stream_od.formats.hints import Hints
from tests.records.reading import rows_of


@dataclass
class Read:
    rows: dict = field(default_factory=dict)
    rejected: dict = field(default_factory=dict)
    records: list = field(default_factory=list)
    notes: str = field(default="", compare=False)


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads a file's content whole and in tiny chunks, which must give the same: rows and rejections by offset."""

    def read_once(path, hints):
        found = Read()
        with files.InputFile(path, hints) as source:
            for decoded in source:
                found.rows |= zip(decoded.batch.offsets.tolist(), rows_of(decoded.batch), strict=True)
                found.records += map(decoded.batch.record, range(len(decoded.batch)))
                found.rejected |= {rejection.offset: rejection.reason for rejection in decoded.rejected}
        found.notes = " ".join(source.notes)
        return found

    def read(content, name="data", chunk_bytes=7, **hints):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        whole = read_once(path, Hints(**hints))
        if chunk_bytes:
            with monkeypatch.context() as patch:
                patch.setattr(files, "CHUNK_BYTES", chunk_bytes)
                assert read_once(path, Hints(**hints)) == whole
        return whole

    return read
