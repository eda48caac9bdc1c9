"""Our members of etcd, when one has lost its disk."""

import contextlib
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from cluster.certificates import Authority
from cluster.etcd import _ask, _find_place
from cluster.ports import free_addresses
from dfs.errors import Unavailable
from dfs.master.failover.etcd import Etcd, get, put
from dfs.settings import Credentials, Settings, TlsFiles
from tests.needs import needs_etcd
from tests.waiting import wait_until


@needs_etcd
def test_a_wiped_member_waits_for_the_one_that_has_the_last_write(tmp_path):
    Settings(tmp_path, "cluster", (), (), Credentials("secret")).save()
    tls = TlsFiles(tmp_path / "tls")
    Authority(tmp_path / "authority").issue(tls, "etcd", ["127.0.0.1"])
    names, addresses = ["newest", "wiped", "lagging"], free_addresses(6)
    clients, peers = (
        dict(zip(names, addresses[:3], strict=True)),
        dict(zip(names, addresses[3:], strict=True)),
    )
    running = {}

    def start(*starting):
        for name in starting:
            options = {"home": tmp_path, "name": name, "data-dir": tmp_path / name, "etcd-tls": tls.folder}
            options |= {"listen": clients[name], "listen-peer": peers[name]}
            flags = [f"--{option}={value}" for option, value in options.items()]
            flags += [f"--peer={one}={clients[one]},{peers[one]}" for one in names]
            running[name] = subprocess.Popen([sys.executable, "-P", "-m", "cluster.etcd", *flags])

    def kill(*ending):
        for name in ending:
            running[name].kill()
            running.pop(name).wait()
            wait_until(lambda name=name: _ask(peers[name], tls, "/members") is None)

    def through(name, act):
        def attempt():
            with contextlib.suppress(Unavailable):
                return [act(Etcd([f"https://{clients[name]}"], tls))]

        return wait_until(attempt)[0]

    try:
        start(*names)
        for name in names:
            through(name, lambda etcd: etcd.read(get(b"key")))
        kill("lagging")
        through("newest", lambda etcd: etcd.swap(b"key", None, [put(b"key", b"last")]))
        kill("newest", "wiped")
        shutil.rmtree(tmp_path / "wiped")

        for name in ("wiped", "lagging"):
            start(name)
            wait_until(lambda name=name: _ask(peers[name], tls, "/members") is not None)
            assert _ask(peers["wiped"], tls, "/members") == []
        start("newest")
        assert through("wiped", lambda etcd: etcd.read(get(b"key"))) == [[b"last"]]
    finally:
        kill(*running)


FOUNDER = {"id": 1, "name": "blank", "peerURLs": ["https://blank-peer"]}
SERVED = {**FOUNDER, "clientURLs": ["https://blank"]}


@pytest.mark.parametrize(
    ("other", "newest", "after_replay", "place"),
    [
        pytest.param([], [], [], "new", id="all are blank"),
        pytest.param([], [FOUNDER], [FOUNDER], "new", id="one founder is ahead"),
        pytest.param([FOUNDER], [FOUNDER], [FOUNDER], "new", id="both founders are ahead"),
        pytest.param([FOUNDER], None, None, "", id="the one that knows is down"),
        pytest.param([FOUNDER], [FOUNDER], [SERVED], "", id="the one that knows is replaying its log"),
        pytest.param([], [FOUNDER], [SERVED], "", id="the only one with a log is replaying it"),
    ],
)
def test_a_blank_member_founds_only_if_no_member_can_have_seen_it_serve(
    monkeypatch, other, newest, after_replay, place
):
    answers = {"other-peer": other, "newest-peer": newest}

    def replay(*_):
        answers["newest-peer"] = after_replay
        return True

    monkeypatch.setattr(
        "cluster.etcd._ask",
        lambda address, _, path, *__: replay() if path == "/health" else answers.get(address),
    )
    monkeypatch.setattr("cluster.etcd.time", SimpleNamespace(sleep=replay))
    rounds = iter([False] * 10)
    stopping = SimpleNamespace(is_set=lambda: next(rounds, True), wait=lambda _: None)
    peers = {name: [name, f"{name}-peer"] for name in ("blank", "other", "newest")}
    assert _find_place(SimpleNamespace(name="blank", stopping=stopping), peers, None) == place
