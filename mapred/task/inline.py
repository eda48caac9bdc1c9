"""Runs a job in this process, one task after another, through the same code as a cluster's tasks."""

import contextlib
import copy
import errno
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

from dfs import presence
from dfs.errors import InvalidRequest, RackwiseError, path_error
from dfs.units import MIB
from mapred import formats
from mapred.client.api import submission_for
from mapred.client.local_input import local_files
from mapred.formats.dataset import unify_parts
from mapred.frontends import native
from mapred.frontends.native.definition import COMBINER_SETTING
from mapred.frontends.native.travel import importing_from
from mapred.proto.task_pb2 import MAP, REDUCE, JobPlan, Piece, Run, TaskResult, TaskSpec
from mapred.task import loader
from mapred.task.bundle import enter_bundle
from mapred.task.columns import to_python
from mapred.task.context import Task
from mapred.task.execution import run_task
from mapred.task.failures import GaveUp
from mapred.task.pools import forking_pools
from mapred.task.program import Pairs, Program, Step
from mapred.task.ranges import choose_ranges

_SPLIT_BYTES = 64 * MIB
# Of the pairs between two steps. Smaller splits would only add tasks that get nothing.
_LEAST_BLOCK_BYTES = 256
_CHECKED_SPLITS = 7


class CombinerChangesResult(RackwiseError):
    """The job gives another result with its combiner than without."""


@dataclass
class InlineResult:
    counters: dict[str, dict[str, int]] = field(default_factory=dict)
    pairs: list[tuple[Any, Any]] = field(default_factory=list)
    """What a native job's last step yielded, in order. Empty if the run was given an `output`."""


