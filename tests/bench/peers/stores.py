"""SeaweedFS and MooseFS, each with three replicas, behind the few calls that the benchmarks time."""

import contextlib
import http.client
import os
import shutil
import subprocess
import threading
import urllib.request

from tests.bench.measuring import Missing
from tests.waiting import wait_until

READ_BYTES = 4 << 20


class Daemons(contextlib.ExitStack):
    def __init__(self, folder, *programs):
        super().__init__()
        for program in programs:
            if not shutil.which(program):
                raise Missing(f"`{program}` is not on the PATH")
        self.folder = folder
        folder.mkdir()
        self.callback(shutil.rmtree, folder)

    def spawn(self, *command):
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, cwd=self.folder)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def subfolder(self, name):
        (self.folder / name).mkdir()
        return self.folder / name


class SeaweedFS(Daemons):
    def __init__(self, folder):
        super().__init__(folder, "weed")
        self._threads = threading.local()

    def start(self):
        here, master = "-ip=127.0.0.1", "-master=127.0.0.1:9333"
        settings = ["-peers=none", "-defaultReplication=020", "-telemetry=false"]
        self.spawn("weed", "master", here, f"-mdir={self.subfolder('master')}", *settings)
        for rack in range(3):
            place = [f"-rack=r{rack}", f"-port={8080 + rack}", f"-dir={self.subfolder(f'volume{rack}')}"]
            self.spawn("weed", "volume", here, master, "-max=16", *place)
        self.spawn("weed", "filer", here, master, "-defaultReplicaPlacement=020")
        wait_until(self._takes_writes)

    def put(self, source, name):
        with source.open("rb") as file:
            connection = self._connection()
            connection.request("PUT", name, headers={"Content-Length": source.stat().st_size})
            connection.sock.sendfile(file)
            self._response().read()

    def blocks(self, name):
        self._connection().request("GET", name)
        return blocks_of(self._response())

    def write(self, name, data):
        self._call("PUT", name, data)

    def read(self, name):
        return self._call("GET", name)

    def remove(self, name):
        self._call("DELETE", name)

    def make_folder(self, name):
        """The filer makes folders as it needs them."""

    def forget_cache(self):
        """The client has none."""

    def _takes_writes(self):
        with contextlib.suppress(OSError):
            urllib.request.urlopen(
                urllib.request.Request("http://127.0.0.1:8888/x", bytes(4096), method="PUT")
            )
            return True

    def _call(self, method, name, body=None):
        self._connection().request(method, name, body)
        return self._response().read()

    def _response(self):
        response = self._connection().getresponse()
        assert response.status < 300, response.read()
        return response

    def _connection(self):
        if not hasattr(self._threads, "connection"):
            self._threads.connection = http.client.HTTPConnection("127.0.0.1", 8888)
        return self._threads.connection


class MooseFS(Daemons):
    # MooseFS refuses 127.x for its master. This address exists only on the benchmark's own loopback.
    ADDRESS = "192.0.2.1"

    def __init__(self, folder, isolated):
        if not isolated or os.geteuid():
            raise Missing("it needs root, for FUSE and a network namespace")
        super().__init__(folder, "mfsmaster", "mfschunkserver", "mfsmount")
        self._mount = self.subfolder("mount")
        self._servers = []

    def start(self):
        subprocess.run(["ip", "address", "replace", f"{self.ADDRESS}/32", "dev", "lo"], check=True)
        data = self.subfolder("master")
        shutil.copy("/var/lib/mfs/metadata.mfs.empty", data / "metadata.mfs")
        (data / "exports").write_text("* / rw,alldirs,admin,maproot=0:0\n")
        # Repair starts at once and is not throttled, as ours is once its delay is over.
        settings = {
            "EXPORTS_FILENAME": data / "exports",
            "REPLICATIONS_DELAY_INIT": 0,
            "CHUNKS_LOOP_MIN_TIME": 1,
            "CHUNKS_WRITE_REP_LIMIT": 50,
            "CHUNKS_READ_REP_LIMIT": 50,
        }
        self.spawn("mfsmaster", "-f", "-c", self._configure(data, settings))
        for _ in range(3):
            self.add_server()
        self._mount_it()
        self.callback(subprocess.run, ["umount", "-l", self._mount])
        subprocess.run(["mfssetgoal", "-r", "3", self._mount], check=True, capture_output=True)
        wait_until(lambda: self.write("/x", b"x") and self.copies("/x") == {3})

    def add_server(self):
        data = self.subfolder(f"server{len(self._servers)}")
        (data / "disk").mkdir()
        (data / "disks").write_text(f"{data / 'disk'}\n")
        settings = {
            "HDD_CONF_FILENAME": data / "disks",
            "MASTER_HOST": self.ADDRESS,
            "MASTER_RECONNECTION_DELAY": 1,
            "CSSERV_LISTEN_PORT": 9422 + len(self._servers),
        }
        self._servers.append(self.spawn("mfschunkserver", "-f", "-c", self._configure(data, settings)))
        log = self.folder / "log"
        wait_until(lambda: log.read_text().count("chunkserver register end") >= len(self._servers))

    def lose_a_server(self, name):
        """Kill the oldest, and wait until the file has lost copies and got them back."""
        next(server for server in self._servers if server.poll() is None).kill()
        wait_until(lambda: self.copies(name) != {3})
        wait_until(lambda: self.copies(name) == {3})

    def copies(self, name):
        """The numbers of copies that the file's chunks have."""
        report = subprocess.check_output(["mfscheckfile", self._path(name)], text=True)
        return {int(line.split()[2]) for line in report.splitlines() if "chunks with" in line}

    def put(self, source, name):
        shutil.copyfile(source, self._path(name))

    def blocks(self, name):
        with open(self._path(name), "rb", buffering=0) as file:
            yield from blocks_of(file)

    def write(self, name, data):
        with open(self._path(name), "wb", buffering=0) as file:
            return file.write(data)

    def read(self, name):
        with open(self._path(name), "rb", buffering=0) as file:
            return file.read()

    def remove(self, name):
        os.remove(self._path(name))

    def make_folder(self, name):
        os.mkdir(self._path(name))

    def forget_cache(self):
        subprocess.run(["umount", self._mount], check=True)
        self._mount_it()

    def _mount_it(self):
        command = ["mfsmount", self._mount, "-H", self.ADDRESS]
        wait_until(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, stderr=-2).returncode == 0)

    def _path(self, name):
        return f"{self._mount}{name}"

    def _configure(self, data, settings):
        settings = {"WORKING_USER": "root", "WORKING_GROUP": "root", "DATA_PATH": data, **settings}
        (data / "cfg").write_text("".join(f"{name} = {value}\n" for name, value in settings.items()))
        return data / "cfg"


def blocks_of(stream):
    buffer = memoryview(bytearray(READ_BYTES))
    while length := stream.readinto(buffer):
        yield buffer[:length]
