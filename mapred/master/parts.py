"""The files that a job's winners wrote.

Each Parquet part takes its schema from its own records. So a job with Parquet output gets one more step, of
maps that write the parts again with the schema that holds them all. Where the parts agree, it has no tasks.
"""

import posixpath
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from dfs.errors import Incompatible
from mapred.layout import JobFolder
from mapred.proto.jobs_pb2 import MapsRecord
from mapred.scheduler import Winner


class Part(NamedTuple):
    name: str
    stored: str
    schema: bytes

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.name)


def parts_of(winners: Iterable[Winner], *, intermediate: bool = False) -> list[Part]:
    """In the order of their tasks. A part that was written again takes the place of the first."""
    parts: dict[str, Part] = {}
    for winner in sorted(winners, key=lambda winner: (winner.task.step, winner.task.number)):
        folder = JobFolder(winner.task.job)
        for file in winner.result.result.outputs:
            if file.intermediate == intermediate:
                parts[file.name] = Part(file.name, folder.output_of(winner.attempt, file.name), file.schema)
    return list(parts.values())


def add_uneven_parts(record: MapsRecord, parts: Iterable[Part]) -> None:
    """Makes the step's input of the folders whose parts have more than one schema."""
    typed = sorted(part for part in parts if part.name.endswith(".parquet"))
    if not all(part.schema for part in typed):
        raise Incompatible(
            "an older worker wrote some of the Parquet parts, and did not report their columns; "
            "upgrade every worker, and submit the job again"
        )
    schemas = dict.fromkeys((part.folder, part.schema) for part in typed)
    counts = Counter(folder for folder, _ in schemas)
    for folder, schema in schemas:
        if counts[folder] > 1:
            record.schemas.add(folder=folder, schema=schema)
    for part in typed:
        if counts[part.folder] > 1:
            record.inputs.add(stored=part.stored, shown=part.name)
