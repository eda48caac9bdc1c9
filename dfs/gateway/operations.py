"""The operations of WebHDFS. Each runs on a worker thread, and fails by raising."""

import errno
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from starlette.responses import JSONResponse, Response, StreamingResponse

from dfs import paths
from dfs.errors import InvalidRequest, path_error
from dfs.gateway.call import Body, Call, reachable_path
from dfs.gateway.download import Download
from dfs.limits import MAX_REPLICATION
from dfs.master.space import room
from dfs.proto import master_pb2 as pb
from dfs.transfer.append import append_stream
from dfs.transfer.checksum import ALGORITHM, file_checksum
from dfs.transfer.layout import pieces_of
from dfs.transfer.put import check_replaceable, put_stream
from dfs.transfer.urls import home_folder

_LISTED_AT_ONCE = 1000
# The end of the year 9998: Python's dates hold it in every time zone.
_LATEST_MS = 253_370_764_799_999


def get_file_status(call: Call) -> Response:
    status = call.client.namespace.stat(call.path)
    return JSONResponse({"FileStatus": _file_status(status, status.path, call.chunk_size)})


def list_status(call: Call) -> Response:
    records = _listing(call, after="")
    # Taking the first page here lets a missing folder fail before the status line is sent.
    pages = itertools.chain([list(itertools.islice(records, _LISTED_AT_ONCE))], _pages(records))
    return StreamingResponse(_listing_json(pages), media_type="application/json")


def list_status_batch(call: Call) -> Response:
    after = call.parameters.get("startafter")
    page = list(
        itertools.islice(_listing(call, paths.join(call.path, after) if after else ""), _LISTED_AT_ONCE + 1)
    )
    listing = {"FileStatuses": {"FileStatus": page[:_LISTED_AT_ONCE]}}
    remaining = len(page[_LISTED_AT_ONCE:])
    return JSONResponse({"DirectoryListing": {"partialListing": listing, "remainingEntries": remaining}})


def get_content_summary(call: Call) -> Response:
    summary = call.client.namespace.summarize(call.path)
    record = {
        "directoryCount": summary.folders,
        "fileCount": summary.files,
        "length": summary.length,
        "spaceConsumed": summary.replicated_length,
        "quota": -1,
        "spaceQuota": -1,
        "typeQuota": {},
    }
    return JSONResponse({"ContentSummary": record})


def get_status(call: Call) -> Response:
    space = room((node.rack, node.disks) for node in call.client.admin.status().nodes if node.state == "up")
    record = {"capacity": space.capacity_bytes, "used": space.used_bytes, "remaining": space.free_bytes}
    return JSONResponse({"FsStatus": record})


def get_server_defaults(call: Call) -> Response:
    """With no trash interval, Hadoop's shell removes by DELETE, and so into our trash."""
    replication = call.client.admin.status().replication
    return JSONResponse(
        {"FsServerDefaults": {"blockSize": call.chunk_size, "replication": replication, "trashInterval": 0}}
    )


def get_home_directory(call: Call) -> Response:
    return JSONResponse({"Path": home_folder(call.account("user.name"))})


def get_trash_root(call: Call) -> Response:
    """Where Hadoop's shell moves files if it is set to keep them. DELETE keeps them in our trash anyway."""
    return JSONResponse({"Path": f"{home_folder(call.account('user.name'))}/.Trash"})


def get_file_block_locations(call: Call) -> Response:
    pieces = pieces_of(call.client, call.path, call.number("offset") or 0, call.number("length"))
    locations = [
        {
            "offset": piece.offset,
            "length": piece.length,
            "hosts": [replica.address.rpartition(":")[0] for replica in piece.replicas],
            "names": [replica.address for replica in piece.replicas],
            "topologyPaths": [f"/{replica.rack}/{replica.address}" for replica in piece.replicas],
            "storageTypes": ["DISK"] * len(piece.replicas),
            "cachedHosts": [],
            "corrupt": not piece.replicas,
        }
        for piece in pieces
    ]
    return JSONResponse({"BlockLocations": {"BlockLocation": locations}})


