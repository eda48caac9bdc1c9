"""The files that one step reads, and what a map is told about its share of them."""

from collections.abc import Iterable, Sequence

from dfs.proto.master_pb2 import ChunkLocation, Extent
from dfs.units import KIB
from mapred.formats import can_split
from mapred.pinned import ExtentIndex, PinnedFile
from mapred.proto import jobs_pb2 as pb
from mapred.proto.task_pb2 import JobPlan
from mapred.scheduler import InputExtent, InputFile, Piece, Place, Split

# A reader looks a little past both ends of its piece, for the edges of records.
_MARGIN_BYTES = 64 * KIB
_SMALL_FILE_BYTES = 256 * KIB
_RANGE_BYTES = 512 * KIB


class StepInput:
    def __init__(self, files: Iterable[PinnedFile]) -> None:
        self._files = list(files)
        self._indexes: dict[int, ExtentIndex] = {}

    def for_splitting(self, plan: JobPlan, step: int) -> list[InputFile]:
        places: dict[int, tuple[Place, ...]] = {}
        inputs = list(plan.inputs)
        described = []
        for file in self._files:
            extents = []
            for extent in file.extents:
                chunk_id = extent.chunk_id
                if chunk_id not in places:
                    replicas = file.chunks[chunk_id].replicas
                    places[chunk_id] = tuple(Place(replica.node, replica.rack) for replica in replicas)
                extents.append(InputExtent(extent.length, places[chunk_id]))
            its_input = inputs[file.input]
            splittable = step > 0 or (not its_input.whole_files and can_split(its_input.spec, file.shown))
            described.append(InputFile(extents, splittable))
        return described

    def assign(self, pieces: Sequence[Piece], assignment: pb.Assignment) -> None:
        """Adds the pieces, and where their chunks are."""
        chunks: dict[int, ChunkLocation] = {}
        small_files: list[list[int]] = []
        add_piece = assignment.spec.pieces.add
        for piece in pieces:
            index, start, end = piece
            file = self._files[index]
            added = add_piece(
                path=file.shown, input=file.input, start=start, end=end, file_bytes=file.size_bytes
            )
            extents = file.extents
            if end - start == file.size_bytes <= _SMALL_FILE_BYTES:
                _add_extents(small_files, extents)
            else:
                locator = self._locator(piece)
                added.locator, extents = locator.SerializeToString(), locator.extents
            for extent in extents:
                chunks[extent.chunk_id] = file.chunks[extent.chunk_id]
        assignment.chunks.extend(chunks.values())
        for chunk_id, offset, length in small_files:
            assignment.small_files.add(chunk_id=chunk_id, offset=offset, length=length)

    def _locator(self, piece: Piece) -> pb.Locator:
        file = self._files[piece.file]
        start, extents = 0, file.extents
        if len(extents) > 1:
            if piece.file not in self._indexes:
                self._indexes[piece.file] = ExtentIndex(extents)
            # Scaled down for tiny pieces, whose margin could otherwise span thousands of tiny chunks.
            margin_bytes = min(_MARGIN_BYTES, max(4 * KIB, 8 * (piece.end - piece.start)))
            start = max(0, piece.start - margin_bytes)
            extents = self._indexes[piece.file].cut(start, piece.end + margin_bytes)
        return pb.Locator(
            stored=file.stored, stored_offset=file.stored_offset, extents=extents, extents_offset=start
        )


def _add_extents(ranges: list[list[int]], extents: Iterable[Extent]) -> None:
    """Files that were uploaded together lie side by side, and become one range: chunk, offset and length."""
    for extent in extents:
        chunk_id, offset = extent.chunk_id, extent.offset
        last = ranges[-1] if ranges else None
        if last and last[0] == chunk_id and last[1] + last[2] == offset and last[2] < _RANGE_BYTES:
            last[2] += extent.length
        else:
            ranges.append([chunk_id, offset, extent.length])


def split_record(split: Split) -> pb.SplitRecord:
    numbers = [number for piece in split.pieces for number in piece]
    return pb.SplitRecord(pieces=numbers, nodes=split.nodes, racks=split.racks)


def recorded_split(record: pb.SplitRecord) -> Split:
    numbers = record.pieces
    pieces = map(Piece, numbers[0::3], numbers[1::3], numbers[2::3])
    return Split(tuple(pieces), tuple(record.nodes), tuple(record.racks))
