import json
from types import SimpleNamespace

import pytest
import requests

from cluster.certificates import Authority
from dfs.metrics.port import serve_metrics
from dfs.metrics.readings import Reading
from dfs.metrics.targets import metrics_token, target_file
from dfs.settings import Credentials, TlsFiles


def test_a_cluster_with_certificates_serves_its_metrics_only_over_tls(tmp_path):
    credentials = Credentials("secret", TlsFiles(tmp_path / "tls"))
    Authority(tmp_path / "authority").issue(credentials.tls, "host", ["127.0.0.1"])
    daemon = SimpleNamespace(
        name="master",
        metrics_listen="127.0.0.1:0",
        settings=SimpleNamespace(home=tmp_path, credentials=credentials),
        advertised="127.0.0.1:{}".format,
    )
    disks = Reading("disks", "Disks.", {'a "disk"\n': 1}, "disk")
    serve_metrics(daemon, SimpleNamespace(readings=lambda: [disks], problems=list))
    (address,) = json.loads(target_file(tmp_path, "master").read_text())[0]["targets"]
    bearer = {"Authorization": f"Bearer {metrics_token(credentials)}"}

    reply = requests.get(f"https://{address}/metrics", headers=bearer, verify=credentials.tls.authority)
    assert r'rackwise_disks{disk="a \"disk\"\n"} 1.0' in reply.text
    with pytest.raises(requests.ConnectionError):
        requests.get(f"http://{address}/metrics", headers=bearer)
