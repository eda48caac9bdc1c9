"""Jobs whose tasks stop at a gate, so that a test can strike at an exact point. See `Gate`."""

import os
import random
import time
from pathlib import Path

import mapred


class Gated(mapred.Job):
    def add_options(self, parser):
        parser.add_argument("--gate")

    def stop_at(self, point):
        """Waits while the point is closed. The first few tasks to come may be let through."""
        gate = Path(self.options.gate)
        if getattr(self, point, False) or not (gate / point).exists():
            return
        setattr(self, point, True)
        for ticket in gate.glob(f"{point}.pass.*"):
            try:
                ticket.unlink()
                return
            except FileNotFoundError:
                continue
        self.set_status(f"at {point}")
        (gate / f"{point}.waiting.{os.getpid()}").touch()
        while (gate / point).exists():
            time.sleep(0.02)

    def mapper_init(self):
        self.stop_at("map")

    def reducer_init(self):
        self.stop_at("shuffle")


class WordCount(Gated):
    def mapper(self, _, line):
        self.increment_counter("input", "lines")
        for word in line.split():
            yield word, 1

    def combiner(self, word, counts):
        yield word, sum(counts)

    def reducer(self, word, counts):
        self.increment_counter("output", "words")
        yield word, sum(counts)
        self.stop_at("reduce")


class Sort(Gated):
    def batch_mapper(self, lines):
        self.increment_counter("input", "lines", len(lines))
        yield lines, None

    def batch_reducer(self, lines, _):
        self.increment_counter("output", "lines", len(lines))
        yield None, lines
        self.stop_at("reduce")


class StopsMidway(WordCount):
    """Crashes the first time that it meets one line, and hangs the first time at another."""

    def mapper(self, _, line):
        if line in ("100", "250") and not (met := Path(self.options.gate, line)).exists():
            met.touch()
            if line == "100":
                os._exit(1)
            self.set_status("stopped")
            time.sleep(3600)
        yield from super().mapper(_, line)


class Scatter(Gated):
    """Gives each line a random key, so a map that runs again has another output."""

    def mapper(self, _, line):
        yield random.random(), line

    def reducer(self, _, lines):
        for line in lines:
            yield None, line


class Swallowing(WordCount):
    def reducer(self, word, counts):
        try:
            yield word, sum(counts)
        except Exception:
            yield word, -1


class TwoSteps(WordCount):
    """How many words occur how often."""

    def steps(self):
        return [
            mapred.Step(mapper=self.mapper, reducer=self.reducer),
            mapred.Step(mapper_init=self.mapper_init, mapper=self.by_count, aggregate="sum"),
        ]

    def by_count(self, _, count):
        yield count, 1


class UnevenParquet(Gated):
    """Only the last part has fractions."""

    output_format = "parquet"

    def mapper(self, _, line):
        yield int(line), None

    def partitioner(self, number, reducers):
        return number

    def reducer(self, number, _):
        yield None, 2.5 if number == 2 else number


class StuckOnHotKey(Gated):
    def mapper(self, _, line):
        for word in line.split():
            yield word, line

    def reducer(self, word, lines):
        if word == "hot":
            self.stop_at("reduce")
        yield word, sum(1 for _ in lines)
