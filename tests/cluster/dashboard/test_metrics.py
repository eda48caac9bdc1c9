import json
import re
import subprocess
from pathlib import Path

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from cluster.ports import free_addresses
from cluster.testing import cluster_under_test
from dfs.metrics.targets import metrics_token, target_file
from tests.commands import run
from tests.needs import needs_programs
from tests.waiting import wait_until

MANUAL = (Path(__file__).parents[3] / "docs" / "monitoring.md").read_text()
TEXT = b"7 bytes\n" * 8192 * 4


@pytest.fixture(scope="module")
def cluster():
    with cluster_under_test(racks=2, nodes_per_rack=1, replication=2, chunk_size="64KiB", slots=1) as cluster:
        cluster.client.write("/text", TEXT)
        cluster.submit("wordcount", "dfs:///text", output="dfs:///counts", split_size="64KiB").wait()
        yield cluster


def get(cluster, label, page, token=None):
    (target,) = json.loads(target_file(cluster.home, label).read_text())
    bearer = {"Authorization": f"Bearer {token or metrics_token(cluster.settings.credentials)}"}
    return requests.get(f"http://{target['targets'][0]}/{page}", headers=bearer)


def scrape(cluster, label):
    """By the name and the labels' values, such as `nodes up`."""
    families = text_string_to_metric_families(get(cluster, label, "metrics").text)
    return {
        " ".join([sample.name.removeprefix("rackwise_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


def labels(cluster):
    return [daemon.label for daemon in cluster.daemons()]


def test_every_daemon_takes_the_metrics_token_and_no_other(cluster):
    for label in labels(cluster):
        for page in ("metrics", "health"):
            assert get(cluster, label, page).status_code == 200
            for wrong in ("rw1-wrong", cluster.settings.credentials.secret):
                assert get(cluster, label, page, wrong).status_code == 401


def test_the_figures_are_those_of_the_work_done(cluster):
    jobs = scrape(cluster, "mapred-master")
    assert (jobs["jobs_total succeeded"], jobs["jobs_total failed"], jobs["slots"]) == (1, 0, 2)
    assert jobs["maps_total node"] >= 4
    assert jobs["read_bytes_total node"] >= len(TEXT)
    filesystem, node = scrape(cluster, "dfs-master"), scrape(cluster, "node-0-0.chunkserver")
    assert (filesystem["nodes up"], filesystem["rack_losses_tolerated"]) == (2, 1)
    assert filesystem["request_seconds_count Commit"] > 0
    assert node["replicas"] >= 4
    assert node["request_seconds_count store"] >= 4
    assert node["request_seconds_sum store"] > 0
    assert scrape(cluster, "node-0-0.worker")["worker_slots"] == 1

    with pytest.raises(FileNotFoundError):
        cluster.client.namespace.rename("/missing", "/other")
    failures = "request_failures_total Commit"
    assert scrape(cluster, "dfs-master")[failures] == filesystem[failures] + 1


def test_the_manual_names_exactly_the_metrics_that_exist(cluster):
    served = "".join(get(cluster, label, "metrics").text for label in labels(cluster))
    assert set(re.findall(r"# TYPE (rackwise_\w+)", served)) == set(re.findall(r"rackwise_\w+", MANUAL))


@needs_programs("prometheus")
def test_prometheus_finds_every_daemon_and_the_manuals_alerts_fire(cluster, tmp_path):
    config, (address,) = tmp_path / "prometheus.yml", free_addresses(1)
    (tmp_path / "alerts.yml").write_text(re.search(r"```yaml\n(groups:.*?)```", MANUAL, re.DOTALL)[1])
    hurried = run("cluster", "metrics").stdout.replace("15s", "1s")
    config.write_text(hurried + "global: {evaluation_interval: 1s}\nrule_files: [alerts.yml]\n")

    def query(expression, label):
        try:
            reply = requests.get(f"http://{address}/api/v1/query", params={"query": expression})
        except requests.ConnectionError:
            return set()
        return {each["metric"][label] for each in reply.json()["data"]["result"]} if reply.ok else set()

    command = ["prometheus", f"--config.file={config}", f"--web.listen-address={address}"]
    with subprocess.Popen([*command, f"--storage.tsdb.path={tmp_path / 'data'}"]) as prometheus:
        try:
            wait_until(lambda: query("rackwise_healthy == 1", "instance") == set(labels(cluster)))
            cluster.kill("rack-1")
            wait_until(lambda: query("ALERTS", "alertname") >= {"DaemonDown", "ChunksEndangered"})
            assert query("up == 0", "rack") == {"rack-1"}
            cluster.start("rack-1")
            wait_until(lambda: query("up == 1", "instance") == set(labels(cluster)))
        finally:
            prometheus.kill()


def test_a_daemon_is_unhealthy_while_its_master_is_gone(cluster):
    nodes = ["node-0-0.chunkserver", "node-0-0.worker"]
    cluster.kill("dfs-master", "mapred-master")
    wait_until(lambda: {get(cluster, label, "health").status_code for label in nodes} == {503})
    assert scrape(cluster, nodes[1])["healthy"] == 0
    cluster.start("dfs-master", "mapred-master")
    wait_until(lambda: all(get(cluster, label, "health").ok for label in labels(cluster)))
