from hypothesis import given
from hypothesis import strategies as st

from dfs.units import KIB, MIB
from mapred.scheduler import InputExtent, InputFile, Piece, Place, plan_splits
from mapred.scheduler.splits import MAX_SPLIT_PIECES


def extent(length, *nodes):
    return InputExtent(length, tuple(Place(node, node[0]) for node in nodes))


extents = st.builds(
    lambda length, nodes: extent(length, *nodes),
    st.integers(0, 40),
    st.lists(st.sampled_from(["a0", "a1", "b0", "c0"]), unique=True),
)


@given(
    st.lists(st.builds(InputFile, st.lists(extents, max_size=5), st.booleans(), st.just(())), max_size=6),
    st.integers(1, 60),
)
def test_splits_cover_every_byte_once_and_in_order(files, limit):
    splits = plan_splits(files, slots=4, max_split_bytes=limit)
    pieces = [piece for split in splits for piece in split.pieces]
    assert pieces == sorted(pieces)
    for index, file in enumerate(files):
        own = [piece for piece in pieces if piece.file == index]
        size = sum(each.length_bytes for each in file.extents)
        assert [offset for piece in own for offset in range(piece.start, piece.end)] == list(range(size))
        assert len(own) == 1 or (file.splittable and size > 0)
    for split in splits:
        filled = [piece for piece in split.pieces if piece.end > piece.start]
        assert split.size_bytes <= limit or (len(filled) == 1 and not files[filled[0].file].splittable)


def test_a_large_file_has_one_split_for_each_chunk():
    chunks = [extent(64 * MIB, f"a{n}", f"b{n}") for n in range(20)]
    splits = plan_splits([InputFile(chunks)], slots=4)
    assert [split.nodes for split in splits] == [(f"a{n}", f"b{n}") for n in range(20)]


def test_small_chunks_are_not_merged_past_the_chunk_size():
    assert len(plan_splits([InputFile([extent(KIB, "a0")] * 200)], slots=4, max_split_bytes=KIB)) == 200


def test_few_chunks_are_cut_so_that_every_slot_has_work():
    splits = plan_splits([InputFile([extent(64 * MIB, "a0")])], slots=8)
    assert [split.size_bytes for split in splits] == [8 * MIB] * 8


def test_a_tiny_input_is_one_split():
    assert len(plan_splits([InputFile([extent(100 * KIB, "a0")])], slots=64)) == 1


def test_small_files_are_packed_up_to_a_bound():
    splits = plan_splits([InputFile([extent(4 * KIB, "a0")])] * 20_000, slots=2)
    assert [len(split.pieces) for split in splits] == [MAX_SPLIT_PIECES] * 5


def test_many_appended_extents_make_one_piece():
    (split,) = plan_splits([InputFile([extent(10, "a0")] * 5000)], slots=2)
    assert split.pieces == (Piece(0, 0, 50_000),)


def test_packing_stops_where_the_bytes_move_to_other_nodes():
    files = [InputFile([extent(5 * MIB, node)]) for node in ("a0", "a0", "b0", "b0")]
    assert [split.nodes for split in plan_splits(files, slots=1)] == [("a0",), ("b0",)]


def test_an_unsplittable_file_goes_where_most_of_it_is():
    chunks = [extent(64 * MIB, "a0", "b0"), extent(64 * MIB, "a0", "b1"), extent(64 * MIB, "c0", "b2")]
    (split,) = plan_splits([InputFile(chunks, splittable=False)], slots=8)
    assert (split.nodes, split.racks) == (("a0",), ("b", "a"))
