"""A job that puts markup wherever a job can put text. Its first map fails once, and all wait at a gate."""

import sys
import time
from pathlib import Path

import mapred

MARKUP = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"


class MarkedUp(mapred.Job):
    def add_options(self, parser):
        parser.add_argument("--gate")

    def mapper_init(self):
        self.increment_counter("__proto__", MARKUP, 2**60)
        print(MARKUP, file=sys.stderr)
        try:
            Path(f"{self.options.gate}.failed").touch(exist_ok=False)
        except FileExistsError:
            while Path(self.options.gate).exists():
                time.sleep(0.05)
        else:
            raise ValueError(f"once: {MARKUP}")

    def mapper(self, _, line):
        yield line, 1

    def reducer(self, line, counts):
        yield line, sum(counts)
