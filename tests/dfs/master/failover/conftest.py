import pytest

from tests.dfs.master.failover.trio import LoneEtcd, Trio


@pytest.fixture
def etcd(tmp_path):
    etcd = LoneEtcd(tmp_path / "etcd")
    yield etcd
    etcd.kill()


@pytest.fixture
def trio(tmp_path, etcd):
    trio = Trio(tmp_path, etcd)
    trio.start(0, 1, 2)
    yield trio
    trio.close()
