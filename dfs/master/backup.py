"""Backups of the metadata: a compacted LMDB image, followed by a trailer that dates and checks it."""

import fcntl
import os
import shutil
import struct
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import lmdb
import xxhash
from google.protobuf.message import DecodeError

from dfs import presence
from dfs.chunkserver.metadata_copy import METADATA_COPY_FILE
from dfs.daemon import LOCK_FILE
from dfs.documents import sync_folder
from dfs.errors import Corrupt, Incompatible, RackwiseError, from_failure
from dfs.master.committer import now_ms
from dfs.master.state import machine
from dfs.master.state.store import FILE_NAME, FORMAT, Store, damaged, passes_trial
from dfs.proto.store_pb2 import BackupTrailer, Operation
from dfs.proto.wire_pb2 import Empty
from dfs.units import MIB

_CHECKED_IN_PLACE_BYTES = 16 * MIB
_MAGIC = b"RWBACKUP"
_FOOTER = struct.Struct("<I8s")


def take(store: Store) -> tuple[BinaryIO, BackupTrailer]:
    """A backup in a temporary file, which is gone once closed."""
    # Unchecked, a damaged store would replace the good copies of itself.
    is_small = store.file.stat().st_size <= _CHECKED_IN_PLACE_BYTES
    if is_small:
        store.verify()
    header = store.header()
    trailer = BackupTrailer(
        format=FORMAT,
        filesystem_id=header.filesystem_id,
        applied_index=header.applied_index,
        taken_ms=now_ms(),
    )
    file: BinaryIO = tempfile.TemporaryFile(dir=store.file.parent)  # noqa: SIM115
    try:
        store.environment.copyfd(file.fileno(), compact=True)
        trailer.image_bytes = file.seek(0, os.SEEK_END)
        trailer.image_xxh3_128 = _digest(file, trailer.image_bytes)
        file.write(trailer.SerializeToString() + _FOOTER.pack(trailer.ByteSize(), _MAGIC))
        file.flush()
    except (OSError, lmdb.Error) as error:
        file.close()
        raise RackwiseError(f"cannot make a backup in {store.file.parent}: {error}") from None
    if not is_small and not passes_trial(file):
        file.close()
        raise damaged(store.file, "a copy of it failed its check")
    return file, trailer


def inspect(backup: Path) -> BackupTrailer:
    """Check a backup from end to end."""
    unusable = Corrupt(f"{backup} is not a backup of Rackwise metadata, or is damaged; use another")
    with backup.open("rb") as file:
        footer_offset = file.seek(max(0, backup.stat().st_size - _FOOTER.size))
        trailer_bytes, magic = _FOOTER.unpack(file.read().ljust(_FOOTER.size))
        if magic != _MAGIC or trailer_bytes > footer_offset:
            raise unusable
        file.seek(footer_offset - trailer_bytes)
        try:
            trailer = BackupTrailer.FromString(file.read(trailer_bytes))
        except DecodeError:
            raise unusable from None
        if trailer.format > FORMAT:
            raise Incompatible(
                f"{backup} has format {trailer.format}, and this Rackwise reads up to {FORMAT}; "
                "upgrade Rackwise"
            )
        if _digest(file, trailer.image_bytes) != trailer.image_xxh3_128:
            raise unusable
    return trailer


def newest_copy(disks: Iterable[Path]) -> Path:
    """The latest intact one among the copies that the master keeps on its nodes' disks."""
    intact: dict[Path, int] = {}
    for copy in (disk / METADATA_COPY_FILE for disk in disks):
        try:
            intact[copy] = inspect(copy).taken_ms
        except OSError, Corrupt:
            continue
    if not intact:
        raise RackwiseError(
            "no node's disk holds an intact copy of the metadata; name a file from `cluster backup`"
        )
    return max(intact, key=intact.__getitem__)


def restore(backup: Path, data_dir: Path) -> BackupTrailer:
    """Make a backup the metadata of a stopped master. Metadata that is there is set aside, not deleted."""
    trailer = inspect(backup)
    data_dir.mkdir(parents=True, exist_ok=True)
    with (data_dir / LOCK_FILE).open("ab") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError, PermissionError:
            raise RackwiseError(f"a master is using {data_dir}; stop it first") from None
        with tempfile.TemporaryDirectory(dir=data_dir) as scratch:
            draft = _prepare(backup, trailer, Path(scratch) / FILE_NAME)
            target = data_dir / FILE_NAME
            if presence.exists(target):
                os.link(target, target.with_name(f"{FILE_NAME}.replaced-{now_ms()}"))
            draft.replace(target)
        sync_folder(data_dir)
        sync_folder(data_dir.parent)
    return trailer


def set_aside(store: Store) -> Path:
    """Keep a backup beside a store that is about to be overwritten."""
    kept = store.file.with_name(f"replaced-{now_ms()}.backup")
    with take(store)[0] as file, kept.open("wb") as target:
        kept.chmod(0o600)
        file.seek(0)
        shutil.copyfileobj(file, target)
        target.flush()
        os.fsync(target.fileno())
    sync_folder(kept.parent)
    return kept


def _prepare(backup: Path, trailer: BackupTrailer, draft: Path) -> Path:
    shutil.copyfile(backup, draft)
    draft.chmod(0o600)
    os.truncate(draft, trailer.image_bytes)
    store = Store(draft)
    try:
        with store.write() as transaction:
            outcome = machine.apply(transaction, Operation(time_ms=now_ms(), restored=Empty())).outcome
        if outcome.HasField("failure"):
            raise from_failure(outcome.failure)
    finally:
        store.close()
    return draft


def _digest(file: BinaryIO, length: int) -> bytes:
    file.seek(0)
    digest = xxhash.xxh3_128()
    while piece := file.read(min(MIB, length - file.tell())):
        digest.update(piece)
    return digest.digest()
