"""SeaweedFS and MooseFS, each with three replicas, behind the few calls that the benchmarks time."""

import contextlib
import functools
import http.client
import os
import re
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.bench.measuring import Missing
from tests.waiting import wait_until

READ_BYTES = 4 << 20
_IDLE_S = 2
# MooseFS counts in whole seconds how long a chunk stays locked after a write or a copy.
_CHUNK_LOCK_S = 2


class Daemons(contextlib.ExitStack):
    def __init__(self, bench, *programs):
        super().__init__()
        if not bench.isolated:
            raise Missing("its ports are fixed, so it needs a network namespace")
        for program in programs:
            if not shutil.which(program):
                raise Missing(f"`{program}` is not on the PATH")
        self.folder = bench.scratch / "store"
        self.folder.mkdir()

    def spawn(self, *command):
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, cwd=self.folder)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def subfolder(self, name):
        (self.folder / name).mkdir()
        return self.folder / name


class HttpFiles:
    """PUT and GET on a local port, over one lasting connection for each thread."""

    def __init__(self, port):
        self._port = port
        self._threads = threading.local()

    def put(self, source, name):
        with source.open("rb") as file:
            self._request("PUT", name, headers={"Content-Length": source.stat().st_size})
            self._connection().sock.sendfile(file)
            self._response().read()

    def blocks(self, name):
        self._request("GET", name)
        return blocks_of(self._response())

    def call(self, method, name, body=None):
        self._request(method, name, body)
        return self._response().read()

    def _request(self, *request, **more):
        # Servers drop idle connections.
        if time.monotonic() - getattr(self._threads, "used_s", 0) > _IDLE_S:
            self._connection().close()
        self._threads.used_s = time.monotonic()
        self._connection().request(*request, **more)

    def _response(self):
        response = self._connection().getresponse()
        assert response.status < 300, response.read()
        return response

    def _connection(self):
        if not hasattr(self._threads, "connection"):
            self._threads.connection = http.client.HTTPConnection("127.0.0.1", self._port)
        return self._threads.connection


class SeaweedFS(Daemons):
    FILER_PORT = 8888

    def __init__(self, bench):
        super().__init__(bench, "weed")
        self._filer = HttpFiles(self.FILER_PORT)
        self.put, self.blocks = self._filer.put, self._filer.blocks
        self.write = functools.partial(self._filer.call, "PUT")
        self.read = functools.partial(self._filer.call, "GET")
        self.remove = functools.partial(self._filer.call, "DELETE")

    def start(self):
        here, master = "-ip=127.0.0.1", "-master=127.0.0.1:9333"
        settings = ["-peers=none", "-defaultReplication=020", "-telemetry=false"]
        self.spawn("weed", "master", here, f"-mdir={self.subfolder('master')}", *settings)
        for rack in range(3):
            place = [f"-rack=r{rack}", f"-port={8080 + rack}", f"-dir={self.subfolder(f'volume{rack}')}"]
            self.spawn("weed", "volume", here, master, "-max=16", *place)
        self.spawn("weed", "filer", here, master, "-defaultReplicaPlacement=020")
        wait_until(self._takes_writes)

    def make_folder(self, name):
        """The filer makes folders as it needs them."""

    def forget_cache(self):
        """The client has none."""

    def _takes_writes(self):
        """Just after its start, the filer fails some of the writes that come at once."""
        with contextlib.suppress(OSError, AssertionError), ThreadPoolExecutor(8) as pool:
            return list(pool.map(self._write_anew, range(400)))

    def _write_anew(self, number):
        # A connection that has failed cannot be used again.
        return HttpFiles(self.FILER_PORT).call("PUT", f"/warm/{number}", bytes(4096))


class MooseFS(Daemons):
    # MooseFS refuses 127.x for its master. This address exists only on the benchmark's own loopback.
    ADDRESS = "192.0.2.1"

    def __init__(self, bench):
        if not os.access("/dev/fuse", os.W_OK):
            raise Missing("it needs /dev/fuse")
        super().__init__(bench, "mfsmaster", "mfschunkserver", "mfsmount")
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
            self._start_server()
        self._mount_it()
        self.callback(subprocess.run, ["umount", "-l", self._mount])
        subprocess.run(["mfssetgoal", "-r", "3", self._mount], check=True, capture_output=True)
        # What is removed would otherwise stay, and be repaired too.
        subprocess.run(["mfssettrashtime", "-r", "0", self._mount], check=True, capture_output=True)
        wait_until(lambda: self.write("/x", b"x") and self.copies("/x") == {3})

    def add_server(self):
        """Ready for a repair. One that finds no room, or a locked chunk, is put off for up to a minute."""
        time.sleep(_CHUNK_LOCK_S)
        before_bytes = shutil.disk_usage(self._mount).total
        self._start_server()
        wait_until(lambda: shutil.disk_usage(self._mount).total > 1.2 * before_bytes)

    def _start_server(self):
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
        """Kill the oldest of four, and wait until the newest has every chunk of the file.

        The count of copies can fall and rise between two looks, so this goes by the chunks' files. One
        that is still being copied has version 0 in its name.
        """
        report = subprocess.check_output(["mfsfileinfo", self._path(name)], text=True)
        wanted = {f"chunk_{chunk}.mfs" for chunk in re.findall(r"\b[0-9A-F]{16}_[0-9A-F]{8}\b", report)}
        assert wanted, report
        disk = self.folder / f"server{len(self._servers) - 1}/disk"
        next(server for server in self._servers if server.poll() is None).kill()
        wait_until(lambda: wanted <= {file for _, _, files in os.walk(disk) for file in files}, 80)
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
        """In the foreground, so that it is a child of ours and its memory counts."""
        client = self.spawn("mfsmount", "-f", self._mount, "-H", self.ADDRESS)
        wait_until(lambda: client.poll() is not None or self._mount.is_mount())
        assert self._mount.is_mount(), (self.folder / "log").read_text()[-200:]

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
