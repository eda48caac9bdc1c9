"""Single tasks, run as a worker would run them."""

import contextlib
import os

from mapred.client.api import submission_for
from mapred.frontends.native.travel import importing_from
from mapred.proto.task_pb2 import REDUCE, KeyRange, Piece, Run, TaskSpec
from mapred.task.execution import Executor
from mapred.task.inline import LocalHost


class Tasks:
    def __init__(self, folder, job, **options):
        submission = submission_for(job, ["unused"], **options)
        (folder / "bundle").write_bytes(submission.bundle)
        (folder / "work").mkdir()
        self.folder = folder
        self.runs = []
        self._executor = Executor(submission.plan, folder / "bundle")

    def map(self, text, host_type=LocalHost, **fields):
        index = len(self.runs)
        path = self.folder / f"input-{index}"
        size = path.write_bytes(text.encode())
        piece = Piece(path=path.name, end=size, file_bytes=size, locator=os.fsencode(path))
        result = self._execute(TaskSpec(index=index, task_count=1, pieces=[piece], **fields), host_type)
        name = str(self.folder / f"run-{index}")
        self.runs.append(
            Run(map_index=index, size_bytes=result.run.size_bytes, digest=result.run.digest, name=name)
        )
        return result

    def reduce(self, host_type=LocalHost, keys=None):
        return self._execute(TaskSpec(phase=REDUCE, runs=self.runs, range=keys or KeyRange()), host_type)

    def output(self, name="part-00000"):
        return (self.folder / "output" / name).read_text()

    def _execute(self, spec, host_type):
        work = self.folder / "work"
        host = host_type(self.folder, str(spec.index))
        with contextlib.closing(host), contextlib.chdir(work), importing_from([work]):
            return self._executor.execute(spec, host)
