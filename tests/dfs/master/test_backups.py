"""The master's disk can die too (F8, F10)."""

import contextlib
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfs.errors import Corrupt, Fenced, Incompatible
from dfs.master import backup
from dfs.master.state import store
from dfs.proto import master_pb2 as pb
from dfs.proto.store_pb2 import Inode
from tests.dfs.master.rig import DAY_S, Rig
from tests.dfs.master.test_collection import upload


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "metadata.backup"


def test_an_empty_master_refuses_the_nodes_and_deletes_nothing(rig):
    rig.client.write("/a", b"data")
    rig.master.close()
    shutil.rmtree(rig.data_dir)
    rig.data_dir.mkdir()
    rig.start_master()
    for node in rig.nodes.values():
        node.session = None
        with pytest.raises(Incompatible, match=r"Nothing was deleted.*cluster restore"):
            node.join()
    rig.skip_time(DAY_S)
    assert rig.stored_replicas() == 3


def test_a_known_node_on_empty_mount_points_is_refused_until_it_is_removed(wide_rig):
    node = wide_rig["node-0-0"]
    node.kill()
    wide_rig.restart_master()
    node.filesystem_id = ""
    with pytest.raises(Incompatible, match="Mount its disks"):
        node.revive()
    wide_rig.admin.remove_node(node.node)
    node.join()
    assert [status.state for status in wide_rig.admin.status().nodes] == ["up"] * 6


def test_after_a_restore_nothing_is_deleted_until_it_is_confirmed(rig, saved):
    rig.client.write("/old", b"old")
    rig.client.write("/rescued", b"in the trash at the backup")
    rig.namespace.remove("/rescued")
    rig.client.write("/fewer", b"fewer", replication=2)
    finish_upload = upload(rig, b"under way")
    rig.admin.backup(saved)
    rig.namespace.commit(finish_upload)
    rig.namespace.restore("/rescued")
    rig.namespace.set_attributes("/fewer", pb.Attributes(replication=3))
    rig.client.write("/new", b"new")
    rig.settle()
    (new_id,), (late_id,) = rig.chunk_ids("/new"), rig.chunk_ids("/late")
    rig["node-2-0"].kill()

    rig.restart_master(from_backup=saved)
    with pytest.warns(Warning):
        for index in range(8):
            rig.client.write(f"/after/{index}", b"after")
    rig["node-2-0"].revive()
    rig.skip_time(10 * DAY_S)
    assert rig.stored_replicas() == 3 * (5 + 8)
    assert (rig.read("/old"), rig.admin.status().collection_paused) == (b"old", True)
    assert {orphan.chunk_id for orphan in rig.admin.orphans()} == {new_id, late_id}

    rig.admin.save_orphans([late_id])
    rig.admin.release_orphans([new_id])
    rig.settle()
    assert (rig.read(f"/lost+found/{late_id:016x}"), rig.holders(new_id)) == (b"under way", [])
    rig.admin.resume_collection()
    rig.settle()
    assert (rig.stored_replicas(), list(rig.admin.orphans())) == (3 * (2 + 8) + 2, [])


def test_numbers_jump_ahead_of_those_that_the_lost_master_gave(rig, saved):
    before = rig.leases.acquire("leader", "ann", 60)
    rig.admin.backup(saved)
    for _ in range(2):
        rig.restart_master()
        lost = rig.leases.acquire("leader", "ann", 60)
    rig.namespace.mkdir("/lost")
    lost_id, lost_epoch = rig.namespace.stat("/lost").id, rig.admin.status().epoch
    rig.restart_master(from_backup=saved)
    with pytest.raises(Fenced):
        rig.leases.renew(before, 60)
    rig.namespace.mkdir("/new")
    assert lost.number < rig.leases.acquire("leader", "bob", 60).number < 2**31
    assert rig.namespace.stat("/new").id > lost_id and rig.admin.status().epoch > lost_epoch


def test_a_file_that_was_open_at_the_backup_keeps_what_was_appended_to_that_chunk(rig, saved):
    rig.append("/log", b"one")
    rig.admin.backup(saved)
    rig.append("/log", b"two")
    rig.namespace.rename("/log", "/rotated")
    rig.settle()
    rig.restart_master(from_backup=saved)
    rig.append("/log", b"three")
    assert rig.read("/log") == b"onetwothree"


def test_copies_are_kept_on_two_racks_and_move_off_a_lost_node(wide_rig):
    rig = wide_rig
    rig.master.copier.step(0)
    rig.client.write("/a", b"data")
    copies = rig.admin.status().metadata_copies
    assert len({copy.rack for copy in copies}) == 2 and all(copy.behind_ms for copy in copies)
    rig[copies[0].node].kill()
    rig.skip_time(1)
    rig.master.copier.step(41)
    current = rig.admin.status().metadata_copies
    assert len({copy.rack for copy in current}) == 2 and not any(copy.behind_ms for copy in current)
    assert copies[0].node not in {copy.node for copy in current}
    (rig[current[0].node].disk.root / "metadata.backup").write_bytes(b"damaged")
    rig.restart_master(from_backup=backup.newest_copy(node.disk.root for node in rig.nodes.values()))
    assert rig.read("/a") == b"data"


