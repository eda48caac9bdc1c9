"""The tasks of the step that the master adds when a job's Parquet parts differ in schema."""

import posixpath

from mapred.formats.dataset import common_schema, copy_part, parse_schema, schema_of
from mapred.proto.task_pb2 import TaskResult
from mapred.task.context import Task
from mapred.task.inputs import MapInput


def rewrite_parts(task: Task) -> TaskResult:
    """A piece is a whole part, and its path is its name. One that fits already is left out of the result."""
    found: dict[str, list[object]] = {}
    for each in task.spec.schemas:
        found.setdefault(each.folder, []).append(parse_schema(each.schema))
    wanted = {folder: common_schema(schemas) for folder, schemas in found.items()}
    for _, part in MapInput(task).files():
        schema = wanted[posixpath.dirname(part.path)]
        if schema_of(part) != schema:
            copy_part(task.plan.output, part, schema, task.create_file(part.path))
    return TaskResult(outputs=task.finish_outputs())
