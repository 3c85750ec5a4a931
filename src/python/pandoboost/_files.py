"""The readers that the engine calls for compressed text, Parquet and Arrow files."""

import bz2
import gzip
import io
import lzma
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.ipc
import pyarrow.parquet


class CompressedFile:
    """It owns the descriptor. A pipe that is said to be in gzip may be plain."""

    def __init__(self, descriptor: int, compression: str) -> None:
        self.stored = io.BufferedReader(io.FileIO(descriptor))
        is_plain = compression == "gzip" and not self.stored.peek(1).startswith(b"\x1f")
        self.compression = "" if is_plain else compression
        openers: dict[str, Any] = {
            "": lambda file: file,
            "gzip": gzip.open,
            "bzip2": bz2.open,
            "xz": lzma.open,
            "zstd": lambda file: pyarrow.CompressedInputStream(file, "zstd"),
        }
        self.plain = openers[self.compression](self.stored)

    def __del__(self) -> None:
        self.stored.close()

    def read_into(self, buffer: memoryview) -> int:
        return int(self.plain.readinto(buffer))

    def stored_offset(self) -> int:
        return self.stored.tell()


def _slices(batches: Iterable[Any], fields: list[int], rows: int) -> Iterator[Any]:
    """IPC holds arrays as they were in memory, so a damaged file could point anywhere."""
    for whole in batches:
        batch = whole.select(fields)
        batch.validate(full=True)
        yield from (batch.slice(first, rows) for first in range(0, batch.num_rows, rows))


class ParquetBatches:
    """Its parts are the row groups."""

    def __init__(self, path: bytes) -> None:
        # Spark's old timestamps would overflow as nanoseconds outside the years 1677 to 2262.
        self.file = pyarrow.parquet.ParquetFile(
            pyarrow.OSFile(path),
            buffer_size=1 << 16,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",
            page_checksum_verification=True,
        )
        self.schema = self.file.schema_arrow

    def parts(self) -> list[int]:
        return [self.file.metadata.row_group(at).num_rows for at in range(self.file.num_row_groups)]

    def read(self, part: int, fields: list[int], rows: int) -> Iterator[Any]:
        names = [self.schema.field(field).name for field in fields]
        for batch in self.file.iter_batches(rows, [part], names, use_threads=False):
            yield batch.select(names)  # A name such as a.b also brings the field b of a struct a.


class IpcFileBatches:
    """Its parts are the batches, which are taken to be of equal size."""

    def __init__(self, path: bytes) -> None:
        self.file = pyarrow.ipc.open_file(pyarrow.OSFile(path))
        self.schema = self.file.schema

    def parts(self) -> list[int]:
        return [1] * int(self.file.num_record_batches)

    def read(self, part: int, fields: list[int], rows: int) -> Iterator[Any]:
        return _slices([self.file.get_batch(part)], fields, rows)


class IpcStreamBatches:
    """It is one part of unknown size, and may be a pipe."""

    def __init__(self, path: bytes) -> None:
        self.file = io.BufferedReader(io.FileIO(path))
        self.stream = pyarrow.ipc.open_stream(self.file)
        self.schema = self.stream.schema

    def __del__(self) -> None:
        self.file.close()

    def parts(self) -> list[int]:
        return [0]

    def read(self, part: int, fields: list[int], rows: int) -> Iterator[Any]:
        return _slices(self.stream, fields, rows)


def delta_helper() -> list[str]:
    """The Python that reads a Delta table's log, and its script."""
    python = os.environ.get("PANDO_PYTHON") or sys.executable
    return [python, str(Path(__file__).with_name("delta_table.py"))]
