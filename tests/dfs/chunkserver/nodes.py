"""Chunkservers in the test's own process, on real sockets and faulty disks, driven with no master."""

import random
import threading

from dfs.chunks import log
from dfs.chunks.chain import Link
from dfs.chunks.fetch import Fetcher
from dfs.chunks.peers import ask
from dfs.chunks.stored import PIECE_BYTES
from dfs.chunkserver.server import ChunkServer
from dfs.net.bulk import ConnectionPool
from dfs.proto import chunk_pb2 as pb
from dfs.proto.master_pb2 import CopyOrder, Orders, Replica, SealOrder
from dfs.settings import Credentials
from tests.dfs.chunkserver.faulty_disk import FaultyDisk

CREDENTIALS = Credentials("a secret for tests")
CHUNK = 0xC0FFEE
BLOCK = log.BLOCK_BYTES


def noise(length, seed=0):
    return random.Random(seed).randbytes(length)


class Stall:
    """Blocks whoever calls it until the `with` block ends."""

    def __init__(self):
        self.reached = threading.Event()
        self._over = threading.Event()

    def __call__(self, *_):
        self.reached.set()
        self._over.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._over.set()


class Node:
    def __init__(self, name, folder, disks=1, credentials=CREDENTIALS, **options):
        self.node = name
        self.folder = folder
        self.disks = [FaultyDisk(folder / f"disk-{index}") for index in range(disks)]
        self.pool = ConnectionPool(credentials)
        self._credentials = credentials
        self._options = options
        self.start()

    def start(self):
        self.server = ChunkServer(self.node, "127.0.0.1:0", self._credentials, self.disks, **self._options)
        self.address = f"127.0.0.1:{self.server.port}"
        self.catalog = self.server.catalog
        self.runner = self.server.new_runner()

    def stop(self):
        self.server.stop()
        self.pool.close()

    def restart(self, crash_kind="everything"):
        self.stop()
        self.disks = [disk.after_power_cut(crash_kind) for disk in self.disks]
        self.start()

    @property
    def disk(self):
        return self.disks[0]

    def path(self, suffix, chunk_id=CHUNK):
        return self.disk.folder / (log.chunk_name(chunk_id) + suffix)

    def flip(self, offset, suffix=".data", chunk_id=CHUNK):
        with self.path(suffix, chunk_id).open("r+b") as file:
            file.seek(offset)
            byte = file.read(1)[0]
            file.seek(offset)
            file.write(bytes([byte ^ 1]))

    def ask(self, reply_type, chunk_id=CHUNK, **kind):
        return ask(self.pool, self, pb.Request(chunk_id=chunk_id, **kind), reply_type, 30)

    def freeze(self):
        return self.ask(pb.Vote, freeze=pb.Freeze())

    def verify(self):
        return self.ask(pb.Verdict, verify=pb.Verify()).damage

    def readable_bytes(self):
        length = self.ask(pb.Length, ask_length=pb.AskLength())
        return length.readable_bytes if length.HasField("readable_bytes") else None

    def find_batch(self, sequence, sealed_bytes, writer=1):
        wanted = pb.FindBatch(writer=writer, sequence=sequence, sealed_bytes=sealed_bytes)
        place = self.ask(pb.BatchPlace, find_batch=wanted)
        return place.offset if place.HasField("offset") else None

    def append(self, data, sequence, writer=1):
        batch = pb.Append(writer=writer, sequence=sequence, checksums=log.block_checksums(memoryview(data)))
        with self.pool.connection(self.address) as connection:
            connection.send(pb.Request(chunk_id=CHUNK, append=batch), data)
            return connection.receive(pb.AppendReply)

    def cut(self, length):
        self._obey(Orders(seal=[SealOrder(chunk_id=CHUNK, length=length)]))

    def copy(self, sources, length):
        """Whether the copy succeeded."""
        self._obey(copy_order(sources, length))
        return not self.runner.take_outcomes()[0]

    def _obey(self, orders):
        # Running an order inline keeps the count of disk operations the same from run to run.
        for seal in orders.seal:
            self.runner.seal(seal)
        for copy in orders.copy:
            self.runner.copy(copy)


def copy_order(sources, length):
    replicas = [Replica(node=source.node, address=source.address) for source in sources]
    return Orders(copy=[CopyOrder(chunk_id=CHUNK, length=length, sources=replicas)])


def store(chain, data, chunk_id=CHUNK, hop_timeout_s=30, tamper=bytes):
    with Link(chain[0].pool, chain, hop_timeout_s) as link:
        link.send(
            pb.Request(chunk_id=chunk_id, store=pb.Store(downstream=link.downstream(), max_bytes=len(data)))
        )
        for offset in range(0, len(data), PIECE_BYTES):
            piece = memoryview(data)[offset : offset + PIECE_BYTES]
            entries = log.batch_entries(offset, len(piece), log.block_checksums(piece))
            link.send(pb.Piece(entries=entries, last=offset + len(piece) == len(data)), tamper(piece))
        link.finish()


def open_chunk(chain, max_bytes=1 << 26, hop_timeout_s=30):
    with Link(chain[0].pool, chain, hop_timeout_s) as link:
        link.send(pb.Request(chunk_id=CHUNK, open=pb.Open(downstream=link.downstream(), max_bytes=max_bytes)))
        link.finish()


def read(sources, end, offset=0, chunk_id=CHUNK):
    blocks = list(Fetcher(sources[0].pool).fetch(chunk_id, sources, offset, end))
    start = blocks[0].offset if blocks else offset
    return b"".join(block.data for block in blocks)[offset - start : end - start]
