"""Random changes, crashes and restarts, compared with a filesystem that is one dictionary."""

import shutil
import sys
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from dfs import paths
from dfs.master import large_copies
from dfs.proto import master_pb2 as pb
from tests.dfs.chunkserver.faulty_disk import CRASH_KINDS
from tests.dfs.chunkserver.nodes import noise, read
from tests.dfs.master.rig import CHUNK_SIZE, DAY_S, REPAIR_DELAY_S, Rig

FOLDER = None
PATHS = ["/a", "/b", "/a/a", "/a/b", "/b/a", "/a/a/a", "/ab"]
any_path = st.sampled_from(PATHS)
contents = st.builds(noise, st.sampled_from([1, 100, CHUNK_SIZE - 1, CHUNK_SIZE + 1]), st.integers(0, 9))


class Refused(Exception):
    pass


class Model:
    """Each path's bytes, or FOLDER. The trash is a list of (path, tree)."""

    def __init__(self, files=None, trash=()):
        self.files, self.trash = dict(files or {}), list(trash)

    def tree(self, top):
        if top not in self.files:
            raise Refused
        return {path[len(top) :]: data for path, data in self.files.items() if paths.is_within(path, top)}

    def take(self, top):
        tree = self.tree(top)
        for relative in tree:
            del self.files[top + relative]
        return tree

    def place(self, top, tree, overwrite=False):
        if top in self.files:
            if not overwrite or (self.files[top] is FOLDER) != (tree[""] is FOLDER):
                raise Refused
            self.remove(top)
        parent = top
        while (parent := paths.parent(parent)) != "/":
            if self.files.setdefault(parent, FOLDER) is not FOLDER:
                raise Refused
        self.files |= {top + relative: data for relative, data in tree.items()}

    def remove(self, top, skip_trash=False):
        tree = self.take(top)
        if not skip_trash:
            self.trash.append((top, tree))

    def append(self, path, data):
        if path not in self.files:
            self.place(path, {"": b""})
        if self.files[path] is FOLDER:
            raise Refused
        self.files[path] += data

    def rename(self, source, target, overwrite):
        self.tree(source)
        if source != target:
            if paths.is_within(target, source) or paths.is_within(source, target):
                raise Refused
            self.place(target, self.take(source), overwrite)

    def restore(self, path):
        for index, (top, tree) in reversed(list(enumerate(self.trash))):
            removed = Model({top + relative: data for relative, data in tree.items()})
            if path in removed.files:
                wanted = removed.take(path)
                self.trash[index : index + 1] = [] if path == top else [(top, removed.tree(top))]
                if path in self.files:
                    self.remove(path)
                return self.place(path, wanted)
        raise Refused


