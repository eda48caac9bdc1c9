import json
import subprocess
import sys

import pytest
import requests

from cluster.certificates import Authority
from dfs.metrics.targets import metrics_token, target_file
from dfs.settings import Credentials, Settings, TlsFiles
from tests.dfs.metrics import bare_daemon


def test_the_web_stack_is_loaded_by_the_first_scrape_and_speaks_only_tls(tmp_path):
    credentials = Credentials("secret", TlsFiles(tmp_path / "tls"))
    Authority(tmp_path / "authority").issue(credentials.tls, "host", ["127.0.0.1"])
    Settings(tmp_path, "id", (), (), credentials).save()
    options = [f"--home={tmp_path}", f"--data-dir={tmp_path}", "--name=bare", "--metrics=127.0.0.1:0"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, bare_daemon.__file__, *options], **pipes) as daemon:
        assert daemon.stdout.readline() == "\n"
        (address,) = json.loads(target_file(tmp_path, "bare").read_text())[0]["targets"]
        bearer = {"Authorization": f"Bearer {metrics_token(credentials)}"}

        reply = requests.get(f"https://{address}/metrics", headers=bearer, verify=credentials.tls.authority)
        assert r'rackwise_disks{disk="a \"disk\"\n"} 1.0' in reply.text
        with pytest.raises(requests.ConnectionError):
            requests.get(f"http://{address}/metrics", headers=bearer)
        assert daemon.communicate("\n")[0] == "prometheus_client starlette uvicorn\n"
