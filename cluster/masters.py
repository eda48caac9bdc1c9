"""Asking each master whether it leads."""

import contextlib
import enum
import socket
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from cluster.plan import Kind, Member
from dfs.errors import NotLeader, Unavailable
from dfs.net.protocol import split_address
from dfs.proto import master_pb2
from dfs.settings import Settings
from mapred.proto import jobs_pb2
lazy from dfs.net.rpc import RpcClient

ANSWER_TIMEOUT_S = 5.0
_SERVICES = {
    Kind.DFS_MASTER: master_pb2.DESCRIPTOR.services_by_name["Master"],
    Kind.MAPRED_MASTER: jobs_pb2.DESCRIPTOR.services_by_name["JobMaster"],
}


class Standing(enum.StrEnum):
    LEADER = "leader"
    STANDBY = "standby"
    MEMBER = "member"
    """Of etcd, which tells a client with no certificate only that it listens."""


def standings(settings: Settings, masters: Sequence[Member]) -> dict[Member, Standing]:
    """Of those that answer."""
    with ThreadPoolExecutor(max(len(masters), 1)) as pool:
        answers = pool.map(lambda master: _ask(settings, master), masters)
        return {master: standing for master, standing in zip(masters, answers, strict=True) if standing}


def find_leader(settings: Settings, kind: Kind, candidates: Sequence[Member]) -> Member:
    """Waits out an election."""
    deadline = time.monotonic() + settings.connect_timeout_s
    while candidates and time.monotonic() < deadline:
        for master, standing in standings(settings, candidates).items():
            if standing == Standing.LEADER:
                return master
        time.sleep(0.1)
    raise Unavailable(f"no {kind} leads; name one, such as {kind}-0, or see `cluster status`")


def _ask(settings: Settings, master: Member) -> Standing | None:
    if master.kind == Kind.ETCD:
        with (
            contextlib.suppress(OSError),
            socket.create_connection(split_address(master.addresses[0]), ANSWER_TIMEOUT_S),
        ):
            return Standing.MEMBER
        return None
    with contextlib.closing(
        RpcClient(settings, master.addresses, _SERVICES[master.kind], master.name)
    ) as rpc:
        try:
            rpc.call_raw("Describe", b"", timeout_s=ANSWER_TIMEOUT_S, retry=False)
        except NotLeader:
            return Standing.STANDBY
        except Unavailable:
            return None
    return Standing.LEADER
