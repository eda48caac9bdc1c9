import pytest
import requests

from tests.dfs.shared_cluster import fs, here, running_dfs, small_cluster  # noqa: F401


@pytest.fixture(scope="package")
def cluster():
    with small_cluster() as cluster:
        yield cluster


@pytest.fixture(scope="package")
def url(cluster):
    with running_dfs("gateway", "--port", 0) as gateway:
        yield gateway.stdout.readline().decode().strip()
        gateway.terminate()
        assert (cluster.home / "gateway.token").read_bytes().strip() not in gateway.stderr.read()


@pytest.fixture
def token(cluster, url):
    return (cluster.home / "gateway.token").read_text().strip()


@pytest.fixture
def session(token):
    with requests.Session() as session:
        session.trust_env = False
        session.headers["Authorization"] = f"Bearer {token}"
        yield session
