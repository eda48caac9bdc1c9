"""Commands that print what files hold."""

import errno
import importlib
import io
from collections.abc import Iterable, Iterator

import click

from dfs.cli.arguments import PATH, Failures, connect, json_option, paths_argument, print_json_list
from dfs.cli.display import binary_stdout, shown
from dfs.client import Reader
from dfs.commandline import SIZE
from dfs.errors import RackwiseError, path_error
from dfs.transfer.checksum import ALGORITHM, file_checksum
from dfs.transfer.streams import as_file
from dfs.units import KIB, MIB

_STANDARD_CODECS = {"gz": "gzip", "bz2": "bz2", "xz": "lzma"}
_ARROW_CODECS = {"zst": "zstd", "zstd": "zstd", "lz4": "lz4", "br": "brotli"}
_HADOOP_ONLY_CODECS = ("snappy", "deflate", "lzo")
_GZIP_MAGIC = b"\x1f\x8b"

_lines_option = click.option("-n", "--lines", type=click.IntRange(0), help="This many lines.")
_bytes_option = click.option(
    "-c", "--bytes", "length", type=SIZE, default=KIB, help="This many bytes.  [default: 1KiB]"
)


@click.command()
@paths_argument
def cat(arguments: tuple[str, ...]) -> None:
    """Print files.

    Example: dfs cat '/out/part-*' | head
    """
    with Failures() as failures:
        for status in failures.files(arguments):
            with failures.reported():
                _print(connect().open(status.path).blocks())


@click.command()
@paths_argument
def text(arguments: tuple[str, ...]) -> None:
    """Print files, decompressing gzip, .bz2, .xz, .zst, .lz4 and .br.

    Example: dfs text '/logs/*.gz' | grep ERROR
    """
    with Failures() as failures:
        for status in failures.files(arguments):
            with failures.reported():
                _print(_decompressed(status.path, as_file(connect().open(status.path).blocks())))


@click.command()
@paths_argument
@_lines_option
@_bytes_option
def head(arguments: tuple[str, ...], lines: int | None, length: int) -> None:
    """Print the start of files.

    Example: dfs head -n 5 /data/ratings.csv
    """
    with Failures() as failures:
        for status in failures.files(arguments):
            with failures.reported():
                reader = connect().open(status.path)
                _print(reader.blocks(0, length) if lines is None else _first_lines(reader, lines))


@click.command()
@click.argument("path", type=PATH)
@_lines_option
@_bytes_option
@click.option(
    "-f", "-F", "--follow", is_flag=True, help="Go on printing what is appended, also after a rotation."
)
def tail(path: str, lines: int | None, length: int, follow: bool) -> None:
    """Print the end of a file.

    Example: dfs tail -f /logs/clicks
    """
    with Failures() as failures:
        files = list(failures.files([path]))
        if follow and len(files) > 1:
            raise click.UsageError(f"-f follows one file, and {path} matches {len(files)}.")
        for status in files:
            reader = connect().open(status.path)
            start = max(reader.length - length, 0) if lines is None else _start_of_last_lines(reader, lines)
            _print(connect().follow(status.path, start) if follow else reader.blocks(start))


@click.command()
@paths_argument
@json_option
def checksum(arguments: tuple[str, ...], as_json: bool) -> None:
    """Read files and print a digest of each, the same as the gateway's.

    Example: dfs checksum '/data/*'
    """
    with Failures() as failures:
        records = (
            {
                "path": file.path,
                "algorithm": ALGORITHM,
                "checksum": file_checksum(connect().open(file.path)).hex(),
            }
            for file in failures.files(arguments)
        )
        if as_json:
            print_json_list(records)
            return
        for record in records:
            print(*map(shown, record.values()), sep="\t")


def _print(blocks: Iterable[bytes | memoryview]) -> None:
    with binary_stdout() as output:
        for block in blocks:
            output.write(block)
            output.flush()


def _decompressed(path: str, content: io.BufferedReader) -> Iterator[bytes]:
    suffix = "gz" if content.peek(2).startswith(_GZIP_MAGIC) else path.rpartition(".")[2].lower()
    if suffix in _HADOOP_ONLY_CODECS:
        raise path_error(
            errno.ENOTSUP, path, f"Hadoop's {suffix} codec is not supported; recompress it as gzip"
        )
    try:
        if suffix in _STANDARD_CODECS:
            content = importlib.import_module(_STANDARD_CODECS[suffix]).open(content)
        elif suffix in _ARROW_CODECS:
            content = importlib.import_module("pyarrow").input_stream(
                content, compression=_ARROW_CODECS[suffix]
            )
        yield from iter(lambda: content.read(MIB), b"")
    except RackwiseError:
        raise
    except Exception as error:
        if getattr(error, "filename", None):
            raise
        raise path_error(errno.EIO, path, f"Cannot be decompressed as {suffix} ({error})") from error


def _first_lines(reader: Reader, count: int) -> Iterator[bytes]:
    for block in map(bytes, reader.blocks()):
        if block.count(b"\n") >= count:
            yield block[: len(block) - len(block.split(b"\n", count)[-1])]
            return
        count -= block.count(b"\n")
        yield block


def _start_of_last_lines(reader: Reader, count: int) -> int:
    if not count:
        return reader.length
    end = reader.length - 1  # The last byte belongs to the last line, whether or not it is a newline.
    while end > 0:
        start = max(end - 256 * KIB, 0)
        block = reader.read(start, end - start)
        if block.count(b"\n") >= count:
            return start + len(block.rsplit(b"\n", count)[0]) + 1
        count -= block.count(b"\n")
        end = start
    return 0
