"""Records what concurrent clients ask and are told, and checks that one single filesystem could have said it.

Each writer creates /WRITER/N and then renames its marker from /WRITER/at-N-1 to /WRITER/at-N. So a listing
shows one number of finished steps, and the history is linearizable if that number fits the writer's times.
"""

import bisect
import contextlib
import dataclasses
import itertools
import time
from typing import NamedTuple

from dfs.client import Client
from dfs.errors import Unavailable
from dfs.net.rpc import RpcClient
from dfs.proto.master_pb2 import DESCRIPTOR
from tests.chaos.campaign.crowd import working
from tests.waiting import wait_until

WRITERS = ("a", "b")


class Call(NamedTuple):
    start: float
    end: float
    value: object


def timed(ask):
    start, value = time.monotonic(), ask()
    return Call(start, time.monotonic(), value)


class Restless:
    """A caller that gives each master a second, and so finds a new leader while the old one lingers."""

    def __init__(self, settings):
        service = DESCRIPTOR.services_by_name["Master"]
        self._masters = [RpcClient(settings, [one], service, "a master") for one in settings.dfs_masters]
        self._turn = 0

    def call(self, method, request, reply_type, *, timeout_s=None):
        def attempt():
            master = self._masters[self._turn % len(self._masters)]
            try:
                return [master.call_raw(method, request.SerializeToString(), timeout_s=1, retry=False)]
            except Unavailable:
                self._turn += 1

        return reply_type.FromString(*wait_until(attempt))

    def close(self):
        for master in self._masters:
            master.close()


class Writer:
    def __init__(self, client, name):
        self.name, self.steps, self.calls, self.won = name, 0, [], set()
        self._namespace = client.namespace
        self._namespace.mkdir(f"/{name}/at-0", parents=True)

    def step(self):
        folder, number = f"/{self.name}", self.steps
        self.calls.append(timed(lambda: self._namespace.create_empty(f"{folder}/{number}")))
        self.calls.append(
            timed(lambda: self._namespace.rename(f"{folder}/at-{number - 1}", f"{folder}/at-{number}"))
        )
        with contextlib.suppress(FileExistsError):
            self._namespace.create_empty(f"/contested-{number}")
            self.won.add(number)


class Reader:
    """Asks one master only, whatever has become of it."""

    def __init__(self, client, name):
        self.name, self.steps, self.epochs = name, 0, []
        self.listings = {writer: [] for writer in WRITERS}
        self._client = client

    def step(self):
        with contextlib.suppress(Unavailable):
            for writer in WRITERS:
                self.listings[writer].append(timed(lambda writer=writer: changes_seen(self._client, writer)))
            self.epochs.append(timed(lambda: self._client.admin.status().epoch))


def changes_seen(client, writer):
    names = [status.path.rpartition("/")[2] for status in client.namespace.listdir(f"/{writer}")]
    (renames,) = [int(name.removeprefix("at-")) for name in names if name.startswith("at-")]
    created = sorted(int(name) for name in names if name.isdigit())
    assert created in (list(range(1, renames + 1)), list(range(1, renames + 2))), names
    return renames + len(created)


class History:
    def __init__(self, settings):
        self._client = Client.connect(settings)
        self._direct = [
            Client.connect(dataclasses.replace(settings, dfs_masters=(address,), connect_timeout_s=1))
            for address in settings.dfs_masters
        ]
        self._restless = Restless(settings)
        clients = (self._client, Client(self._restless, settings.credentials))
        self._writers = [Writer(*one) for one in zip(clients, WRITERS, strict=True)]
        self._readers = [Reader(*one) for one in zip(self._direct, settings.dfs_masters, strict=True)]
        self._failures = []

    @contextlib.contextmanager
    def recording(self):
        try:
            with working(self._writers + self._readers) as self._failures:
                self.await_progress()
                yield
            self._check()
        finally:
            for client in (self._client, self._restless, *self._direct):
                client.close()

    def await_progress(self):
        """Until each writer has written and some master has been read; each reader has also tried afresh."""
        for users, count, more in (
            (self._writers, lambda writer: writer.steps, 3),
            (self._readers, lambda reader: reader.steps, 2),
            ([None], lambda _: sum(len(reader.epochs) for reader in self._readers), 2),
        ):
            for user, goal in [(user, count(user) + more) for user in users]:
                wait_until(lambda user=user, goal=goal, count=count: self._failures or count(user) >= goal)

    def epochs(self):
        return {call.value for reader in self._readers for call in reader.epochs}

    def _check(self):
        for writer in self._writers:
            assert changes_seen(self._client, writer.name) == len(writer.calls), "a write was lost"
            reads = [call for reader in self._readers for call in reader.listings[writer.name]]
            for read in reads:
                acknowledged = sum(call.end < read.start for call in writer.calls)
                begun = sum(call.start < read.end for call in writer.calls)
                assert acknowledged <= read.value <= begun, f"stale read: {read}, after {acknowledged} writes"
            _never_goes_back(reads, "a read")
        first, second = (writer.won for writer in self._writers)
        assert not first & second, "two clients created one file"
        assert len(first | second) == max(writer.steps for writer in self._writers)
        served = [{call.value for call in reader.epochs} for reader in self._readers]
        assert sum(map(len, served)) == len(self.epochs()), f"two masters led in one epoch: {served}"
        _never_goes_back([call for reader in self._readers for call in reader.epochs], "the epoch")


def _never_goes_back(calls, what):
    calls = sorted(calls, key=lambda call: call.end)
    highest = [0, *itertools.accumulate((call.value for call in calls), max)]
    for call in calls:
        earlier = highest[bisect.bisect_left(calls, call.start, key=lambda other: other.end)]
        assert call.value >= earlier, f"{what} went back from {earlier}: {call}"
