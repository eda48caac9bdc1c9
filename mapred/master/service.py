"""The job master's calls."""

import threading
from collections.abc import Iterator

from dfs.errors import InvalidRequest, NotLeader
from dfs.net.rpc import Stream
from dfs.proto.wire_pb2 import Empty
from mapred.master.dispatcher import Dispatcher, WorkerSession
from mapred.master.leader import Leader
from mapred.proto import jobs_pb2 as pb


class JobMasterService:
    def __init__(self, name: str) -> None:
        self.leader: Leader | None = None
        self._name = name

    def submit(self, spec: pb.JobSpec) -> pb.JobStatus:
        return self._leading().submit(spec)

    def watch(self, request: pb.WatchRequest) -> pb.JobStatus:
        return self._leading().watch(request)

    def kill(self, job: pb.JobId) -> pb.JobStatus:
        return self._leading().kill(job.id)

    def list_jobs(self, request: pb.ListJobsRequest) -> pb.JobList:
        return self._leading().list_jobs(request)

    def list_attempts(self, request: pb.AttemptsRequest) -> pb.AttemptPage:
        return self._leading().list_attempts(request)

    def describe(self, _: Empty) -> pb.MasterStatus:
        leader = self._leading()
        workers = leader.dispatcher.describe_workers()
        return pb.MasterStatus(
            name=self._name, leading=True, workers=workers, running_jobs=leader.count_running()
        )

    def work(self, reports: Iterator[pb.Report], stream: Stream) -> Iterator[pb.Orders]:
        dispatcher = self._leading().dispatcher
        registration = next(reports, pb.Report()).registration
        if not registration.node or not registration.slots:
            raise InvalidRequest("a worker's first report gives its name and its slots")
        worker = WorkerSession(registration, stream.cancel)
        dispatcher.join(worker)
        threading.Thread(
            target=_listen,
            args=(dispatcher, worker, stream.until_closed(reports)),
            name="reports",
            daemon=True,
        ).start()
        for orders in worker.orders.batches():
            yield pb.Orders(orders=orders)

    def _leading(self) -> Leader:
        if leader := self.leader:
            return leader
        raise NotLeader(f"the job master {self._name} does not lead; `cluster status` shows what is down")


def _listen(dispatcher: Dispatcher, worker: WorkerSession, reports: Iterator[pb.Report]) -> None:
    for report in reports:
        dispatcher.hear(worker, report.updates)
    dispatcher.leave(worker)
