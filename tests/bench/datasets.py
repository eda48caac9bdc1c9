"""Seeded input for the benchmarks. Each dataset is a folder, made on first use."""

import gzip
import os
import shutil
import string

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

MIB = 1 << 20
SEVEN_RATINGS = (
    "100,6,3.0,854194023\n122,1,3.0,832773057\n100,7,3.0,854194024\n144,10,5.0,837455462\n"
    "133,47,2.5,1416147036\n122,73,4.0,832773302\n122,150,3.0,832772925\n"
)
RATING_COLUMNS = ["user", "movie", "rating", "time"]
_ROWS_A_BLOCK = 100_000


class Datasets:
    """`datasets["words:512"]` is the folder with 512 MiB of words, times the scale."""

    def __init__(self, folder, scale):
        self._folder = folder
        self._scale = scale

    def __getitem__(self, name):
        folder = self._folder / name.replace(":", "-")
        if not folder.exists():
            kind, _, mebibytes = name.partition(":")
            # A run that is cut short must not leave half a dataset for the next.
            draft = folder.with_name(f"{folder.name}.draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            _MAKERS[kind](draft, np.random.default_rng(2004), int(float(mebibytes or 0) * MIB * self._scale))
            draft.rename(folder)
            os.sync()  # Or a timed fsync would wait behind it.
        return folder


def content_of(name):
    """The same for datasets that hold the same lines."""
    return name.replace("small-files:", "words:")


def record_blocks(length_bytes):
    """Records like those of `records`, too many to keep. For speed, only their first ten bytes are new."""
    rng = np.random.default_rng(2004)
    block = _random_records(rng, _ROWS_A_BLOCK)
    for left in range(length_bytes // 100, 0, -_ROWS_A_BLOCK):
        block[:, :10] = _random_letters(rng, (_ROWS_A_BLOCK, 10))
        yield block[:left].tobytes()


def _write(path, length_bytes, next_lines):
    with path.open("wb") as file:
        while (room := length_bytes - file.tell()) > 0:
            lines = pc.binary_join_element_wise(next_lines(), "", "\n")
            block = lines.buffers()[2].to_pybytes()[: pc.sum(pc.binary_length(lines)).as_py()]
            file.write(block[: block.find(b"\n", room - 1) + 1 or None])


def _join(separator, *columns):
    return pc.binary_join_element_wise(*(pc.cast(pa.array(c), pa.string()) for c in columns), separator)


def _words(alphabet=string.ascii_lowercase, per_line=10, prefix=""):
    def make(folder, rng, length_bytes):
        letters = np.array(list(alphabet))[rng.integers(len(alphabet), size=(200_000, 10))]
        lengths = rng.integers(3, 11, size=len(letters))
        vocabulary = pa.array([prefix + "".join(row[:n]) for row, n in zip(letters, lengths, strict=True)])
        odds = np.cumsum(1 / np.arange(1, len(vocabulary) + 1))
        count = 10 * _ROWS_A_BLOCK

        def next_lines():
            words = vocabulary.take(np.searchsorted(odds, rng.random(count) * odds[-1]))
            return pc.binary_join(pa.ListArray.from_arrays(np.arange(0, count + 1, per_line), words), " ")

        _write(folder / "data.txt", length_bytes, next_lines)

    return make


def _ratings(folder, rng, length_bytes):
    stars = pa.array([f"{half / 2:.1f}" for half in range(1, 11)])

    def next_lines():
        user, movie, star, time = (
            rng.integers(low, high, size=_ROWS_A_BLOCK)
            for low, high in ((1, 200_001), (1, 50_001), (0, 10), (8 * 10**8, 17 * 10**8))
        )
        return _join(",", user, movie, stars.take(star), time)

    _write(folder / "data.csv", length_bytes, next_lines)


def _random_letters(rng, shape):
    alphabet = np.frombuffer((string.ascii_letters + string.digits).encode(), np.uint8)
    return alphabet[rng.integers(len(alphabet), size=shape, dtype=np.uint8)]


def _random_records(rng, rows):
    block = _random_letters(rng, (rows, 100))
    block[:, -1] = ord("\n")
    return block


def _records(folder, rng, length_bytes):
    with (folder / "data.txt").open("wb") as file:
        while rows := min((length_bytes - file.tell()) // 100, _ROWS_A_BLOCK):
            file.write(_random_records(rng, rows))


def _sorted_records(folder, rng, length_bytes):
    _records(folder, rng, length_bytes)
    np.sort(np.fromfile(folder / "data.txt", "S100")).tofile(folder / "data.txt")


def _gzip_words(folder, rng, length_bytes):
    _words()(folder, rng, length_bytes // 4)
    packed = gzip.compress((folder / "data.txt").read_bytes(), compresslevel=1)
    (folder / "data.txt").unlink()
    for index in range(4):
        (folder / f"{index}.txt.gz").write_bytes(packed)


def _small_files(folder, rng, length_bytes):
    _words()(folder, rng, length_bytes)
    with (folder / "data.txt").open("rb") as whole:
        for index, lines in enumerate(iter(lambda: whole.readlines(4096), [])):
            (folder / f"{index:06}.txt").write_bytes(b"".join(lines))
    (folder / "data.txt").unlink()


def _deep_tree(folder, rng, length_bytes):
    """Eight branches, with files at every depth down to 32."""
    _small_files(folder, rng, length_bytes)
    for index, file in enumerate(sorted(folder.iterdir())):
        parent = folder.joinpath(f"branch-{index // 32 % 8}", *["deeper"] * (index % 32))
        parent.mkdir(parents=True, exist_ok=True)
        file.rename(parent / file.name)


def _parquet_ratings(folder, rng, length_bytes):
    _ratings(folder, rng, length_bytes)
    table = pa.csv.read_csv(folder / "data.csv", pa.csv.ReadOptions(column_names=RATING_COLUMNS))
    pa.parquet.write_table(table, folder / "data.parquet", row_group_size=250_000)
    (folder / "data.csv").unlink()


def _ratings_and_titles(folder, rng, length_bytes):
    _ratings(folder, rng, length_bytes)
    (folder / "titles.csv").write_text("".join(f"{movie},Title {movie}\n" for movie in range(1, 50_001)))


def _links(folder, rng, length_bytes):
    """A page and the ten pages that it links to, a line each."""
    pages = length_bytes // 70
    lines = _join(" ", np.arange(pages), *rng.integers(pages, size=(10, pages)))
    (folder / "data.txt").write_text("\n".join(lines.to_pylist()) + "\n")


_MAKERS = {
    "words": _words(),
    "cyrillic-words": _words("абвгдежзиклмнопрстуфхцчшэюя"),
    "urls": _words(prefix="https://www.example.com/catalogue/items/by-name/"),
    "short-lines": _words(per_line=1),
    "long-lines": _words(per_line=100_000),
    "gzip-words": _gzip_words,
    "small-files": _small_files,
    "deep-tree": _deep_tree,
    "ratings": _ratings,
    "parquet-ratings": _parquet_ratings,
    "ratings-and-titles": _ratings_and_titles,
    "records": _records,
    "sorted-records": _sorted_records,
    "links": _links,
    "noise": lambda folder, rng, length_bytes: (folder / "data").write_bytes(rng.bytes(length_bytes)),
    "seven-lines": lambda folder, *_: (folder / "data.csv").write_text(SEVEN_RATINGS),
}
