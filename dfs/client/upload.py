"""Writing new files. A file is invisible until one operation installs all its extents."""

import copy
import dataclasses
import errno
import functools
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

from dfs import paths
from dfs.client.context import Context, Progress, ReducedDurability
from dfs.client.namespace import in_batches
from dfs.client.staging import Staging
from dfs.errors import InvalidRequest, RackwiseError, path_error
from dfs.proto import master_pb2 as pb
from dfs.units import KIB, MIB

# A packed chunk lives as long as any of its files, so it is kept small.
PACKED_FILE_BYTES = 512 * KIB
_PACK_BYTES = 4 * MIB
_FILES_A_COMMIT = 1900
_BYTES_A_COMMIT = 256 * MIB
_EXTENTS_A_MUTATION = 10_000


@dataclass(frozen=True)
class WriteOptions:
    overwrite: bool = False
    replication: int = 0
    lease: pb.Lease | None = None
    attributes: pb.Attributes | None = None
    skip_trash: bool = False
    uncached: bool = False


class _StagedFile(NamedTuple):
    path: str
    start: int
    end: int
    options: WriteOptions


class FileWriter:
    """One new file, for one thread. As a context manager it commits, or aborts on an exception."""

    def __init__(self, context: Context, path: str, options: WriteOptions) -> None:
        self.path = paths.normalize(path)
        self.closed = False
        self._context = context
        self._options = options
        self._staging = Staging(context, options.replication, uncached=options.uncached)
        self._staging.path = self.path

    def __enter__(self) -> FileWriter:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type:
            self.abort()
        elif not self.closed:
            self.commit()

    def check_target(self) -> None:
        """Fail now, if the commit would fail as things stand."""
        (status,) = self._context.namespace.stat_many([self.path], sealed_only=True)
        if status and (status.is_folder or not self._options.overwrite):
            raise path_error(errno.EISDIR if self._options.overwrite else errno.EEXIST, self.path)

    def tell(self) -> int:
        return self._staging.position

    def write(self, data: Any, *, frozen: bool = False) -> int:
        """The caller may reuse its buffer at once, unless it is `frozen`. A failure aborts the writer."""
        self._require_open()
        try:
            return self._staging.write(data, frozen)
        except BaseException:
            self.abort()
            raise

    def write_from(self, descriptor: int, progress: Progress | None = None) -> None:
        """Copy from a file or pipe, up to its end."""
        self._require_open()
        self._staging.progress = progress
        try:
            self._staging.write_from(descriptor)
        except BaseException:
            self.abort()
            raise

    def commit(self) -> None:
        self._require_open()
        self.closed = True
        file = _StagedFile(self.path, 0, self._staging.position, self._options)
        warn(_install(self._context, self._staging, [file]))

    def abort(self) -> None:
        self.closed = True
        self._staging.end()

    def _require_open(self) -> None:
        if self.closed:
            raise InvalidRequest(f"the writer of {self.path} is closed")


class Upload:
    """Many new files, for one thread. Each appears whole, in batches; small ones share chunks."""

    def __init__(self, context: Context, options: WriteOptions, progress: Progress | None) -> None:
        self._context = context
        self._options = options
        self._new_staging = functools.partial(
            Staging, context, options.replication, progress, options.uncached
        )
        self._staging = self._new_staging()
        self._files: list[_StagedFile] = []
        self._committer = ThreadPoolExecutor(1, "commit")
        self._committing: Future[ReducedDurability | None] | None = None
        self._shortfall: ReducedDurability | None = None

    def __enter__(self) -> Upload:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type:
            self.abort()
        else:
            self.finish()

    def add(self, path: str, data: Any, attributes: pb.Attributes | None = None) -> None:
        start = self._begin_file(path, memoryview(data).nbytes)
        self._staging.write(data)
        self._end_file(start, attributes)

    def add_file(
        self, path: str, local_path: str | os.PathLike[str], attributes: pb.Attributes | None = None
    ) -> None:
        descriptor = os.open(local_path, os.O_RDONLY)
        try:
            start = self._begin_file(path, os.fstat(descriptor).st_size)
            self._staging.write_from(descriptor)
        finally:
            os.close(descriptor)
        self._end_file(start, attributes)

    def finish(self) -> None:
        try:
            self._await_commit()
            warn(_install(self._context, self._staging, self._files) or self._shortfall)
        finally:
            self.abort()

    def abort(self) -> None:
        """Drop the files that are not committed yet."""
        self._files = []
        self._staging.end()
        self._committer.shutdown(wait=not isinstance(sys.exception(), KeyboardInterrupt))

    def _begin_file(self, path: str, length: int) -> int:
        if length > PACKED_FILE_BYTES:
            self._staging.cut()
        self._staging.path = paths.normalize(path)
        return self._staging.position

    def _end_file(self, start: int, attributes: pb.Attributes | None) -> None:
        staging = self._staging
        options = dataclasses.replace(self._options, attributes=attributes) if attributes else self._options
        self._files.append(_StagedFile(staging.path, start, staging.position, options))
        if len(self._files) >= _FILES_A_COMMIT or staging.position >= _BYTES_A_COMMIT:
            self._await_commit()
            self._committing = self._committer.submit(_install, self._context, staging, self._files)
            self._staging, self._files = self._new_staging(), []
        elif staging.position - start > PACKED_FILE_BYTES or staging.buffered_bytes >= _PACK_BYTES:
            staging.cut()

    def _await_commit(self) -> None:
        if self._committing:
            self._shortfall = self._committing.result() or self._shortfall


