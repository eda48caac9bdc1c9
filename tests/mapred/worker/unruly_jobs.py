"""Jobs that misbehave in the way that --misdeed names, at the line `bad`."""

import ctypes
import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import mapred


def square(number):
    return number * number


class Unruly(mapred.Job):
    def add_options(self, parser):
        parser.add_argument("--misdeed")
        parser.add_argument("--notes", help="a folder in which the test finds process ids")

    def mapper(self, _, line):
        if line.startswith("bad"):
            self.note(os.getpid())
            getattr(self, self.options.misdeed)()
        yield line, 1

    def reducer(self, line, counts):
        yield line, sum(counts)

    def note(self, pid):
        Path(self.options.notes, str(pid)).touch()

    def draw(self):
        import numpy as np

        self.increment_counter("drawn", str(np.random.random()), 1)

    def use_a_pool(self):
        with ProcessPoolExecutor(1) as pool:
            pool.submit(square, 1).result()
        multiprocessing.set_start_method("fork")
        with ProcessPoolExecutor(2) as pool:
            self.increment_counter("pool", "sum", sum(pool.map(square, [2, 3])))

    def hang(self):
        time.sleep(3600)

    def dawdle(self):
        for _ in range(12):
            self.set_status("still here")
            time.sleep(0.1)

    def leak(self):
        hoard = []
        for _ in range(40):
            hoard.append(b"x" * 5_000_000)
        self.hang()

    def leak_in_a_child(self):
        subprocess.run([sys.executable, "-c", "import time; hoard = b'x' * 200_000_000; time.sleep(3600)"])

    def segfault(self):
        ctypes.string_at(0)

    def exit(self):
        sys.exit(3)

    def vanish(self):
        print("last words")
        os._exit(0)

    def divide(self):
        return 1 / 0

    def fail_twice(self):
        if len(os.listdir(self.options.notes)) <= 2:
            raise ConnectionError("not yet")

    def fill_the_disk(self):
        usage = shutil.disk_usage(".")
        shutil.disk_usage = lambda _: usage._replace(free=usage.total // 10_000)

    def flood(self):
        for number in range(20_000):
            print(number, "x" * 100)

    def leave_children(self):
        # One in a session of its own, and one whose parent is gone as well.
        self.note(subprocess.Popen(["sleep", "3600"], start_new_session=True).pid)
        self.note(int(subprocess.check_output("setsid sleep 3600 >/dev/null 2>&1 & echo $!", shell=True)))
        Path("litter").mkdir()
        Path("litter/file").touch()
        Path("litter").chmod(0o500)

    def leave_children_and_hang(self):
        self.leave_children()
        self.hang()

    def leave_children_and_crash(self):
        self.leave_children()
        self.segfault()

    def kill_the_fork_server(self):
        if len(os.listdir(self.options.notes)) == 1:
            os.kill(os.getppid(), 9)
            self.hang()

    def look_around(self):
        print("grpc" in sys.modules, dict(os.environ), Path("/proc/self/cmdline").read_bytes())
