"""Users of whole files."""

import itertools
import random

from tests.chaos.campaign.users.user import User
from tests.dfs.client.replicas import content_on_every_replica

_SIZES = (0, 100, 5000, 5000, 300_000, 700_000)


class FileKeeper(User):
    """Puts, overwrites, renames, removes, restores and snapshots the files of one folder.

    A change that was applied twice, or applied though refused, makes the next one fail (F9).
    """

    MOST_FILES = 12
    rest_s = 0.25

    def __init__(self, scene, name):
        super().__init__(scene, name)
        self._files = {}
        self._snapshot = {}
        self._names = (f"/{name}/live/{index}" for index in itertools.count())

    def step(self):
        if len(self._files) < 3:
            return self._put(next(self._names))
        path = self._random.choice(sorted(self._files))
        changes = [self._put, self._rename, self._undo_a_removal, self._read_back, self._take_snapshot]
        grow_or_shrink = self._add if len(self._files) < self.MOST_FILES else self._remove
        return self._random.choice([*changes, grow_or_shrink, grow_or_shrink, self._pack])(path)

    def check(self):
        listed = {one.path for one in self._namespace.walk(f"/{self.name}") if not one.is_folder}
        expected = self._files | self._snapshot
        assert listed == expected.keys(), f"{listed ^ expected.keys()} should not be, or are not, there"
        for path, content in expected.items():
            assert content_on_every_replica(self._scene.cluster, path) == content, f"F6: {path} has changed"

    def _add(self, _):
        self._put(next(self._names))

    def _pack(self, _):
        """Replaces three files at once. They share a chunk, which must outlive the removal of any two."""
        files = {path: self._random.randbytes(2000) for path in self._random.sample(sorted(self._files), 3)}

        def upload():
            with self._client.upload(overwrite=True, skip_trash=True) as batch:
                for path, content in files.items():
                    batch.add(path, content)

        self._insist(upload)
        self._files |= files

    def _put(self, path):
        content = self._random.randbytes(self._random.choice(_SIZES))
        self._scene.warned.discard(path)
        self._insist(self._client.write, path, content, overwrite=path in self._files, skip_trash=True)
        self._files[path] = content
        if self._scene.disks.folders:
            self._look_at_the_disks(path)

    def _look_at_the_disks(self, path):
        for extent in self._insist(self._namespace.locate, path).status.extents:
            holders = self._scene.disks.holders(extent.chunk_id)
            where = f"chunk {extent.chunk_id:016x} of {path} is only on {sorted(one.name for one in holders)}"
            assert len(holders) >= 2, f"F1: {where}"
            if path not in self._scene.warned:
                assert len({node.rack for node in holders}) == 3, f"F2: {where}, and its writer was not told"

    def _rename(self, path):
        self._insist(self._namespace.rename, path, target := next(self._names))
        self._files[target] = self._files.pop(path)

    def _remove(self, path):
        self._insist(self._namespace.remove, path, skip_trash=True)
        del self._files[path]

    def _undo_a_removal(self, path):
        self._insist(self._namespace.remove, path)
        self._insist(self._namespace.restore, path)

    def _read_back(self, _):
        path, content = self._random.choice(sorted((self._files | self._snapshot).items()))
        assert self._read(path) == content, f"F3: {path} was read wrong"

    def _take_snapshot(self, _):
        self._delete(f"/{self.name}/snap")
        self._insist(self._namespace.snapshot, f"/{self.name}/live", f"/{self.name}/snap")
        self._snapshot = {path.replace("/live/", "/snap/"): data for path, data in self._files.items()}


class Overwriter(User):
    """Replaces one file of two chunks again and again. The trash keeps the old ones for their readers."""

    path = "/versions"
    rest_s = 2.0

    def __init__(self, scene, name):
        super().__init__(scene, name)
        self.begun = self.acknowledged = 0

    @staticmethod
    def content(version):
        return version.to_bytes(8) + random.Random(version).randbytes(270_000)

    def step(self):
        self.begun += 1
        self._insist(self._client.write, self.path, self.content(self.begun), overwrite=True)
        self.acknowledged = self.begun


class Watcher(User):
    """Reads what an `Overwriter` writes."""

    rest_s = 1.0

    def __init__(self, scene, name, overwriter):
        super().__init__(scene, name)
        self._overwriter = overwriter
        self._version = 0

    def step(self):
        oldest = max(self._version, self._overwriter.acknowledged)
        content = self._read(Overwriter.path)
        self._version = int.from_bytes(content[:8])
        assert oldest <= self._version <= self._overwriter.begun, f"F4: read {self._version} after {oldest}"
        assert content == Overwriter.content(self._version), f"F7: version {self._version} is not whole"

    check = step
