"""docs/hosts.md, followed word for word on three machines, with their traffic captured."""

import re
import sys
import tomllib
from collections import Counter
from pathlib import Path

import psutil
import pytest

from tests.cluster.hosts.machines import machines
from tests.needs import needs_programs, needs_root
from tests.waiting import wait_until

HERE = Path(__file__).parent
MANUAL = (HERE.parents[2] / "docs" / "hosts.md").read_text()
CLIENT = "export RACKWISE_HOME=$PWD/rackwise-setup/client\n"


def below(started, last_words):
    """The process that a machine's shell ended up running."""
    found = psutil.Process(started.pid).children(recursive=True)
    return [process for process in found if last_words in " ".join(process.cmdline())][-1]


@needs_root
@needs_programs("etcd", "ip", "ss", "tcpdump", "systemd-analyze")
@pytest.mark.timeout(400)
def test_three_hosts_set_up_by_the_manual_count_words_and_show_strangers_nothing(tmp_path):
    topology, hand_out, start, count_words = re.findall(r"```\w+\n(.*?)```", MANUAL, re.DOTALL)
    addresses = {name: host["address"] for name, host in tomllib.loads(topology)["hosts"].items()}
    with machines(tmp_path, addresses) as (desk, hosts):
        logs = {name: tmp_path / f"{name}.log" for name in [*hosts, "capture"]}
        capture = desk.spawn(
            "exec tcpdump -Z root -U --immediate-mode -B 65536 -i lan -w traffic", logs["capture"]
        )
        wait_until(lambda: "listening" in logs["capture"].read_text())

        (desk.folder / "topology.toml").write_text(topology)
        desk.run(hand_out)
        started = {name: host.spawn(start, logs[name]) for name, host in hosts.items()}
        for name, process in started.items():
            wait_until(
                lambda n=name, p=process: "of this host is ready" in logs[n].read_text() or p.poll(), 120
            )
            assert process.poll() is None, logs[name].read_text()
        printed = desk.run(count_words)
        zen = (desk.folder / "zen.txt").read_text()
        counts = dict(line.split("\t") for line in printed.splitlines() if "\t" in line)
        assert counts == {word: str(count) for word, count in Counter(zen.split()).items()}
        assert (printed.count("up, leader"), printed.count("up, standby")) == (2, 4)

        listening = [
            f"{addresses[name]}:{line.split()[3].rpartition(':')[2]}"
            for name, host in hosts.items()
            for line in host.run("ss -Hltn").splitlines()
        ]
        assert len(listening) == 3 * 10
        assert (
            desk.run(f"{CLIENT}{sys.executable} -P {HERE}/strangers.py {' '.join(listening)}").split()
            == listening
        )

        desk.run(CLIENT + "cluster drain birch; cluster undrain birch; cluster backup metadata")
        hosts["alder"].run("systemd-analyze verify /etc/rackwise/rackwise.service")

        desk.run("echo sent in the clear on purpose > /dev/udp/10.0.0.11/9")
        wait_until(lambda: b"in the clear on purpose" in (desk.folder / "traffic").read_bytes())
        below(capture, "tcpdump").terminate()
        capture.wait()
        assert "\n0 packets dropped by kernel" in logs["capture"].read_text()
        traffic = (desk.folder / "traffic").read_bytes()
        secret = (desk.folder / "rackwise-setup/client/secret").read_text().strip()
        for private in (secret, "zen.txt", "Namespaces", *filter(None, zen.splitlines())):
            assert private.encode() not in traffic

        for process in started.values():
            below(process, "cluster host").terminate()
        for name, process in started.items():
            assert process.wait(60) == 0
            assert logs[name].read_text().count(" stopped\n") >= 5 and secret not in logs[name].read_text()
            assert hosts[name].run("ss -Hltn") == ""
