"""A connection to a cluster's job master and its filesystem."""

import contextlib
import functools
import re
import warnings

from dfs import paths
from dfs.client import Client, ReducedDurability
from dfs.client.namespace import user_name
from dfs.errors import RackwiseError, Unavailable
from dfs.progress import Progress
from dfs.settings import Settings
from dfs.units import KIB
from mapred.client.handle import JobHandle
from mapred.client.inputs import Inputs
from mapred.client.status import JobStatus
from mapred.layout import JobFolder, check_output, new_job_id
from mapred.proto import jobs_pb2 as pb
from mapred.task.loader import Submission
lazy from dfs.net.rpc import RpcClient

_INLINE_BUNDLE_BYTES = 256 * KIB
_INTERRUPTED_PATIENCE_S = 5.0


class JobClient:
    """Safe to share between threads."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings.load()
        service = pb.DESCRIPTOR.services_by_name["JobMaster"]
        self._master = RpcClient(self.settings, self.settings.mapred_masters, service, "the job master")

    @functools.cached_property
    def filesystem(self) -> Client:
        return Client.connect(self.settings)

    def close(self) -> None:
        self._master.close()
        if "filesystem" in vars(self):
            self.filesystem.close()

    def describe(self, *, timeout_s: float | None = None) -> pb.MasterStatus:
        """The leader's workers and what they run. Tries each master once; `Unavailable` if none leads."""
        return pb.MasterStatus.FromString(
            self._master.call_raw("Describe", b"", timeout_s=timeout_s, retry=False)
        )

    def jobs(self) -> list[JobStatus]:
        """Those running and those in the history, oldest first, without their counters."""
        listed = self._master.call("ListJobs", pb.ListJobsRequest(), pb.JobList)
        return [JobStatus.of(status) for status in listed.jobs]

    def job(self, job_id: str) -> JobHandle:
        return JobHandle(self._master, job_id, self.settings.connect_timeout_s)

    def submit(
        self,
        submission: Submission,
        inputs: Inputs,
        output: str,
        *,
        shown_output: str,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> JobHandle:
        """`output` is a path in the filesystem. Returns once the job would survive the loss of its master."""
        spec = pb.JobSpec(
            id=new_job_id(),
            user=user_name(),
            plan=submission.plan,
            output=output,
            shown_output=shown_output,
            overwrite=overwrite,
        )
        namespace = self.filesystem.namespace
        inputs.find_in(namespace)
        if overwrite:
            inputs.refuse_stored_under(output)
        check_output(namespace, output, overwrite)
        # The path would mean nothing to the user, and the job's notes tell of files with too few copies.
        warnings.filterwarnings("ignore", re.escape(f"{paths.HOLDS}/job-"), ReducedDurability)
        try:
            inputs.hold(self.filesystem, spec, progress)
            if len(submission.bundle) <= _INLINE_BUNDLE_BYTES:
                spec.bundle = submission.bundle
            else:
                self.filesystem.write(JobFolder(spec.id).bundle, submission.bundle)
        except BaseException as error:
            self._abandon(spec.id, error)
            raise
        return self._hand_over(spec)

    def _hand_over(self, spec: pb.JobSpec) -> JobHandle:
        job = self.job(spec.id)
        try:
            self._master.call("Submit", spec, pb.JobStatus)
        except KeyboardInterrupt:
            kill_if_possible(job)
            raise
        except RackwiseError as error:
            self._abandon(spec.id, error)
            raise
        return job

    def _abandon(self, job_id: str, cause: BaseException) -> None:
        # When a master is out of reach, the hold is left to expire, or to the job if that was accepted.
        if not isinstance(cause, Unavailable):
            with contextlib.suppress(RackwiseError):
                self.filesystem.namespace.release(job_id)


def kill_if_possible(job: JobHandle) -> bool:
    """For a user who has pressed Ctrl-C, and will not wait long for a master."""
    try:
        job.kill(_INTERRUPTED_PATIENCE_S)
    except RackwiseError, TimeoutError:
        return False
    return True
