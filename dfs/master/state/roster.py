"""The nodes that belong to the cluster, and what the operator has said about each."""

import re

from dfs.errors import Incompatible, InvalidRequest
from dfs.master.state.edit import Edit
from dfs.master.state.store import Transaction
from dfs.proto.master_pb2 import NodeChange, Registration
from dfs.proto.store_pb2 import Enrol, Node

_NAME = re.compile(r"\S{1,100}")
_MAX_MAINTENANCE_MS = 30 * 86_400_000


def all_nodes(view: Transaction) -> list[Node]:
    return [Node.FromString(stored) for _, stored in view.scan("nodes")]


def enrol(edit: Edit, request: Enrol) -> None:
    new = request.registration
    if not (_NAME.fullmatch(new.node) and _NAME.fullmatch(new.rack)):
        raise InvalidRequest("The name of a node or rack has up to 100 characters, and no space.")
    if new.filesystem_id not in ("", edit.transaction.header.filesystem_id):
        raise Incompatible(
            f"The disks of {new.node} belong to the filesystem {new.filesystem_id}, but this master has "
            f"{edit.transaction.header.filesystem_id}. Nothing was deleted. Point the node at its own "
            "master; or, if this master's folder was lost, stop the master and run `cluster restore`."
        )
    node = _stored(edit.transaction, new.node) or Node(name=new.node)
    if node.removed and new.filesystem_id:
        raise Incompatible(
            f"{new.node} was removed from the cluster; `cluster undrain {new.node}` lets it back."
        )
    if node.removed:
        node = Node(name=new.node)
    if node.labelled and not new.filesystem_id:
        raise Incompatible(
            f"{new.node} has belonged to this filesystem, but now all of its folders are empty. "
            f"Mount its disks; or, if they are lost, run `cluster remove-node {new.node}` "
            "and add it as a new node."
        )
    disks = [disk.path for disk in new.disks if not disk.failed]
    if request.gained_room or not new.filesystem_id or not set(disks) <= set(node.disks):
        node.filling = node.filling or edit.transaction.count("chunks") > 0
    node.rack, node.address = new.rack, new.address
    node.disks[:] = disks
    _save(edit, node)


def is_enrolled(view: Transaction, new: Registration) -> bool:
    """Whether a leader has accepted the node just as it is now."""
    node = _stored(view, new.node) if _NAME.fullmatch(new.node) else None
    return (
        node is not None
        and not node.removed
        and new.filesystem_id == view.header.filesystem_id
        and (node.rack, node.address) == (new.rack, new.address)
        and {disk.path for disk in new.disks if not disk.failed} <= set(node.disks)
    )


def change(edit: Edit, request: NodeChange) -> None:
    node = _stored(edit.transaction, request.node) if _NAME.fullmatch(request.node) else None
    if node is None:
        raise InvalidRequest(f"There is no node called {request.node!r}; `cluster status` lists them.")
    match request.action:
        case NodeChange.DRAIN:
            node.draining = True
        case NodeChange.UNDRAIN:
            node.filling = node.filling or node.draining
            node.draining = node.removed = False
        case NodeChange.MAINTAIN:
            if request.duration_ms > _MAX_MAINTENANCE_MS:
                raise InvalidRequest(
                    "Maintenance lasts at most 30 days; drain a node that leaves for longer."
                )
            node.maintenance_until_ms = edit.now_ms + request.duration_ms if request.duration_ms else 0
        case NodeChange.REMOVE:
            node.removed = True
            # Its replicas went to whichever nodes were free to take them, so not evenly.
            for other in all_nodes(edit.transaction):
                other.filling = True
                _save(edit, other)
    _save(edit, node)


def mark_labelled(edit: Edit, name: str) -> None:
    if node := _stored(edit.transaction, name):
        node.labelled = True
        _save(edit, node)


def mark_balanced(edit: Edit, _: object) -> None:
    for node in all_nodes(edit.transaction):
        if node.filling:
            node.filling = False
            _save(edit, node)


def _stored(view: Transaction, name: str) -> Node | None:
    stored = view.get("nodes", name.encode())
    return None if stored is None else Node.FromString(stored)


def _save(edit: Edit, node: Node) -> None:
    edit.transaction.put("nodes", node.name.encode(), node.SerializeToString())
