"""Binary records of one length, with nothing between them. A range owns the records that start in it."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapred.formats.blocks import READ_BYTES, Block, Joined, gather
from mapred.formats.cells import as_array, as_text, concatenated, is_bytes, is_text, literal
from mapred.formats.compression import compression_of, decompress
from mapred.formats.errors import BadInput, BadOutput, Place, excerpt, input_option
from mapred.formats.source import Piece, read_range
from mapred.formats.writing import Column, Sink, Writer
from mapred.proto import formats_pb2 as pb


class FixedBatch:
    def __init__(self, records: Joined, record_bytes: int) -> None:
        self._records = records
        self._record_bytes = record_bytes

    def __len__(self) -> int:
        return len(self._records.data) // self._record_bytes

    def arrow(self) -> Any:
        bounds = np.arange(len(self) + 1, dtype=np.int32) * self._record_bytes
        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(self._records.data)]
        return pa.Array.from_buffers(pa.binary(), len(self), buffers)

    def objects(self) -> list[Any]:
        return list(np.frombuffer(self._records.data, f"V{self._record_bytes}").tolist())

    def place(self, index: int) -> Place:
        return self._records.place(index * self._record_bytes)

    def files(self) -> list[tuple[str, int]]:
        return self._records.files(lambda data: len(data) // self._record_bytes)


def read_batches(spec: pb.InputSpec, pieces: Iterable[Piece], batch_bytes: int) -> Iterator[FixedBatch]:
    blocks = (block for piece in pieces for block in _blocks(piece, spec.record_bytes, batch_bytes))
    for group in gather(blocks, batch_bytes):
        yield FixedBatch(Joined(group, ""), spec.record_bytes)


def _blocks(piece: Piece, record_bytes: int, batch_bytes: int) -> Iterator[Block]:
    source, start, end = piece
    block_bytes = _round_up(batch_bytes, record_bytes)
    read_bytes = _round_up(READ_BYTES, block_bytes)
    offset = _round_up(start, record_bytes)
    if compression_of(source.path):
        chunks = iter(()) if start else decompress(source, read_bytes)
    elif source.size % record_bytes:
        raise _left_over(source.path, source.size, record_bytes)
    else:
        chunks = read_range(source, offset, min(_round_up(end, record_bytes), source.size), read_bytes)
    rest = b""
    for chunk in chunks:
        data = rest + chunk
        whole_bytes = len(data) - len(data) % record_bytes
        for low in range(0, whole_bytes, block_bytes):
            yield Block(data[low : min(low + block_bytes, whole_bytes)], source.path, offset + low)
        offset, rest = offset + whole_bytes, data[whole_bytes:]
    if rest:
        raise _left_over(source.path, offset + len(rest), record_bytes)


def _round_up(number: int, step: int) -> int:
    return -(-number // step) * step


def _left_over(path: str, size: int, record_bytes: int) -> BadInput:
    extra_bytes = size % record_bytes
    return BadInput(
        f"{Place(path, size - extra_bytes)}: the last record has {extra_bytes} bytes, not {record_bytes}. "
        f"The file is truncated, or {input_option('record_size', record_bytes)} is wrong."
    )


class FixedWriter(Writer):
    """Writes each key's bytes and then its value's."""

    def __init__(self, spec: pb.OutputSpec, sink: Sink) -> None:
        super().__init__(spec, sink)
        self._record_bytes = spec.record_bytes

    def _write(self, keys: Column | None, values: Column | None) -> None:
        records, *more = [_as_bytes(column) for column in (keys, values) if column is not None]
        if more:
            records = pc.binary_join_element_wise(records, *more, literal(b""))
        lengths = pc.binary_length(records)
        self._record_bytes = self._record_bytes or lengths[0].as_py()
        index = pc.index(pc.equal(lengths, self._record_bytes or -1), False).as_py()
        if index >= 0:
            raise BadOutput(
                f"{excerpt(records[index].as_py())} has {lengths[index].as_py()} bytes, and fixed-length "
                f"records here have {self._record_bytes or 'at least 1'}. Pad it, or choose another "
                "--output-format."
            )
        # A lone column may still be in the memory of a job that will fill it again.
        self.write_bytes(concatenated(records) if more else bytes(concatenated(records)))


def _as_bytes(column: Column) -> Any:
    if isinstance(column, list):
        is_plain = set(map(type, column)) <= {bytes, str, type(None)}
    else:
        kind = as_array(column).type
        is_plain = is_bytes(kind) or is_text(kind) or pa.types.is_null(kind)
    if not is_plain:
        raise BadOutput("Fixed-length output takes only bytes and text. Pack numbers with the struct module.")
    return as_text(column).fill_null(b"")
