"""From the inputs as typed to files in the job's hold, which stay as they are now (J9)."""

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from dfs import paths
from dfs.client import Client, FileWriter
from dfs.client.namespace import Namespace
from dfs.errors import InvalidRequest, path_error
from dfs.progress import Progress
from dfs.transfer.globs import expand, is_pattern
from dfs.transfer.urls import filesystem_path, is_filesystem_url, url_scheme
from dfs.units import MIB, format_size
from mapred import formats
from mapred.client.local_input import local_files, wanted_matches
from mapred.layout import JobFolder, output_holds_input
from mapred.pinned import PinnedFile, pinned_files
from mapred.proto import jobs_pb2 as pb
from mapred.proto.task_pb2 import JobPlan

STDIN = "-"
MAX_NAMED_FILES = 200_000
# A path is in the submission twice, which with the plan has to fit in one message.
MAX_NAME_BYTES = 16 * MIB
# How long the hold outlasts a client that dies before its job is accepted.
_UNACCEPTED_TTL_S = 3600.0
_UNREMARKABLE_BYTES = MIB


@dataclass
class _Argument:
    input: int
    pattern: str
    is_local: bool
    matches: list[str]


class Inputs:
    def __init__(self, plan: JobPlan) -> None:
        """Finds the local files, so that a mistake costs no cluster."""
        self._room, self._room_bytes = MAX_NAMED_FILES, MAX_NAME_BYTES
        self._arguments = [
            self._parse(index, typed) for index, each in enumerate(plan.inputs) for typed in each.paths
        ]

    @property
    def are_local(self) -> bool:
        return all(argument.is_local for argument in self._arguments)

    def find_in(self, namespace: Namespace) -> None:
        stored = [argument for argument in self._arguments if not argument.is_local]
        plain = [argument.pattern for argument in stored if not is_pattern(argument.pattern)]
        present = {status.path for status in namespace.stat_many(plain, sealed_only=True) if status}
        for argument in stored:
            pattern = argument.pattern
            try:
                found = (
                    [pattern] if pattern in present else (each.path for each in expand(namespace, pattern))
                )
                argument.matches = self._counted(wanted_matches(pattern, found))
            except FileNotFoundError as error:
                raise path_error(errno.ENOENT, f"dfs://{pattern}", error.strerror) from None

    def refuse_stored_under(self, output: str) -> None:
        for match in self._matches(is_local=False):
            if paths.is_within(match, output):
                raise output_holds_input(f"dfs://{output}", f"dfs://{match}")

    def refuse_local_under(self, output: Path) -> None:
        folder = f"{output}/"
        for match in self._matches(is_local=True):
            spellings = (os.path.realpath(match), os.path.abspath(match))
            if match != STDIN and any(spelling.startswith(folder) for spelling in spellings):
                raise output_holds_input(str(output), match)

    def hold(self, filesystem: Client, spec: pb.JobSpec, progress: Progress | None) -> None:
        """Stages and pins the files, and completes the spec with them and with what the formats learn."""
        staged = JobFolder(spec.id).staged
        local = list(self._matches(is_local=True))
        # The file is committed only when the block ends, by when its hold exists.
        with filesystem.create(staged) if local else contextlib.nullcontext() as writer:
            ranges = iter(_stage(writer, local, progress) if writer else ())
            if self.are_local:
                filesystem.namespace.hold(spec.id, _UNACCEPTED_TTL_S)
            else:
                filesystem.namespace.pin(spec.id, self._matches(is_local=False), ttl_s=_UNACCEPTED_TTL_S)
        for argument in self._arguments:
            for match in argument.matches:
                root = spec.inputs.add(input=argument.input)
                if argument.is_local:
                    root.stored, root.shown = staged, _shown(match)
                    root.offset, root.length = next(ranges)
                else:
                    root.stored, root.shown = paths.pinned(spec.id, match), f"dfs://{match}"
        for index, its_input in enumerate(spec.plan.inputs):
            sources = _LazySources(filesystem, [root for root in spec.inputs if root.input == index])
            its_input.spec.CopyFrom(formats.probe(its_input.spec, sources))

    def _parse(self, index: int, typed: str) -> _Argument:
        if is_filesystem_url(typed):
            return _Argument(index, filesystem_path(typed), False, [])
        pattern = local_path(typed)
        return _Argument(
            index, pattern, True, [STDIN] if typed == STDIN else self._counted(local_files(pattern))
        )

    def _counted(self, matches: Iterator[str]) -> list[str]:
        """Stops looking as soon as there are too many."""
        found = list(islice(matches, self._room + 1))
        self._room -= len(found)
        self._room_bytes -= sum(map(len, map(os.fsencode, found)))
        if self._room < 0 or self._room_bytes < 0:
            raise InvalidRequest(
                f"a job takes at most {MAX_NAMED_FILES:,} local files and matches of patterns, whose "
                f"paths take at most {format_size(MAX_NAME_BYTES)}; "
                "store them with `dfs put`, and name their folder"
            )
        return found

    def _matches(self, is_local: bool) -> Iterator[str]:
        return (match for each in self._arguments if each.is_local == is_local for match in each.matches)


def local_path(typed: str) -> str:
    """Of an input or output that is not in the filesystem."""
    if typed.startswith("file://"):
        return typed.removeprefix("file://")
    if "://" in typed and (scheme := url_scheme(typed)):
        raise InvalidRequest(f"a job cannot use {scheme}: addresses; `dfs sync` copies to and from them")
    if not typed:
        raise InvalidRequest("a path is empty")
    return os.path.expanduser(typed)


def _shown(local: str) -> str:
    return "stdin" if local == STDIN else os.fsencode(local).decode(errors="backslashreplace")


def _stage(writer: FileWriter, files: Sequence[str], progress: Progress | None) -> list[tuple[int, int]]:
    """All go end to end in one stored file, so that many cost little. Returns offsets and lengths."""
    meter = None
    if progress and ((total_bytes := _total_bytes(files)) is None or total_bytes > _UNREMARKABLE_BYTES):
        meter = progress.meter("staging", total_bytes, in_bytes=True)
    ranges = []
    for file in files:
        offset = writer.tell()
        descriptor = os.dup(sys.stdin.fileno()) if file == STDIN else os.open(file, os.O_RDONLY)
        try:
            writer.write_from(descriptor, meter.advance if meter else None)
        finally:
            os.close(descriptor)
        ranges.append((offset, writer.tell() - offset))
    return ranges


def _total_bytes(files: Sequence[str]) -> int | None:
    if STDIN in files:
        return None
    statuses = list(map(os.stat, files))
    return (
        sum(each.st_size for each in statuses)
        if all(stat.S_ISREG(each.st_mode) for each in statuses)
        else None
    )


class _PinnedSource:
    def __init__(self, filesystem: Client, file: PinnedFile) -> None:
        self.path, self.size = file.shown, file.size_bytes
        self.read = filesystem.reader(file.extents, file.shown, file.chunks).read


class _LazySources(Sequence[formats.Source]):
    """Lists the files only if the format wants to see some."""

    def __init__(self, filesystem: Client, roots: Sequence[pb.InputRoot]) -> None:
        self._filesystem = filesystem
        self._roots = roots

    @cached_property
    def _sources(self) -> list[formats.Source]:
        files = pinned_files(self._filesystem.namespace, self._roots)
        return [_PinnedSource(self._filesystem, file) for file in files]

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, index: Any) -> Any:
        return self._sources[index]
