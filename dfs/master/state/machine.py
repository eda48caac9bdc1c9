"""`apply`: the one door through which the stored state changes.

It is a function of the state and the operation alone, so masters that apply the same operations hold the same
state. An operation runs in a nested transaction, and one that fails leaves only its stored outcome behind.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import lmdb
from google.protobuf.message import Message

from dfs.errors import RackwiseError, to_failure
from dfs.master.state import cloning, collector, holds, leases, lifecycle, mutations, roster, writing
from dfs.master.state.chunks import Chunks
from dfs.master.state.edit import Edit
from dfs.master.state.store import FORMAT, StoreDamaged, Transaction
from dfs.proto.master_pb2 import BatchReply, Mutation
from dfs.proto.store_pb2 import Change, Operation, Outcome

_TOO_LARGE = (lmdb.BadValsizeError, lmdb.TxnFullError)

log = logging.getLogger(__name__)


class MustSeal(Exception):
    """Not an outcome: the operation has to be sent again once these open chunks are sealed."""

    def __init__(self, chunk_ids: set[int], paths: set[str]) -> None:
        self.chunk_ids = chunk_ids
        self.paths = paths


@dataclass
class Applied:
    outcome: Outcome
    changed_chunks: set[int] = field(default_factory=set)
    put_off: MustSeal | cloning.MustStage | None = None


def apply(transaction: Transaction, operation: Operation) -> Applied:
    if earlier := stored_outcome(transaction, operation.request_id):
        return Applied(earlier)
    applied = Applied(Outcome(time_ms=operation.time_ms))
    try:
        if operation.change.batch.independent:
            _run_independently(transaction, operation, applied)
        else:
            kind = operation.WhichOneof("kind") or ""
            _run(transaction, operation, applied, _HANDLERS[kind], getattr(operation, kind))
    except (MustSeal, cloning.MustStage) as reason:
        applied.put_off = reason
        return applied
    except Exception as error:
        if isinstance(error, lmdb.Error | StoreDamaged) and not isinstance(error, _TOO_LARGE):
            raise  # The store is at fault, and not the operation.
        if not isinstance(error, RackwiseError | OSError):
            log.exception("an operation failed unexpectedly, and was undone")
        applied.outcome.failure.CopyFrom(to_failure(error))
    transaction.header.format = FORMAT
    transaction.header.applied_index += 1
    transaction.save_header()
    if operation.request_id:
        transaction.put("replies", operation.request_id, applied.outcome.SerializeToString())
    return applied


def stored_outcome(view: Transaction, request_id: bytes) -> Outcome | None:
    stored = view.get("replies", request_id) if request_id else None
    return None if stored is None else Outcome.FromString(stored)


def _run(
    transaction: Transaction,
    operation: Operation,
    applied: Applied,
    handle: Callable[[Edit, Any], Message | None],
    request: object,
) -> None:
    with transaction.nested() as part:
        edit = Edit(part, operation)
        reply = handle(edit, request)
        edit.flush()
    applied.changed_chunks |= edit.chunks.changed
    if reply is not None:
        applied.outcome.reply = reply.SerializeToString()


def _change(edit: Edit, change: Change, part: Sequence[Mutation] | None = None) -> None:
    batch = change.batch
    # Once the mutations run one by one, some have happened, and the operation cannot be put off.
    cloning.prepare(edit, change, may_stage=part is None)
    part = batch.mutations if part is None else part
    leases.require_current(edit.transaction, batch.lease)
    edit.act_as(batch.owner, batch.group)
    for chunk_id in change.abandoned:
        holds.abandon_open_chunk(edit, chunk_id)
    require_sealed(edit.chunks, part)
    for mutation in part:
        mutations.run(edit, mutation)


def require_sealed(chunks: Chunks, part: Sequence[Mutation]) -> None:
    if not chunks.transaction.count("open_chunks"):
        return
    affected = {path for mutation in part for path in mutations.paths_to_seal(mutation)}
    if chunk_ids := {chunk_id for path in affected for chunk_id in chunks.open_under(path)}:
        raise MustSeal(chunk_ids, affected)


def _run_independently(transaction: Transaction, operation: Operation, applied: Applied) -> None:
    change = operation.change
    leases.require_current(transaction, change.batch.lease)
    try:
        # Usually none fails, and then one nested transaction does for all.
        _run(transaction, operation, applied, _change, change)
    except StoreDamaged:
        raise
    except RackwiseError, OSError:
        reply = BatchReply()
        for index, mutation in enumerate(change.batch.mutations):
            try:
                _run(
                    transaction, operation, applied, lambda edit, one: _change(edit, change, [one]), mutation
                )
            except StoreDamaged:
                raise
            except (RackwiseError, OSError) as error:
                reply.failures[index].CopyFrom(to_failure(error))
        applied.outcome.reply = reply.SerializeToString(deterministic=True)


_HANDLERS: dict[str, Callable[[Edit, Any], Message | None]] = {
    "start": lifecycle.start,
    "change": _change,
    "allocate": writing.allocate,
    "attach": writing.attach,
    "seal": writing.seal,
    "graft": cloning.graft,
    "lease": leases.change,
    "enrol": roster.enrol,
    "node_change": roster.change,
    "labelled_node": roster.mark_labelled,
    "balanced": roster.mark_balanced,
    "collect": collector.collect,
    "resolve_orphans": lifecycle.resolve_orphans,
    "restored": lifecycle.restored,
    "resume_collection": lifecycle.resume_collection,
}
