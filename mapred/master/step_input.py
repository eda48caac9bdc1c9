"""The files that one step reads, and what a map is told about its share of them."""

from collections.abc import Iterable, Iterator, Sequence

from dfs.proto.master_pb2 import ChunkLocation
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
_NEIGHBOURS_BYTES = 128 * KIB
_MAX_NEIGHBOURS = 100


class StepInput:
    def __init__(self, files: Iterable[PinnedFile]) -> None:
        self._files = list(files)
        self._indexes: dict[int, ExtentIndex] = {}

    def for_splitting(self, plan: JobPlan, step: int, split_bytes: int) -> list[InputFile]:
        places: dict[int, tuple[Place, ...]] = {}

        def places_of(file: PinnedFile, chunk_id: int) -> tuple[Place, ...]:
            if chunk_id not in places:
                places[chunk_id] = tuple(
                    Place(each.node, each.rack) for each in file.chunks[chunk_id].replicas
                )
            return places[chunk_id]

        described = []
        for file, sizes_bytes in _neighbours(self._files, min(_NEIGHBOURS_BYTES, split_bytes // 16)):
            extents = [InputExtent(each.length, places_of(file, each.chunk_id)) for each in file.extents]
            if len(sizes_bytes) > 1:
                together = InputExtent(sum(sizes_bytes), extents[0].replicas)
                described.append(InputFile([together], False, sizes_bytes))
                continue
            its_input = plan.inputs[file.input]
            if step:
                splittable = step < len(plan.steps)  # A Parquet part is rewritten whole.
            else:
                splittable = not its_input.whole_files and can_split(its_input.spec, file.shown)
            described.append(InputFile(extents, splittable))
        return described

    def assign(self, pieces: Sequence[Piece], assignment: pb.Assignment) -> None:
        """Adds the pieces, and where their chunks are."""
        chunks: dict[int, ChunkLocation] = {}
        small_files: list[list[int]] = []
        add_piece = assignment.spec.pieces.add
        last = [-1, 0, 0]
        for piece in pieces:
            index, start, end = piece
            shown, its_input, _, _, size_bytes, extents, located = self._files[index]
            added = add_piece()
            added.path, added.input, added.end, added.file_bytes = shown, its_input, end, size_bytes
            if not end - start == size_bytes <= _SMALL_FILE_BYTES:
                locator = self._locator(piece)
                added.start, added.locator = start, locator.SerializeToString()
                chunks.update((each.chunk_id, located[each.chunk_id]) for each in locator.extents)
                continue
            # Files that were uploaded together lie side by side, and become one range: chunk, start and end.
            for extent in extents:
                chunk_id, offset = extent.chunk_id, extent.offset
                if chunk_id != last[0] or offset != last[2] or offset - last[1] >= _RANGE_BYTES:
                    small_files.append(last := [chunk_id, offset, offset])
                    chunks[chunk_id] = located[chunk_id]
                last[2] += extent.length
        assignment.chunks.extend(chunks.values())
        for chunk_id, start, end in small_files:
            assignment.small_files.add(chunk_id=chunk_id, offset=start, length=end - start)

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


def _neighbours(files: Iterable[PinnedFile], most_bytes: int) -> Iterator[tuple[PinnedFile, list[int]]]:
    """Consecutive files that lie in one chunk, as the first and the sizes of all. Any other file is alone."""
    first, first_chunk_id, room_bytes = None, None, 0
    sizes_bytes: list[int] = []
    for file in files:
        chunk_id = file.extents[0].chunk_id if len(file.extents) == 1 else None
        room_bytes -= file.size_bytes
        if (
            chunk_id is None
            or chunk_id != first_chunk_id
            or room_bytes < 0
            or len(sizes_bytes) == _MAX_NEIGHBOURS
        ):
            if first:
                yield first, sizes_bytes
            first, first_chunk_id, sizes_bytes = file, chunk_id, []
            room_bytes = most_bytes - file.size_bytes
        sizes_bytes.append(file.size_bytes)
    if first:
        yield first, sizes_bytes


def split_record(split: Split) -> pb.SplitRecord:
    numbers = [number for piece in split.pieces for number in piece]
    return pb.SplitRecord(pieces=numbers, nodes=split.nodes, racks=split.racks)


def recorded_split(record: pb.SplitRecord) -> Split:
    numbers = record.pieces
    pieces = map(Piece, numbers[0::3], numbers[1::3], numbers[2::3], strict=True)
    return Split(tuple(pieces), tuple(record.nodes), tuple(record.racks))
