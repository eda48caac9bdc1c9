"""Named leases. Safety rests on the fencing number; the clock only says when another may take over."""

from collections.abc import Mapping

from dfs.errors import Conflict, Fenced, InvalidRequest
from dfs.master.state.edit import Edit
from dfs.master.state.store import Transaction
from dfs.proto.master_pb2 import Lease, LeaseRequest

_MAX_NAME_BYTES = 500
_MAX_TTL_MS = 365 * 86_400_000


def require_current(transaction: Transaction, lease: Lease) -> None:
    """Fence off the bearer of an outdated lease (F9). An empty lease is no condition."""
    if not lease.name and not lease.number:
        return
    current = _stored(transaction, lease.name)
    if current is None or current.number != lease.number:
        fate = f"has passed to {current.holder}" if current else "has ended"
        raise Fenced(f"The lease {lease.name} {fate}; acquire it again before writing.")


def any_outdated(transaction: Transaction, numbers: Mapping[str, int]) -> bool:
    return any((_stored(transaction, name) or Lease()).number != number for name, number in numbers.items())


def change(edit: Edit, request: LeaseRequest) -> Lease:
    lease = request.lease
    current = _stored(edit.transaction, lease.name)
    if request.action == LeaseRequest.RELEASE:
        if current and current.number == lease.number:
            edit.transaction.delete("leases", lease.name.encode())
        return Lease()
    if not 0 < request.ttl_ms <= _MAX_TTL_MS:
        raise InvalidRequest("A lease lasts from a millisecond to a year.")
    if request.action == LeaseRequest.RENEW:
        require_current(edit.transaction, lease)
        assert current is not None
    elif current and current.holder != lease.holder and current.expires_ms > edit.now_ms:
        left_s = (current.expires_ms - edit.now_ms) / 1000
        raise Conflict(f"{current.holder} holds the lease {lease.name} for another {left_s:.1f} s.")
    else:
        header = edit.transaction.header
        header.last_lease_number += 1
        current = Lease(name=lease.name, holder=lease.holder, number=header.last_lease_number)
    current.expires_ms = edit.now_ms + request.ttl_ms
    edit.transaction.put("leases", lease.name.encode(), current.SerializeToString())
    return current


def _stored(transaction: Transaction, name: str) -> Lease | None:
    if not 0 < len(name.encode()) <= _MAX_NAME_BYTES:
        raise InvalidRequest(f"A lease's name has from 1 to {_MAX_NAME_BYTES} bytes.")
    stored = transaction.get("leases", name.encode())
    return None if stored is None else Lease.FromString(stored)
