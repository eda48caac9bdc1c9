"""Local files, trees and streams into the filesystem.

A tree is built in a hold's hidden folder and appears by one rename, so a client that dies leaves nothing.
If a folder is there already, the master merges the two in that same operation.
"""

import errno
import io
import os
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dfs import paths, presence
from dfs.client import Client
from dfs.client.namespace import Namespace, in_batches
from dfs.errors import path_error
from dfs.progress import Meter
from dfs.proto import master_pb2 as pb
from dfs.transfer.local_tree import LocalEntry, scan
from dfs.units import MIB


class NewFile(NamedTuple):
    content: Path | str | bytes
    """The bytes, or the local file that has them."""
    target: str
    attributes: pb.Attributes | None = None


@dataclass(frozen=True)
class PutOptions:
    overwrite: bool = False
    replication: int | None = None
    preserve: bool = False


def put(
    client: Client,
    source: Path,
    target: str,
    *,
    overwrite: bool = False,
    replication: int | None = None,
    preserve: bool = False,
    meter: Meter | None = None,
) -> None:
    """Store a file or tree as `target`, making its parents. `preserve` keeps the files' times and modes."""
    options = PutOptions(overwrite, replication, preserve)
    if presence.is_folder(source):
        _put_tree(client, source, target, options, meter)
        return
    with source.open("rb", buffering=0) as file:
        put_descriptor(client, file.fileno(), target, options, meter)


def put_descriptor(
    client: Client, descriptor: int, target: str, options: PutOptions, meter: Meter | None
) -> None:
    """Store the rest of an open file or pipe."""
    status = os.fstat(descriptor)
    if meter and stat.S_ISREG(status.st_mode):
        meter.expect(status.st_size)
    attributes = preserved(status) if options.preserve else None
    replication = options.replication or 0
    with client.create(
        target, overwrite=options.overwrite, replication=replication, attributes=attributes
    ) as writer:
        writer.write_from(descriptor, progress=meter.advance if meter else None)


def put_stream(
    client: Client,
    stream: io.Reader[bytes],
    target: str,
    *,
    overwrite: bool = False,
    replication: int | None = None,
    attributes: pb.Attributes | None = None,
    meter: Meter | None = None,
) -> None:
    """Store what is left of a binary stream. If reading it fails, no file appears."""
    with client.create(
        target, overwrite=overwrite, replication=replication or 0, attributes=attributes
    ) as writer:
        while block := stream.read(MIB):
            writer.write(block)
            if meter:
                meter.advance(len(block))


def put_files(
    client: Client,
    files: Iterable[NewFile | tuple[Path | str | bytes, str]],
    *,
    overwrite: bool = False,
    replication: int | None = None,
    meter: Meter | None = None,
) -> None:
    """Store many files, the small ones packed into shared chunks. Each appears whole; the set does not."""
    new_files: Iterable[NewFile] = (NewFile(*file) for file in files)
    if meter:
        new_files = list(new_files)
        contents = (file.content for file in new_files)
        meter.expect(
            sum(len(each) if isinstance(each, bytes) else os.path.getsize(each) for each in contents)
        )
    _upload(client, new_files, overwrite, replication, meter)


def make_folders(namespace: Namespace, folders: Iterable[str]) -> None:
    changes = (pb.MakeFolder(path=folder, parents=True, exist_ok=True) for folder in folders)
    commit_all(namespace, (pb.Mutation(make_folder=change) for change in changes))


def commit_all(namespace: Namespace, mutations: Iterable[pb.Mutation]) -> None:
    """Apply any number of mutations in order, stopping at the first batch that fails."""
    for batch in in_batches(mutations):
        namespace.commit(batch)


def preserved(status: os.stat_result) -> pb.Attributes:
    return pb.Attributes(
        modified_ms=status.st_mtime_ns // 1_000_000,
        accessed_ms=status.st_atime_ns // 1_000_000,
        mode=status.st_mode & 0o777,
    )


def check_replaceable(existing: pb.FileStatus | None, with_folder: bool, overwrite: bool) -> None:
    """A folder may be merged into a folder, and with `overwrite` a file may replace a file."""
    if existing is None:
        return
    if existing.is_folder != with_folder:
        raise path_error(errno.EISDIR if existing.is_folder else errno.ENOTDIR, existing.path)
    if not (with_folder or overwrite):
        raise path_error(errno.EEXIST, existing.path)


def _upload(
    client: Client, files: Iterable[NewFile], overwrite: bool, replication: int | None, meter: Meter | None
) -> None:
    progress = meter.advance if meter else None
    with client.upload(overwrite=overwrite, replication=replication or 0, progress=progress) as upload:
        for content, target, attributes in files:
            if isinstance(content, bytes):
                upload.add(target, content, attributes=attributes)
            else:
                upload.add_file(target, content, attributes=attributes)


def _put_tree(client: Client, source: Path, target: str, options: PutOptions, meter: Meter | None) -> None:
    entries = list(scan(source))
    files = [entry for entry in entries if not entry.is_folder]
    target = paths.normalize(target)
    _check_room(client.namespace, entries, target, options.overwrite)
    if meter:
        meter.expect(sum(file.status.st_size for file in files))
    with client.hold() as hold:
        staged = paths.join(paths.hold_folder(hold.name), "tree")
        folders = (f"{staged}/{entry.relative}" for entry in entries if entry.is_folder)
        make_folders(client.namespace, [staged, *folders])
        new_files = (
            NewFile(
                file.path, f"{staged}/{file.relative}", preserved(file.status) if options.preserve else None
            )
            for file in files
        )
        _upload(client, new_files, False, options.replication, meter)
        rename = pb.Rename(
            source=staged, target=target, overwrite=options.overwrite, parents=True, merge=True
        )
        # An expired hold would have taken some of the staged files with it.
        client.namespace.commit([pb.Mutation(keep_hold=hold.keeping()), pb.Mutation(rename=rename)])


def _check_room(namespace: Namespace, entries: Sequence[LocalEntry], target: str, overwrite: bool) -> None:
    """Refuse before the upload what the master would refuse after it."""
    targets = [paths.join(target, entry.relative) for entry in entries]
    for path in targets:
        paths.check(path)
    (top,) = namespace.stat_many([target], sealed_only=True)
    check_replaceable(top, True, overwrite)
    if top:
        for entry, existing in zip(entries, namespace.stat_many(targets, sealed_only=True), strict=True):
            check_replaceable(existing, entry.is_folder, overwrite)
