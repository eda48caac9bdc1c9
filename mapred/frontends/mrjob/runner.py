"""What `make_runner()` gives a driver script."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn, Self

from dfs.transfer.urls import is_filesystem_url
from mapred.frontends.mrjob.api.job import MRJob
from mapred.frontends.mrjob.api.step import StepFailedException
from mapred.frontends.mrjob.filesystem import Filesystem
from mapred.frontends.mrjob.planning import DriverRequest
from mapred.frontends.mrjob.refusals import refuse_removed_name
from mapred.task import loader
lazy from mapred.cli.foreground import run_in_foreground
lazy from mapred.client import JobFailed


class Runner:
    alias = "rackwise"
    fs = Filesystem()

    def __init__(self, job: MRJob) -> None:
        self._job = job
        self._scratch = tempfile.TemporaryDirectory(prefix="rackwise-mrjob-")
        self._output = job.options.output_dir or os.path.join(self._scratch.name, "output")
        self._counters: list[dict[str, dict[str, int]]] = []
        self._has_run = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.cleanup()

    def run(self) -> None:
        if self._has_run:
            raise ValueError("this runner has run its job; make another")
        job = self._job
        submission = loader.prepare(DriverRequest(type(job), frontend="mrjob", instance=job))
        source = submission.plan.inputs[0]
        source.paths[:] = [self._saved_stdin() if path == "-" else path for path in source.paths]
        # mrjob's local runners write over an earlier result, and Hadoop refuses to.
        overwrite = not is_filesystem_url(self._output)
        try:
            status = run_in_foreground(submission, self._output, overwrite=overwrite, quiet=self._is_quiet())
        except JobFailed as failure:
            self._counters = failure.status.step_counters
            raise StepFailedException(str(failure)) from None
        self._counters, self._has_run = status.step_counters, True

    def cat_output(self) -> Iterator[bytes]:
        """The result's bytes in chunks, with an empty chunk after each part."""
        if not self._has_run:
            raise ValueError("the job has no output yet; call run() first")
        for path in self.fs.ls(self.get_output_dir()):
            if os.path.basename(path).startswith("part-"):
                yield from self.fs.cat(path)
                yield b""

    def counters(self) -> list[dict[str, dict[str, int]]]:
        """For each step, its counters by group and name."""
        return self._counters

    def get_output_dir(self) -> str:
        return str(self._output)

    def cleanup(self, mode: object = None) -> None:
        self._scratch.cleanup()

    def stream_output(self) -> NoReturn:
        refuse_removed_name("stream_output", "the driver")

    def _is_quiet(self) -> bool:
        """As in mrjob, a driver hears nothing unless it has asked to."""
        job = self._job
        return bool(job.options.quiet) or not (job.rackwise_is_script or job.options.verbose)

    def _saved_stdin(self) -> str:
        saved = Path(self._scratch.name, "stdin")
        with saved.open("ab") as file:
            file.writelines(self._job.stdin)
        return str(saved)
