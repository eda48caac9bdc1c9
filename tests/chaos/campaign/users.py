"""What uses the cluster during a campaign. Each user remembers what was acknowledged, and checks it.

The faults stay within the guarantees, so no call may fail.
"""

import collections
import itertools
import random

import mapred
from dfs.client import Client
from tests.dfs.client.replicas import content_on_every_replica


class User:
    def __init__(self, cluster, name, seed):
        self.name = name
        self.steps = 0
        self._cluster = cluster
        self._client = Client.connect(cluster.settings)
        self._random = random.Random(f"{seed} {name}")

    def step(self):
        raise NotImplementedError

    def check(self):
        """Called once the faults have stopped and the cluster has healed."""

    def _read(self, path):
        return self._client.open(path).read()


class FileKeeper(User):
    """Puts, overwrites, renames, removes, restores and snapshots the files of one folder."""

    MOST_FILES = 12

    def __init__(self, cluster, name, seed):
        super().__init__(cluster, name, seed)
        self._files = {}
        self._snapshot = {}
        self._names = (f"/{name}/live/{index}" for index in itertools.count())

    def step(self):
        if len(self._files) < 3:
            return self._put(next(self._names))
        path = self._random.choice(sorted(self._files))
        changes = [self._put, self._rename, self._undo_a_removal, self._read_back, self._take_snapshot]
        grow_or_shrink = self._add if len(self._files) < self.MOST_FILES else self._remove
        return self._random.choice([*changes, grow_or_shrink, grow_or_shrink])(path)

    def check(self):
        listed = {one.path for one in self._client.namespace.walk(f"/{self.name}") if not one.is_folder}
        expected = self._files | self._snapshot
        assert listed == expected.keys(), f"{listed ^ expected.keys()} should not be, or are not, there"
        for path, content in expected.items():
            assert content_on_every_replica(self._cluster, path) == content, f"{path} has changed"

    def _add(self, _):
        self._put(next(self._names))

    def _put(self, path):
        content = self._random.randbytes(self._random.choice([0, 100, 5000, 300_000, 1_500_000]))
        self._client.write(path, content, overwrite=path in self._files, skip_trash=True)
        self._files[path] = content

    def _rename(self, path):
        self._client.namespace.rename(path, target := next(self._names))
        self._files[target] = self._files.pop(path)

    def _remove(self, path):
        self._client.namespace.remove(path, skip_trash=True)
        del self._files[path]

    def _undo_a_removal(self, path):
        self._client.namespace.remove(path)
        self._client.namespace.restore(path)

    def _read_back(self, path):
        assert self._read(path) == self._files[path], f"{path} was read wrong"

    def _take_snapshot(self, _):
        self._client.namespace.remove(f"/{self.name}/snap", recursive=True, skip_trash=True, missing_ok=True)
        self._client.namespace.snapshot(f"/{self.name}/live", f"/{self.name}/snap")
        self._snapshot = {path.replace("/live/", "/snap/"): data for path, data in self._files.items()}


class Log:
    """What the users of one shared file have been told."""

    path = "/log/shared"

    def __init__(self):
        self.seen = []
        """(offset, bytes) that were read."""
        self.records = []
        """(offset, bytes) that were acknowledged."""

    def check(self, cluster):
        cluster.client.namespace.rename(self.path, "/log/sealed")
        cluster.wait_healthy()
        content = content_on_every_replica(cluster, "/log/sealed")
        for offset, data in self.records + self.seen:
            assert content.startswith(data, offset), f"{data[:40]} is not at offset {offset} of the log"
        extra = len(content) - sum(len(record) for _, record in self.records)
        assert not extra, f"the log holds {extra} bytes that were never acknowledged"


class LogWriter(User):
    def __init__(self, cluster, name, seed, log):
        super().__init__(cluster, name, seed)
        self._log = log
        self._appender = self._client.appender(log.path)
        self._last_offset = -1

    def step(self):
        if self._random.random() < 0.05:
            self._appender.close()
            self._appender = self._client.appender(self._log.path)
        records = [
            f"{self.name} {self.steps} {index} {'x' * self._random.randrange(400)}\n".encode()
            for index in range(self._random.choice([1, 1, 5, 50]))
        ]
        for offset, record in zip(self._appender.append_many(records), records, strict=True):
            assert offset > self._last_offset, f"{record[:40]} landed before its writer's earlier record"
            self._last_offset = offset
            self._log.records.append((offset, record))


class LogReader(User):
    """Reads the end of the log, or of a snapshot of it. Neither may lack what was acknowledged before."""

    def __init__(self, cluster, name, seed, log):
        super().__init__(cluster, name, seed)
        self._log = log
        self._length = 0

    def step(self):
        acknowledged = max((offset + len(record) for offset, record in self._log.records[-100:]), default=0)
        path = self._log.path
        if self._random.random() < 0.1:
            self._client.namespace.remove(path := "/log/snapshot", skip_trash=True, missing_ok=True)
            self._client.namespace.snapshot(self._log.path, path)
        news = self._client.open(path).read(self._length)
        self._log.seen.append((self._length, news))
        self._length += len(news)
        assert self._length >= acknowledged, f"{path} ends at {self._length}, before {acknowledged}"
        assert news[-1:] in (b"", b"\n"), f"{path} ends inside a record"


class WordsByCount(mapred.Job):
    def steps(self):
        return [mapred.Step(mapper=self.words, reducer=self.total), mapred.Step(reducer=self.listed)]

    def words(self, _, line):
        self.increment_counter("input", "lines")
        for word in line.split():
            yield word, 1

    def total(self, word, counts):
        yield sum(counts), word

    def listed(self, count, words):
        self.increment_counter("output", "counts")
        yield count, " ".join(words)


class JobRunner(User):
    def __init__(self, cluster, name, seed):
        super().__init__(cluster, name, seed)
        lines = [" ".join(f"w{self._random.randrange(3000)}" for _ in range(8)) for _ in range(30_000)]
        self._input, self._output = f"/{name}/input", f"/{name}/output"
        self._client.write(self._input, "".join(f"{line}\n" for line in lines).encode())
        words = collections.defaultdict(list)
        for word, count in sorted(collections.Counter(" ".join(lines).split()).items()):
            words[count].append(word)
        counters = {"input": {"lines": len(lines)}, "output": {"counts": len(words)}}
        self._jobs = [
            ("sort", sorted(lines), {}),
            (WordsByCount, [f"{count}\t{' '.join(words[count])}" for count in sorted(words)], counters),
        ]

    def step(self):
        job, lines, counters = self._random.choice(self._jobs)
        status = mapred.run(
            job,
            f"dfs://{self._input}",
            output=f"dfs://{self._output}",
            reducers=self._random.choice([1, 3, 7]),
            cluster=self._cluster.settings,
        )
        names = [one.path for one in self._client.namespace.listdir(self._output)]
        assert names[0].endswith("/_SUCCESS")
        assert b"".join(map(self._read, names)).decode().splitlines() == lines, f"job {status.id} is wrong"
        assert {group: status.counters.get(group) for group in counters} == counters, status.counters
        self._client.namespace.remove(self._output, recursive=True, skip_trash=True)
