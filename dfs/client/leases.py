"""Named leases with fencing numbers.

Expiry only lets someone else take a lease. What keeps the old holder out is the number: a batch or an
appender that carries the lease is `Fenced` from the moment of the next grant.
"""

from dfs.client.namespace import new_request_id
from dfs.net.caller import Caller
from dfs.proto.master_pb2 import Lease, LeaseRequest


class Leases:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def acquire(self, name: str, holder: str, ttl_s: float) -> Lease:
        """`Conflict` while another holder has it. The same holder gets it at once, with a higher number."""
        return self._change(LeaseRequest.ACQUIRE, Lease(name=name, holder=holder), ttl_s)

    def renew(self, lease: Lease, ttl_s: float) -> Lease:
        """`Fenced` if the lease has been released or granted again; having expired does not matter."""
        return self._change(LeaseRequest.RENEW, lease, ttl_s)

    def release(self, lease: Lease) -> None:
        """Does nothing to a lease that has passed on."""
        self._change(LeaseRequest.RELEASE, lease, 0)

    def _change(self, action: LeaseRequest.Action, lease: Lease, ttl_s: float) -> Lease:
        request = LeaseRequest(
            request_id=new_request_id(), action=action, lease=lease, ttl_ms=round(ttl_s * 1000)
        )
        return self._caller.call("ChangeLease", request, Lease)
