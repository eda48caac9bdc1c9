"""A journal and a history file that an earlier version wrote are still understood (F10)."""

from pathlib import Path

import pytest

from mapred.client import JobClient, JobFailed
from mapred.layout import HISTORY, JobFolder
from tests.mapred.master.gate import read_output

# Each is of `wordcount` on TEXT at /text, in two maps. The journal ends before the reduce does.
STORED = Path(__file__).with_name("stored")
TEXT = b"a b\nb c\n"
CUT_JOURNAL, CUT_HISTORY = "job-20270101-000000-00000001", "job-20270101-000000-00000002"


@pytest.mark.rackwise(racks=1, nodes_per_rack=1, replication=1)
def test_an_old_job_is_resumed_and_an_old_history_is_read_beside_damaged_ones(rackwise_cluster):
    client = rackwise_cluster.client
    (journal,), (history,) = STORED.glob("*.journal-1"), STORED.glob("*.history-1")
    rackwise_cluster.kill("mapred-master")
    client.write("/text", TEXT)
    client.namespace.pin(journal.stem, ["/text"])
    client.write(JobFolder(journal.stem).journal, journal.read_bytes())
    client.write(f"{HISTORY}/{history.stem}", history.read_bytes())
    client.namespace.hold(CUT_JOURNAL, None)
    client.write(JobFolder(CUT_JOURNAL).journal, journal.read_bytes()[:5])
    client.write(f"{HISTORY}/{CUT_HISTORY}", history.read_bytes()[:20])
    rackwise_cluster.start("mapred-master")

    master = JobClient(rackwise_cluster.settings)
    assert master.job(journal.stem).wait(60).attempts["recovered"] == 2
    assert read_output(rackwise_cluster, "/resumed") == b"a\t1\nb\t2\nc\t1\n"
    ended = master.job(history.stem)
    assert (ended.status().state, ended.status().locality["node"]) == ("succeeded", 2)
    assert [each.phase for each in ended.attempts()] == ["map", "map", "reduce"]
    with pytest.raises(JobFailed, match="journal is damaged"):
        master.job(CUT_JOURNAL).wait(60)
    assert sorted(job.state for job in master.jobs()) == ["failed", "succeeded", "succeeded", "unknown"]