def test_a_damaged_backup_is_refused_before_anything_is_replaced(rig, saved, tmp_path):
    rig.admin.backup(saved)
    content = saved.read_bytes()
    for damaged in (b"", content[:-1], content[1:], content[:9000] + b"\xa5" + content[9001:]):
        saved.write_bytes(damaged)
        with pytest.raises(Corrupt, match="use another"):
            backup.restore(saved, tmp_path / "restored")
    assert not (tmp_path / "restored").exists()


def test_a_newer_format_is_refused_by_name(rig, saved, tmp_path, monkeypatch):
    rig.admin.backup(saved)
    backup.restore(saved, tmp_path / "restored")
    for module in (store, backup):
        monkeypatch.setattr(module, "FORMAT", 0)
    with pytest.raises(Incompatible, match="format 2, and this Rackwise reads up to 0"):
        store.Store(tmp_path / "restored" / store.FILE_NAME)
    with pytest.raises(Incompatible, match="format 2, and this Rackwise reads up to 0"):
        backup.inspect(saved)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """A store's file, its rows, and a backup of it."""
    folder = tmp_path_factory.mktemp("sample")
    with contextlib.closing(Rig(folder, racks=0)) as rig:
        rig.namespace.commit(pb.Mutation(create_file={"path": f"/folder/{index}"}) for index in range(100))
        rig.admin.backup(folder / "backup")
    file = folder / "image"
    file.write_bytes((folder / "backup").read_bytes()[: backup.inspect(folder / "backup").image_bytes])
    return file, entries_of(file), folder / "backup"


def entries_of(file):
    with contextlib.closing(store.Store(file)) as opened, opened.read() as view:
        return {key: Inode.FromString(row) for key, row in view.scan("entries")}


def flipped(content, offset, bits):
    return content[:offset] + bytes([content[offset] ^ bits]) + content[offset + 1 :]


@given(row=st.integers(0, 99), place=st.integers(0, 999), bits=st.integers(1, 255))
def test_a_changed_byte_in_a_stored_row_is_refused_and_never_backed_up(sample, row, place, bits):
    file, entries, _ = sample
    key, inode = list(entries.items())[-1 - row]
    content, stored = file.read_bytes(), key + inode.SerializeToString()
    damaged = file.with_name("damaged")
    damaged.write_bytes(flipped(content, content.index(stored) + place % len(stored), bits))
    with pytest.raises(Corrupt, match="cluster restore"):
        entries_of(damaged)
    with contextlib.closing(store.Store(damaged)) as opened, pytest.raises(Corrupt, match="cluster restore"):
        backup.take(opened)


@given(from_end=st.integers(1, 100) | st.integers(1, 20_000), bits=st.integers(0, 255))
def test_a_changed_or_cut_backup_is_refused_or_still_has_its_whole_image(sample, from_end, bits):
    file, _, intact = sample
    content, damaged = intact.read_bytes(), intact.with_name("damaged.backup")
    offset = len(content) - from_end
    damaged.write_bytes(flipped(content, offset, bits) if bits else content[:offset])
    with contextlib.suppress(Corrupt, Incompatible):
        image_bytes = backup.inspect(damaged).image_bytes
        assert damaged.read_bytes()[:image_bytes] == file.read_bytes()


def test_a_store_that_is_cut_short_or_has_a_blank_stretch_is_refused(sample):
    file, entries, _ = sample
    content, damaged = file.read_bytes(), file.with_name("damaged")
    stored = entries[max(entries)].SerializeToString()
    end = content.index(stored) + len(stored)
    for harmed in (content[:100], content[:-4096], content[:end] + bytes(10) + content[end + 10 :]):
        damaged.write_bytes(harmed)
        with pytest.raises(Corrupt, match="cluster restore"):
            entries_of(damaged)


def test_a_large_store_is_checked_by_another_process(sample, monkeypatch):
    monkeypatch.setattr(backup, "_CHECKED_IN_PLACE_BYTES", 0)
    file, entries, _ = sample
    content, copy = file.read_bytes(), file.with_name("large")
    copy.write_bytes(content)
    with contextlib.closing(store.Store(copy)) as opened:
        backup.take(opened)[0].close()
    copy.write_bytes(flipped(content, content.index(entries[max(entries)].SerializeToString()), 1))
    with contextlib.closing(store.Store(copy)) as opened, pytest.raises(Corrupt, match="failed its check"):
        backup.take(opened)
