"""A few workloads again, on a cluster with TLS and on one with three masters."""

import contextlib
import dataclasses
import functools
import shutil

from cluster.certificates import Authority
from cluster.ports import LOOPBACK
from cluster.testing import cluster_under_test
from dfs.settings import TLS_FOLDER, TlsFiles
from tests.bench import compute, storage
from tests.bench import workloads as w
from tests.bench.measuring import Group, Missing

TLS, THREE_MASTERS = "TLS", "three masters"
CHOSEN = [
    (storage.PUT, storage.API),
    (storage.GET, storage.API),
    (storage.CREATE, storage.BATCHED),
    (storage.CREATE, storage.SINGLY),
    (w.WARM.name, w.RECORD),
    (w.SORT.name, w.BATCH),
]


def system_with(variant, system):
    return f"{system}, {variant}"


@contextlib.contextmanager
def _with_tls(bench):
    """Local processes speak no TLS by default, so they get here what `cluster configure` gives a host."""
    with cluster_under_test() as cluster:
        cluster.down()
        settings, files = cluster.settings, TlsFiles(cluster.home / TLS_FOLDER)
        Authority(bench.scratch / "authority").issue(files, "bench", [LOOPBACK])
        dataclasses.replace(settings, credentials=dataclasses.replace(settings.credentials, tls=files)).save()
        cluster.up()
        assert cluster.settings.credentials.tls
        compute.warm_up(bench, cluster)
        yield cluster


def _with_three_masters(bench):
    if not shutil.which("etcd"):
        raise Missing("`etcd` is not on the PATH")
    return compute.warm_cluster(bench, masters=3)


def _steps(variant):
    known = {
        (one.workload, one.system): one for group in storage.GROUPS + compute.GROUPS for one in group.steps
    }
    renamed = functools.partial(system_with, variant)
    return [dataclasses.replace(known[key], system=renamed(key[1])) for key in CHOSEN]


GROUPS = [
    Group("tls", _with_tls, _steps(TLS), 65),
    Group("three-masters", _with_three_masters, _steps(THREE_MASTERS), 60),
]
