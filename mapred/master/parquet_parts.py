"""Gives a finished job's Parquet parts one schema, in its hold, before they are published."""

from collections.abc import Sequence
from dataclasses import dataclass

from dfs.client import Reader
from mapred.formats.dataset import unify_parts
from mapred.layout import JobFolder
from mapred.master.storage import Storage
from mapred.proto.jobs_pb2 import JobSpec


@dataclass
class _Part:
    path: str
    size: int
    reader: Reader

    def read(self, offset: int, length: int) -> bytes:
        return self.reader.read(offset, length)


def unify_parquet_parts(storage: Storage, spec: JobSpec, files: Sequence[tuple[int, str]]) -> None:
    stored = {name: JobFolder(spec.id).output_of(attempt, name) for attempt, name in files}
    readers = {name: storage.client.open(path) for name, path in stored.items()}
    unify_parts(
        spec.plan.output,
        [_Part(name, reader.length, reader) for name, reader in readers.items()],
        lambda part: storage.client.create(
            stored[part.path], overwrite=True, skip_trash=True, lease=storage.lease
        ),
    )