def get_file_checksum(call: Call) -> Response:
    reader = call.client.open(call.path)
    if redirection := call.redirect():
        return redirection
    checksum = file_checksum(reader)
    return JSONResponse(
        {"FileChecksum": {"algorithm": ALGORITHM, "bytes": checksum.hex(), "length": len(checksum)}}
    )


def open_file(call: Call) -> Response:
    reader = call.client.open(call.path)
    offset, wanted = call.number("offset") or 0, call.number("length")
    if offset > reader.length:
        raise path_error(errno.ESPIPE, call.path, f"Offset {offset} is out of the range [0, {reader.length}]")
    length = reader.length - offset if wanted is None else min(wanted, reader.length - offset)
    # Some clients take whatever the second step answers for data, so the first must find what would fail.
    if redirection := call.redirect():
        reader.read(offset, min(length, 1))
        return redirection
    return Download(reader.blocks(offset, length), length)


def create(call: Call) -> Response:
    overwrite, replication = call.flag("overwrite"), call.number("replication", 1, MAX_REPLICATION)
    attributes = _new_attributes(call)
    if redirection := call.redirect():
        check_replaceable(call.client.namespace.stat_many([call.path])[0], False, overwrite)
        return redirection
    body = Body(call.request)
    put_stream(
        call.client, body, call.path, overwrite=overwrite, replication=replication, attributes=attributes
    )
    return Response(status_code=201)


def append(call: Call) -> Response:
    if call.client.namespace.stat(call.path).is_folder:
        raise path_error(errno.EISDIR, call.path)
    if redirection := call.redirect():
        return redirection
    append_stream(call.client, Body(call.request), call.path)
    return Response()


def concat(call: Call) -> Response:
    call.client.namespace.concatenate(call.path, map(reachable_path, call.required("sources").split(",")))
    return Response()


def mkdirs(call: Call) -> Response:
    folder = pb.MakeFolder(path=call.path, parents=True, exist_ok=True, attributes=_new_attributes(call))
    call.client.namespace.commit([pb.Mutation(make_folder=folder)])
    return _boolean(True)


def rename(call: Call) -> Response:
    namespace, source, target = call.client.namespace, call.path, reachable_path(call.required("destination"))
    # With options, the target is exact and a failure is an error; without, a failure is `false`.
    if options := call.parameters.get("renameoptions"):
        namespace.rename(
            source, target, overwrite="OVERWRITE" in options.upper() and not _has_children(call, target)
        )
        return Response()
    (existing,) = namespace.stat_many([target], sealed_only=True)
    if existing and existing.is_folder and source != target:
        target = reachable_path(paths.join(target, paths.name(source)))
    if source == target:
        return _boolean(namespace.exists(source))
    try:
        namespace.rename(source, target)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.EINVAL):
            raise
        return _boolean(False)
    return _boolean(True)


def delete(call: Call) -> Response:
    if call.path == "/":
        return _boolean(False)
    try:
        call.client.namespace.remove(call.path, recursive=call.flag("recursive"))
    except FileNotFoundError, NotADirectoryError:
        return _boolean(False)
    return _boolean(True)


def set_replication(call: Call) -> Response:
    replication = call.number("replication", 1, MAX_REPLICATION) or call.client.admin.status().replication
    (existing,) = call.client.namespace.stat_many([call.path], sealed_only=True)
    if existing is None or existing.is_folder:
        return _boolean(False)
    _set(call, pb.Attributes(replication=replication))
    return _boolean(True)


def set_times(call: Call) -> Response:
    modified, accessed = (call.number(name, -1, _LATEST_MS) for name in ("modificationtime", "accesstime"))
    kept = (None, -1)
    return _set(
        call,
        pb.Attributes(
            modified_ms=None if modified in kept else modified,
            accessed_ms=None if accessed in kept else accessed,
        ),
    )