def write_packed(
    context: Context, replication: int, files: Sequence[tuple[str, Any, WriteOptions]]
) -> list[list[ReducedDurability] | Exception]:
    """Small files of different callers, in shared chunks. Gives each one's warnings, or its error."""
    staging, staged = Staging(context, replication), []
    staging.path = files[0][0]
    try:
        for path, data, options in files:
            start = staging.position
            staged.append(_StagedFile(path, start, start + staging.write(data), options))
        chunks = staging.finish()
        finishes = [pb.Mutation(finish_chunk=chunk) for chunk in chunks]
        creates = [_create(file, staging.extents(chunks, file.start, file.end)) for file in staged]
        outcomes = context.namespace.commit_each([*finishes, *creates, *staging.hold.releasing()])
        staging.hold.is_taken = False
        shortfalls = [staging.shortfall] if staging.shortfall else []
        return [
            error or [_renamed(shortfall, staging.path, file.path) for shortfall in shortfalls]
            for file, error in zip(staged, outcomes[len(finishes) :], strict=False)
        ]
    except (RackwiseError, OSError) as error:
        return [_renamed(error, staging.path, path) for path, _, _ in files]
    finally:
        staging.end()


def _renamed[Trouble: Exception](shared: Trouble, named: str, path: str) -> Trouble:
    """What befell a whole group, for the caller of one of its files."""
    own = copy.copy(shared)
    if isinstance(own, OSError) and own.filename == named:
        own.filename = path
    elif not isinstance(own, OSError):
        own.args = (str(own).replace(named, path, 1),)
    return own


def warn(shortfall: ReducedDurability | None) -> None:
    if shortfall:
        warnings.warn(shortfall, stacklevel=3)


def _install(context: Context, staging: Staging, files: Sequence[_StagedFile]) -> ReducedDurability | None:
    try:
        if files:
            for batch in in_batches(_mutations(staging, staging.finish(), files)):
                context.namespace.commit(batch, lease=files[0].options.lease)
            staging.hold.is_taken = False
        return staging.shortfall
    finally:
        staging.end()


def _mutations(
    staging: Staging, chunks: list[pb.FinishChunk], files: Sequence[_StagedFile]
) -> Iterator[pb.Mutation]:
    """They may be split into batches anywhere: only one of them makes each file visible."""
    yield from (pb.Mutation(finish_chunk=chunk) for chunk in chunks)
    for file in files:
        extents = staging.extents(chunks, file.start, file.end)
        if len(extents) <= _EXTENTS_A_MUTATION:
            yield _create(file, extents)
            continue
        draft = paths.join(paths.hold_folder(staging.hold.name), str(file.start))
        yield _create(file._replace(path=draft), [])
        for first in range(0, len(extents), _EXTENTS_A_MUTATION):
            page = extents[first : first + _EXTENTS_A_MUTATION]
            yield pb.Mutation(extend_file=pb.ExtendFile(path=draft, extents=page))
        if file.options.attributes:
            yield pb.Mutation(set_attributes=pb.SetAttributes(path=draft, attributes=file.options.attributes))
        rename = pb.Rename(source=draft, target=file.path, parents=True)
        rename.overwrite, rename.skip_trash = file.options.overwrite, file.options.skip_trash
        yield pb.Mutation(rename=rename)
    yield from staging.hold.releasing()


def _create(file: _StagedFile, extents: list[pb.Extent]) -> pb.Mutation:
    options = file.options
    create = pb.CreateFile(
        path=file.path,
        extents=extents,
        overwrite=options.overwrite,
        skip_trash=options.skip_trash,
        attributes=options.attributes,
    )
    if options.replication:
        create.attributes.replication = options.replication
    return pb.Mutation(create_file=create)
