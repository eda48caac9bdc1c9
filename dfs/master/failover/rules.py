"""What a master's store and the log in etcd mean for each other. Pure."""

import enum
from collections.abc import Collection, Sequence

from dfs.errors import Incompatible
from dfs.proto.failover_pb2 import Entry, Head, Standing
from dfs.proto.store_pb2 import Header, LogPosition


class Relation(enum.Enum):
    CURRENT = enum.auto()
    """The store has the whole log. No other may lead."""
    BEHIND = enum.auto()
    """The log has what the store lacks."""
    TRIMMED = enum.auto()
    """It no longer has."""
    APART = enum.auto()
    """The store is empty, or has another history, which the log has overtaken."""
    AHEAD = enum.auto()
    """The store has what the log should: etcd was put back to an earlier state, or the store was restored."""


def relate(store: Header, head: Head, next_entries: Sequence[bytes] | None = None) -> Relation:
    _require_one_filesystem([store.filesystem_id, head.filesystem_id])
    position = store.log_position
    if position.log_id != head.end.log_id:
        return Relation.AHEAD if store.epoch > head.founding_epoch else Relation.APART
    if position.index >= head.end.index:
        return Relation.CURRENT if position == head.end else Relation.AHEAD
    if position.index < head.trimmed_index or next_entries == []:
        return Relation.TRIMMED
    if next_entries and Entry.FromString(next_entries[0]).previous_digest != position.digest:
        return Relation.APART
    return Relation.BEHIND


def founder(standings: Collection[Standing], masters: int) -> str | None:
    """Who starts a log where there is none. All must answer: any one may hold the only copy of a change."""
    if len({standing.name for standing in standings if standing.awaits_log}) < masters:
        return None
    _require_one_filesystem([standing.header.filesystem_id for standing in standings])
    return min(standings, key=lambda one: (-one.header.epoch, -one.header.applied_index, one.name)).name


def may_have_lost_changes(founding: Header, standings: Collection[Standing]) -> bool:
    """A log is gone, and so is the store of a master that may have been the last to lead."""
    return founding.log_position.index > 0 and not all(one.header.filesystem_id for one in standings)


def can_relieve(standing: Standing, end: LogPosition) -> bool:
    """Whether a leader that lacks room does well to make way for this master."""
    position = standing.header.log_position
    return not standing.short_of_room and position.log_id == end.log_id and position.index >= end.index


def is_cut_off(head: Head, heard_here: int, nodes: int) -> bool:
    """Whether most nodes reach this standby and not the leader. It cannot hold both ways round."""
    return head.HasField("nodes_heard") and 2 * head.nodes_heard <= nodes < 2 * heard_here


def trim_point(stored_indexes: Sequence[int], masters: int, log_is_full: bool) -> int:
    """What all have stored; or, rather than let the log grow for a straggler, what a majority has."""
    needed = masters // 2 + 1 if log_is_full else masters
    return sorted(stored_indexes, reverse=True)[needed - 1] if len(stored_indexes) >= needed else 0


def _require_one_filesystem(filesystem_ids: list[str]) -> None:
    if len(distinct := set(filesystem_ids) - {""}) > 1:
        raise Incompatible(
            f"the masters hold different filesystems ({', '.join(sorted(distinct))}); nothing was changed; "
            "move the folder of the master that does not belong aside, and start it again"
        )