def set_permission(call: Call) -> Response:
    mode = call.permission()
    return _set(call, pb.Attributes(mode=0o755 if mode is None else mode))


def set_owner(call: Call) -> Response:
    owner, group = call.account("owner"), call.account("group")
    if not (owner or group):
        raise InvalidRequest("Both owner and group are empty")
    return _set(call, pb.Attributes(owner=owner, group=group))


def get_delegation_token(call: Call) -> Response:
    """The gateway issues none: its one token is handed out by its operator."""
    return JSONResponse({"Token": None})


OPERATIONS: dict[tuple[str, str], Callable[[Call], Response]] = {
    ("GET", "GETFILESTATUS"): get_file_status,
    ("GET", "LISTSTATUS"): list_status,
    ("GET", "LISTSTATUS_BATCH"): list_status_batch,
    ("GET", "GETCONTENTSUMMARY"): get_content_summary,
    ("GET", "GETSTATUS"): get_status,
    ("GET", "GETSERVERDEFAULTS"): get_server_defaults,
    ("GET", "GETHOMEDIRECTORY"): get_home_directory,
    ("GET", "GETTRASHROOT"): get_trash_root,
    ("GET", "GETFILEBLOCKLOCATIONS"): get_file_block_locations,
    ("GET", "GETFILECHECKSUM"): get_file_checksum,
    ("GET", "GETDELEGATIONTOKEN"): get_delegation_token,
    ("GET", "OPEN"): open_file,
    ("PUT", "CREATE"): create,
    ("PUT", "MKDIRS"): mkdirs,
    ("PUT", "RENAME"): rename,
    ("PUT", "SETREPLICATION"): set_replication,
    ("PUT", "SETTIMES"): set_times,
    ("PUT", "SETPERMISSION"): set_permission,
    ("PUT", "SETOWNER"): set_owner,
    ("POST", "APPEND"): append,
    ("POST", "CONCAT"): concat,
    ("DELETE", "DELETE"): delete,
}


def _boolean(value: bool) -> Response:
    return JSONResponse({"boolean": value})


def _set(call: Call, attributes: pb.Attributes) -> Response:
    call.client.namespace.set_attributes(call.path, attributes)
    return Response()


def _new_attributes(call: Call) -> pb.Attributes:
    return pb.Attributes(mode=call.permission(), owner=call.account("user.name"))


def _has_children(call: Call, path: str) -> bool:
    (status,) = call.client.namespace.stat_many([path], sealed_only=True)
    return bool(status and status.children)


def _file_status(status: pb.FileStatus, asked_path: str, chunk_size: int) -> dict[str, Any]:
    return {
        "pathSuffix": "" if status.path == asked_path else paths.name(status.path),
        "type": "DIRECTORY" if status.is_folder else "FILE",
        "length": status.length,
        "owner": status.owner,
        "group": status.group,
        "permission": f"{status.mode:o}",
        "accessTime": status.accessed_ms,
        "modificationTime": status.modified_ms,
        "blockSize": 0 if status.is_folder else chunk_size,
        "replication": 0 if status.is_folder else status.replication,
        "childrenNum": status.children,
        "fileId": status.id,
        "storagePolicy": 0,
    }


def _listing(call: Call, after: str) -> Iterator[dict[str, Any]]:
    path = call.path
    return (
        _file_status(status, path, call.chunk_size)
        for status in call.client.namespace.listdir(path, after=after)
    )


def _pages(records: Iterator[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    return iter(lambda: list(itertools.islice(records, _LISTED_AT_ONCE)), [])


def _listing_json(pages: Iterable[list[dict[str, Any]]]) -> Iterator[str]:
    yield '{"FileStatuses":{"FileStatus":['
    for index, page in enumerate(pages):
        yield "," * bool(index) + json.dumps(page)[1:-1]
    yield "]}}"
