"""Make one folder equal to another by copying only what differs.

A file differs if its length or its time does. Copies keep the source's time and appear whole, so a run that
was interrupted goes on where it stopped. Another fsspec filesystem keeps its own times: there, a file is
copied when the source's is later.
"""

import errno
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from dfs import paths
from dfs.client import Client
from dfs.client.upload import PACKED_FILE_BYTES
from dfs.errors import InvalidRequest, path_error
from dfs.progress import Meter
from dfs.proto import master_pb2 as pb
from dfs.transfer.folders import Entries, Entry, Folder, ForeignFolder, LocalFolder, OurFolder, folder_at
from dfs.transfer.get import get_files
from dfs.transfer.put import NewFile, commit_all, put_files, put_stream
from dfs.transfer.urls import is_filesystem_url
from dfs.units import MIB


@dataclass(frozen=True)
class Plan:
    remove: list[str]
    make_folders: list[str]
    copy: Entries
    unchanged: int


class Sync:
    """`source` and `target` are local paths, `dfs:///` addresses or any other that fsspec knows."""

    def __init__(self, client: Client, source: str, target: str) -> None:
        if not (is_filesystem_url(source) or is_filesystem_url(target)):
            raise InvalidRequest("one side must be in the filesystem; write it as dfs:///path")
        self._client = client
        self._source = folder_at(client, source, is_source=True)
        self._target = folder_at(client, target, is_source=False)
        if isinstance(self._source, OurFolder) and isinstance(self._target, OurFolder):
            outer, inner = sorted([self._source.root, self._target.root])
            if paths.is_within(inner, outer):
                raise InvalidRequest(f"{inner} is in {outer}; sync between folders that do not overlap")

    def plan(self, *, delete: bool, by_content: bool) -> Plan:
        wanted = self._source.entries()
        if wanted is None:
            raise path_error(errno.ENOENT, str(self._source.root))
        present = self._target.entries() or {}
        clashes = {
            name for name in wanted if name in present and wanted[name].is_folder != present[name].is_folder
        }
        if clashes and not delete:
            raise InvalidRequest(f"{min(clashes)} is a folder on one side only; --delete replaces it")
        doomed = clashes | (present.keys() - wanted.keys()) if delete else set()
        kept = {name: entry for name, entry in present.items() if name not in doomed}
        files = {name: entry for name, entry in wanted.items() if not entry.is_folder}
        copy = {
            name: file
            for name, file in files.items()
            if self._differs(name, file, kept.get(name), by_content)
        }
        return Plan(
            remove=sorted(name for name in doomed if name.rpartition("/")[0] not in doomed),
            make_folders=[name for name, entry in wanted.items() if entry.is_folder and name not in kept],
            copy=copy,
            unchanged=len(files) - len(copy),
        )

    def run(self, plan: Plan, meter: Meter) -> None:
        """What is only in the way goes first; the other removals wait until every copy is done."""
        arriving = {*plan.make_folders, *plan.copy}
        self._target.remove([name for name in plan.remove if name in arriving])
        self._target.make_folders(plan.make_folders)
        _copy(self._client, self._source, self._target, plan.copy, meter)
        self._target.remove([name for name in plan.remove if name not in arriving])

    def _differs(self, name: str, wanted: Entry, present: Entry | None, by_content: bool) -> bool:
        if present is None or present.length != wanted.length:
            return True
        if by_content or wanted.modified_ms is None or present.modified_ms is None:
            return _digest(self._source, name) != _digest(self._target, name)
        if self._target.keeps_times:
            return wanted.modified_ms != present.modified_ms
        return wanted.modified_ms > present.modified_ms


def _copy(client: Client, source: Folder, target: Folder, files: Entries, meter: Meter) -> None:
    if isinstance(source, ForeignFolder) or isinstance(target, ForeignFolder):
        meter.expect(sum(file.length for file in files.values()))
    match source, target:
        case LocalFolder() as local, OurFolder() as ours:
            new_files = (
                NewFile(local.root / name, ours.path(name), _kept(file)) for name, file in files.items()
            )
            put_files(client, new_files, overwrite=True, meter=meter)
        case OurFolder() as ours, LocalFolder() as local:
            located = client.namespace.locate_many(map(ours.path, files))
            pairs = [(file, local.root / name) for name, file in zip(files, located, strict=True) if file]
            get_files(client, pairs, overwrite=True, preserve=True, meter=meter)
        case OurFolder() as ours, OurFolder() as other:
            commit_all(client.namespace, _shared_copies(ours, other, files))
        case OurFolder() as ours, ForeignFolder() as foreign:
            for name in files:
                foreign.write(name, client.open(ours.path(name)).blocks(), meter)
        case ForeignFolder() as foreign, OurFolder() as ours:
            _copy_in(client, foreign, ours, files, meter)


def _copy_in(client: Client, source: ForeignFolder, target: OurFolder, files: Entries, meter: Meter) -> None:
    small = {name: file for name, file in files.items() if file.length <= PACKED_FILE_BYTES}
    with client.upload(overwrite=True, progress=meter.advance) as upload:
        for name, file in small.items():
            with source.open(name) as content:
                upload.add(target.path(name), content.read(), attributes=_kept(file))
    for name in (name for name in files if name not in small):
        with source.open(name) as content:
            put_stream(
                client, content, target.path(name), overwrite=True, attributes=_kept(files[name]), meter=meter
            )


def _shared_copies(source: OurFolder, target: OurFolder, files: Entries) -> Iterator[pb.Mutation]:
    for name, file in files.items():
        yield pb.Mutation(copy=pb.Copy(source=source.path(name), target=target.path(name), overwrite=True))
        yield pb.Mutation(set_attributes=pb.SetAttributes(path=target.path(name), attributes=_kept(file)))


def _kept(file: Entry) -> pb.Attributes:
    return pb.Attributes(modified_ms=file.modified_ms, mode=file.mode)


def _digest(folder: Folder, name: str) -> bytes:
    digest = hashlib.sha256()
    with folder.open(name) as content:
        while block := content.read(MIB):
            digest.update(block)
    return digest.digest()
