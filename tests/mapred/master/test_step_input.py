"""Small files are listed, pinned and planned by short ways, which must lose none of them (J2, J9)."""

import pytest

import mapred
from dfs.master.reads import PAGE_ROWS
from tests.mapred.master.gate import read_output


class Lines(mapred.Job):
    def mapper(self, _, line):
        yield "all", line

    def reducer(self, _, lines):
        for line in lines:
            yield None, line


@pytest.mark.rackwise(racks=1, nodes_per_rack=1, replication=1, chunk_size="8KiB")
def test_small_files_among_every_other_kind_are_each_read_once_and_in_order(rackwise_cluster):
    client = rackwise_cluster.client
    files = {f"/in/{number // 700}/{number:04}": b"%d\n" % number for number in range(PAGE_ROWS + 100)}
    files |= {"/in/0/0005": b"", "/in/1/0800": b"several chunks\n" * 2000}
    with client.upload() as upload:
        for path, data in files.items():
            upload.add(path, data)
        upload.add("/in/1/_hidden", b"not input\n")
    client.appender("/in/2/1500").append(b"appended\n")
    files["/in/2/1500"] += b"appended\n"

    job = rackwise_cluster.submit(Lines, "dfs:///in", output="dfs:///out")
    client.namespace.remove("/in", recursive=True, skip_trash=True)
    job.wait(60)
    assert read_output(rackwise_cluster, "/out") == b"".join(files.values())