class Filesystem(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        warnings.simplefilter("ignore")
        self.folder = Path(tempfile.mkdtemp())
        self.rig = Rig(self.folder, racks=4)
        # So that snapshots of all but the smallest trees are staged.
        self.rig.patches.enter_context(mock.patch.object(large_copies, "MOST_ROWS_AT_ONCE", 1))
        self.model = Model()
        self.appenders = {}

    def teardown(self):
        try:
            if not sys.exception():
                self.ends_healthy_and_can_be_emptied()
        finally:
            self.rig.close()
            shutil.rmtree(self.folder)

    def both(self, in_model, in_filesystem):
        draft = Model(self.model.files, self.model.trash)
        try:
            in_model(draft)
        except Refused:
            with pytest.raises(OSError):
                in_filesystem()
        else:
            in_filesystem()
            self.model = draft

    def existing(self, choice):
        """Mostly a path that exists, so that most changes succeed."""
        candidates = [*sorted(self.model.files), PATHS[choice % len(PATHS)]]
        return candidates[choice % len(candidates)]

    @rule(path=any_path)
    def mkdir(self, path):
        self.both(lambda m: m.place(path, {"": FOLDER}), lambda: self.rig.namespace.mkdir(path, parents=True))

    @rule(path=any_path, data=contents, overwrite=st.booleans())
    def put(self, path, data, overwrite):
        self.both(
            lambda m: m.place(path, {"": data}, overwrite),
            lambda: self.rig.client.write(path, data, overwrite=overwrite),
        )

    @rule(path=any_path, records=st.lists(contents, min_size=1, max_size=2), writer=st.integers(0, 1))
    def append(self, path, records, writer):
        """Appenders stay open, across whatever happens to their files and chains."""
        offset = len(self.model.files.get(path) or b"")

        def in_filesystem():
            if (path, writer) not in self.appenders:
                self.appenders[path, writer] = self.rig.client.appender(path)
            assert self.appenders[path, writer].append_many(records)[0] == offset

        self.both(lambda m: m.append(path, b"".join(records)), in_filesystem)

    @rule(choice=st.integers(0, 99), to=any_path, overwrite=st.booleans())
    def rename(self, choice, to, overwrite):
        source = self.existing(choice)
        self.both(
            lambda m: m.rename(source, to, overwrite),
            lambda: self.rig.namespace.rename(source, to, overwrite=overwrite, parents=True),
        )

    @rule(choice=st.integers(0, 99), to=any_path)
    def snapshot(self, choice, to):
        source = self.existing(choice)
        self.both(lambda m: m.place(to, m.tree(source)), lambda: self.rig.namespace.snapshot(source, to))

    @rule(choice=st.integers(0, 99), skip_trash=st.booleans())
    def remove(self, choice, skip_trash):
        path = self.existing(choice)
        self.both(
            lambda m: m.remove(path, skip_trash),
            lambda: self.rig.namespace.remove(path, recursive=True, skip_trash=skip_trash),
        )

    @precondition(lambda self: self.model.trash)
    @rule(path=any_path)
    def restore(self, path):
        self.both(lambda m: m.restore(path), lambda: self.rig.namespace.restore(path))

    @rule(choice=st.integers(0, 99), replication=st.integers(3, 4))
    def set_replication(self, choice, replication):
        path, attributes = self.existing(choice), pb.Attributes(replication=replication)
        self.both(
            lambda m: m.tree(path),
            lambda: self.rig.namespace.set_attributes(path, attributes, recursive=True),
        )

    @rule(seconds=st.sampled_from([0, 5, REPAIR_DELAY_S]))
    def time_passes(self, seconds):
        self.rig.pass_time(seconds)

    @precondition(lambda self: self.model.trash)
    @rule()
    def trash_expires(self):
        self.rig.skip_time(3 * DAY_S)
        self.model.trash.clear()

    @rule(lose=st.booleans())
    def replies_get_lost(self, lose):
        self.rig.lose_replies = lose

    @rule()
    def master_restarts(self):
        self.rig.restart_master()

    @rule(index=st.integers(0, 3), crash_kind=st.sampled_from(CRASH_KINDS))
    def one_node_loses_power(self, index, crash_kind):
        self.revive_all()
        self.rig[f"node-{index}-0"].kill(crash_kind)

    @rule(crash_kind=st.sampled_from(CRASH_KINDS))
    def everything_loses_power(self, crash_kind):
        for node in self.rig.running():
            node.kill(crash_kind)
        self.rig.restart_master(join=False)
        self.revive_all()

    def revive_all(self):
        for node in self.rig.nodes.values():
            if not node.running:
                node.revive()

    @invariant()
    def agrees_with_the_model(self):
        found = {
            file.status.path: FOLDER if file.status.is_folder else self.rig.client.open(file).read()
            for file in self.rig.namespace.walk_located("/")
        }
        assert found == self.model.files
        assert [entry.path for entry in self.rig.namespace.trash()] == [top for top, _ in self.model.trash]
        self.rig.audit()

    def ends_healthy_and_can_be_emptied(self):
        rig = self.rig
        self.revive_all()
        rig.pass_time(REPAIR_DELAY_S)
        assert rig.admin.fsck().healthy
        for file in rig.namespace.walk_located("/"):
            offset = 0
            for extent in file.status.extents:
                expected = self.model.files[file.status.path][offset : (offset := offset + extent.length)]
                for node in rig.holders(extent.chunk_id):
                    assert (
                        read([node], extent.offset + extent.length, extent.offset, extent.chunk_id)
                        == expected
                    )
        for status in list(rig.namespace.listdir("/")):
            rig.namespace.remove(status.path, recursive=True)
        rig.skip_time(3 * DAY_S)
        assert (rig.stored_replicas(), rig.admin.status().chunks) == (0, 0)


TestFilesystem = Filesystem.TestCase
TestFilesystem.settings = settings(max_examples=15, stateful_step_count=25)
