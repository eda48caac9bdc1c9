"""Three master processes and one real etcd, with no nodes. Each master's line to etcd can be cut."""

import contextlib
import dataclasses
import shutil
import signal
import socket
import subprocess
import sys
import threading

from cluster.ports import free_addresses
from dfs.client import Client
from dfs.errors import Unavailable
from dfs.master.failover.etcd import Etcd
from dfs.master.failover.log import Log
from dfs.master.failover.peers import Peers
from dfs.net.protocol import split_address
from dfs.settings import Credentials, Settings
from tests.waiting import wait_until

MASTERS = range(3)


class LoneEtcd:
    def __init__(self, folder):
        self.folder = folder
        self.address, self._peer = free_addresses(2)
        self.log = Log(Etcd([f"http://{self.address}"], None), "cluster")
        self.start()

    def start(self):
        client, peer = f"http://{self.address}", f"http://{self._peer}"
        flags = {
            "data-dir": self.folder,
            "listen-client-urls": client,
            "advertise-client-urls": client,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
            "heartbeat-interval": 20,
            "election-timeout": 100,
        }
        command = ["etcd", *(f"--{flag}={value}" for flag, value in flags.items())]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_until(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        with contextlib.suppress(Unavailable):
            return [self.log.head()]


class Line:
    """Relays TCP. While `toward` or `back` is clear, what goes that way is lost."""

    def __init__(self, target):
        self.toward, self.back = threading.Event(), threading.Event()
        self.mend()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, args=[target], daemon=True).start()

    def mend(self):
        self.toward.set()
        self.back.set()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self, target):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(
                    target=self._relay, args=[self._listener.accept()[0], target], daemon=True
                ).start()

    def _relay(self, near, target):
        with contextlib.suppress(OSError), near, socket.create_connection(split_address(target)) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=_pump, args=[far, near, self.back], daemon=True).start()
            _pump(near, far, self.toward)


def _pump(source, sink, is_open):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            if is_open.is_set():
                sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


class Trio:
    def __init__(self, home, etcd):
        self.etcd = etcd
        self.settings = Settings(home, "cluster", tuple(free_addresses(3)), (), Credentials("secret"))
        self.settings.save()
        self.lines = [Line(etcd.address) for _ in MASTERS]
        self.client = Client.connect(self.settings)
        self.namespace = self.client.namespace
        self.processes = {}
        self._peers = Peers(self.settings)

    def folder(self, master):
        return self.settings.home / f"master-{master}"

    def command(self, master):
        return [
            *(sys.executable, "-P", "-m", "dfs.master", f"--home={self.settings.home}"),
            *(f"--name={master}", f"--data-dir={self.folder(master)}", "--log-size=16KiB"),
            f"--listen={self.settings.dfs_masters[master]}",
            f"--etcd={self.lines[master].url}",
        ]

    def start(self, *masters):
        for master in masters:
            self.processes[master] = subprocess.Popen(self.command(master))

    def kill(self, *masters, by=signal.SIGKILL):
        for master in masters:
            self.processes[master].send_signal(by)
        for master in masters:
            self.processes.pop(master).wait()

    def wipe(self, master):
        shutil.rmtree(self.folder(master))

    def only(self, master):
        """A client that knows no other master, and does not retry."""
        address = self.settings.dfs_masters[master]
        return Client.connect(
            dataclasses.replace(self.settings, dfs_masters=(address,), connect_timeout_s=0.3)
        )

    def refusal(self, master):
        with self.only(master) as client:
            try:
                client.admin.status()
            except Unavailable as error:
                return str(error)
        return ""

    def leader_first(self):
        self.client.admin.status()
        leader = int(self.etcd.log.head().leader)
        return leader, *(master for master in MASTERS if master != leader)

    def headers(self):
        return {int(standing.name): standing.header for _, standing in self._peers.ask()}

    def await_agreement(self):
        def agreed():
            headers, head = list(self.headers().values()), self.etcd.log.head()
            return (
                head and headers == [headers[0]] * len(self.processes) and headers[0].log_position == head.end
            )

        self.client.admin.status()
        wait_until(lambda: self.headers() and agreed())

    def names(self):
        return [status.path for status in self.namespace.listdir("/")]

    def close(self):
        self.kill(*self.processes)
        self.client.close()
        for line in self.lines:
            line.close()