def run_inline(
    job: str | os.PathLike[str] | type,
    *inputs: str | os.PathLike[str],
    lines: Iterable[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    check_combiner: bool = False,
    **options: Any,
) -> InlineResult:
    """Runs a job on local files, or on `lines`, with no cluster. It raises the job's own exceptions.

    `check_combiner` also runs it with and without its combiners, and raises if the results differ.
    Other arguments are as for `mapred.run`: reducers, settings, split_size, the job's own options and so on.
    """
    with tempfile.TemporaryDirectory(prefix="rackwise-") as folder:
        paths = list(inputs)
        if lines is not None:
            paths.append(path := Path(folder, "lines"))
            path.write_text("".join(line.removesuffix("\n") + "\n" for line in lines), "utf-8")
        submission = submission_for(job, paths, **options)
        own = job if isinstance(job, type) and submission.plan.frontend == "native" else None
        if check_combiner:
            _check_combiner(submission, own)
        return run_submission(submission, None if output is None else Path(output), job=own)


def run_submission(
    submission: loader.Submission,
    output: Path | None = None,
    split_bytes: int | None = None,
    job: type | None = None,
) -> InlineResult:
    """`job` is a native job's class, which then runs as it is and not as a copy."""
    plan = copy.deepcopy(submission.plan)
    if output is not None and presence.exists(output):
        raise path_error(errno.EEXIST, str(output))
    files = _input_files(plan)
    with tempfile.TemporaryDirectory(prefix="rackwise-") as name:
        folder = Path(name)
        with _loaded(submission, folder, job) as program:
            runner = _Runner(program, plan, folder, keep_pairs=output is None and plan.frontend == "native")
            runner.run(files, split_bytes or plan.split_bytes or _SPLIT_BYTES)
        if output is not None:
            parts = [formats.LocalSource(path) for path in sorted(folder.glob("output/**/part-*"))]
            unify_parts(plan.output, parts, _replacing)
            (folder / "output/_SUCCESS").touch()
            shutil.move(folder / "output", output)
        return runner.result


@contextlib.contextmanager
def _replacing(part: formats.Source) -> Iterator[BinaryIO]:
    with open(f"{part.path}.new", "wb") as file:
        yield file
    os.replace(file.name, part.path)


class LocalHost:
    """A TaskHost over the files of one folder."""

    def __init__(self, folder: Path, name: str) -> None:
        self.scratch_dir = Path(tempfile.mkdtemp(dir=folder))
        self.run_path = folder / f"run-{name}"
        self.output_dir = folder / "output"
        self._files = contextlib.ExitStack()

    def open_input(self, piece: Piece) -> formats.Source:
        return formats.LocalSource(os.fsdecode(piece.locator))

    def create_output(self, name: str) -> BinaryIO:
        path = self.output_dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return self._files.enter_context(path.open("wb"))

    def create_run(self) -> BinaryIO:
        return self._files.enter_context(self.run_path.open("wb"))

    def read_run(self, run: Run, offset: int, length_bytes: int) -> bytes:
        return formats.LocalSource(run.name).read(offset, length_bytes)

    def mark_fetched(self) -> None:
        """No run can be lost here."""

    def report_progress(self, fraction: float, status: str) -> None:
        """Nobody is watching."""

    def mark_record(self, number: int) -> None:
        """A crash would take this process with it."""

    def close(self) -> None:
        self._files.close()
        shutil.rmtree(self.scratch_dir)


class _Runner:
    def __init__(self, program: Program, plan: JobPlan, folder: Path, keep_pairs: bool) -> None:
        self.result = InlineResult()
        self._program = program
        self._plan = plan
        self._folder = folder
        self._keeper = self._keep if keep_pairs else None
        self._skipped_records = 0

    def run(self, files: list[Piece], split_bytes: int) -> None:
        for number, step in enumerate(self._plan.steps):
            if number:
                splits = _split(files, max(split_bytes, _LEAST_BLOCK_BYTES), None)
            else:
                splits = _split(files, split_bytes, self._plan)
            results = self._phase(TaskSpec(step=number, phase=MAP, pieces=pieces) for pieces in splits)
            if not step.map_only:
                runs = [
                    Run(map_index=n, size_bytes=done.run.size_bytes, digest=done.run.digest, name=str(path))
                    for n, (done, path) in enumerate(results)
                ]
                ranges = choose_ranges(step, [done.run for done, _ in results], slots=1)
                results = self._phase(TaskSpec(step=number, phase=REDUCE, range=r, runs=runs) for r in ranges)
            names = [file.name for done, _ in results for file in done.outputs if file.intermediate]
            files = [_whole((self._folder / "output" / name).rename(self._folder / name)) for name in names]

    def _phase(self, tasks: Iterable[TaskSpec]) -> list[tuple[TaskResult, Path]]:
        specs, results = list(tasks), []
        for index, spec in enumerate(specs):
            spec.job_id, spec.index, spec.task_count = "inline", index, len(specs)
            with contextlib.closing(LocalHost(self._folder, f"{spec.step}-{index}")) as host:
                done = run_task(self._program, Task(self._plan, spec, host), self._keeper)
            self._count(done)
            results.append((done, host.run_path))
        return results

    def _count(self, done: TaskResult) -> None:
        for counter in done.counters:
            group = self.result.counters.setdefault(counter.group, {})
            group[counter.name] = group.get(counter.name, 0) + counter.value
        self._skipped_records += done.skipped_records
        if self._skipped_records > self._plan.skip_bad_records:
            raise GaveUp(f"more than {self._plan.skip_bad_records} records are bad")

    def _keep(self, step: Step, pairs: Pairs) -> None:
        keys, values = to_python(pairs.keys, step.key_codec), to_python(pairs.values, step.value_codec)
        self.result.pairs += zip(keys, values, strict=True)


@contextlib.contextmanager
def _loaded(submission: loader.Submission, folder: Path, job: type | None) -> Iterator[Program]:
    """Moves this process into the job's working folder and environment, and back."""
    (folder / "bundle").write_bytes(submission.bundle)
    work, plan, environment = folder / "work", submission.plan, dict(os.environ)
    work.mkdir()
    arguments, stderr, modules = sys.argv[:], sys.stderr, _stand_ins()
    folders = [work, *(work / name for name in plan.python_path)]
    try:
        with importing_from(folders), forking_pools(), contextlib.chdir(work):
            if job is None:
                yield loader.load(plan, folder / "bundle")
            else:
                enter_bundle(folder / "bundle", plan)
                yield native.load(plan, job)
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        for name in _stand_ins():
            del sys.modules[name]
        sys.modules.update(modules)
        sys.argv, sys.stderr = arguments, stderr


def _stand_ins() -> dict[str, ModuleType]:
    """The modules that the mrjob front end replaces."""
    return {
        name: sys.modules[name] for name in list(sys.modules) if name.split(".")[0] in ("__main__", "mrjob")
    }


def _input_files(plan: JobPlan) -> list[Piece]:
    """Every input file, whole and in order. It also settles each input's format."""
    files: list[Piece] = []
    for index, source in enumerate(plan.inputs):
        if not source.paths:
            raise InvalidRequest("the job was given no input")
        paths = [path for pattern in source.paths for path in _expand(pattern)]
        source.spec.CopyFrom(formats.probe(source.spec, [formats.LocalSource(path) for path in paths]))
        files += [_whole(path, index) for path in paths]
    return files


def _expand(pattern: str) -> list[Path]:
    if "://" in pattern:
        raise InvalidRequest(f"an inline run reads only local files; use mapred.run for {pattern}")
    return list(map(Path, local_files(pattern)))


def _whole(path: Path, index: int = 0) -> Piece:
    size = path.stat().st_size
    return Piece(path=str(path), input=index, end=size, file_bytes=size, locator=os.fsencode(path.absolute()))


def _split(files: Sequence[Piece], split_bytes: int, plan: JobPlan | None) -> list[list[Piece]]:
    splits: list[list[Piece]] = [[]]
    filled_bytes = 0
    for file in files:
        source = plan.inputs[file.input] if plan else None
        whole = source is not None and (source.whole_files or not formats.can_split(source.spec, file.path))
        size = max(file.end, 1)
        for start in range(0, size, size if whole else split_bytes):
            if filled_bytes >= split_bytes:
                splits.append([])
                filled_bytes = 0
            piece = Piece(path=file.path, input=file.input, file_bytes=file.end, locator=file.locator)
            piece.start, piece.end = start, file.end if whole else min(start + split_bytes, file.end)
            splits[-1].append(piece)
            filled_bytes += piece.end - start
    return splits


def _check_combiner(submission: loader.Submission, job: type | None) -> None:
    if submission.plan.frontend != "native":
        raise InvalidRequest("check_combiner is for subclasses of mapred.Job")
    plain = copy.deepcopy(submission)
    plain.plan.settings[COMBINER_SETTING] = "off"
    input_bytes = sum(file.end for file in _input_files(copy.deepcopy(plain.plan)))
    for split_bytes in (_SPLIT_BYTES, input_bytes // _CHECKED_SPLITS + 1):
        runs = (run_submission(variant, None, split_bytes, job).pairs for variant in (plain, submission))
        for without, combined in zip_longest(*runs, fillvalue="nothing more"):
            if not _alike(without, combined):
                raise CombinerChangesResult(
                    f"the job gives {combined!r} with its combiner and {without!r} without; a combiner must "
                    "yield values that the reducer can take in place of those it was given"
                )


def _alike(one: Any, other: Any) -> bool:
    """Equal, but for the rounding of floats."""
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, abs_tol=1e-12) or (math.isnan(one) and math.isnan(other))
    if isinstance(one, tuple | list) and isinstance(other, tuple | list):
        return len(one) == len(other) and all(map(_alike, one, other, strict=True))
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(_alike(one[key], other[key]) for key in one)
    return bool(one == other)
