"""F5 while racks die: RACKWISE_FULL_SIZE=1 makes it 16 processes and a million records."""

import array
import itertools
import os
import random
import subprocess
import sys
import warnings

import pytest

from dfs.client import Client, ReducedDurability
from tests.dfs.client.replicas import chunks_of, content_on_every_replica, data_file
from tests.waiting import wait_until

WRITERS, RECORDS_EACH, KILLS = (16, 62_500, 9) if os.environ.get("RACKWISE_FULL_SIZE") else (4, 5000, 3)


def record(writer, number):
    return b"%d %d %s\n" % (writer, number, b"x" * (number % 83))


def write_records(writer):
    """Each byte of stdin lets one more share of the records go, so that the writing spans all the kills."""
    warnings.simplefilter("ignore", ReducedDurability)
    sizes, offsets = random.Random(writer), array.array("Q")
    with Client.connect() as client, client.appender("/log") as log:
        for share in range(1, KILLS + 1):
            os.read(0, 1)
            while (done := len(offsets)) < (end := RECORDS_EACH * share // KILLS):
                numbers = range(done, min(done + sizes.choice([1, 7, 100]), end))
                offsets.extend(log.append_many(record(writer, number) for number in numbers))
    sys.stdout.buffer.write(offsets)


@pytest.mark.timeout(400)
@pytest.mark.rackwise(
    racks=3, nodes_per_rack=2, chunk_size=WRITERS * RECORDS_EACH * 4, repair_delay=2, jobs=False
)
def test_each_record_lands_once_in_order_at_its_offset_on_every_replica(rackwise_cluster):
    cluster, namespace = rackwise_cluster, rackwise_cluster.client.namespace
    cluster.client.appender("/log").close()
    written = [[record(writer, number) for number in range(RECORDS_EACH)] for writer in range(WRITERS)]
    total_bytes = sum(map(len, itertools.chain(*written)))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    writers = [subprocess.Popen([sys.executable, "-m", __name__, str(n)], **pipes) for n in range(WRITERS)]
    try:
        for kill in range(KILLS):
            for writer in writers:
                writer.stdin.write(b".")
            for fault, reached in ((cluster.kill, kill + 0.15), (cluster.start, kill + 0.7)):
                wait_until(lambda share=reached: namespace.stat("/log").length > total_bytes * share / KILLS)
                fault(f"rack-{kill % 3}")
        all_offsets = [array.array("Q", writer.communicate()[0]) for writer in writers]
    finally:
        for writer in writers:
            writer.kill()
            writer.wait()
    namespace.rename("/log", "/sealed")
    cluster.wait_healthy()
    content = content_on_every_replica(cluster, "/sealed")
    assert len(content) == total_bytes
    for records, offsets in zip(written, all_offsets, strict=True):
        assert list(offsets) == sorted(offsets)
        assert all(map(content.startswith, records, offsets, strict=True)) and len(offsets) == RECORDS_EACH
    wait_until(lambda: not cluster.client.admin.fsck().over_replicated)
    for chunk in chunks_of(cluster, "/sealed"):
        files = [data_file(cluster, replica.node, chunk.chunk_id) for replica in chunk.replicas]
        assert len(files) == 3
        assert len({(file.read_bytes(), file.with_suffix(".log").read_bytes()) for file in files}) == 1


if __name__ == "__main__":
    write_records(int(sys.argv[1]))
