"""Jobs whose tasks doze, so that faults find them running though they cost little. Workers load this file."""

import os
import random
import time

import mapred

_DOZE_S = 0.4


def doze(chance):
    if random.random() < chance:
        time.sleep(_DOZE_S)


class WordsByCount(mapred.Job):
    def steps(self):
        return [mapred.Step(mapper=self.words, reducer=self.total), mapred.Step(reducer=self.listed)]

    def words(self, _, line):
        doze(0.005)
        self.increment_counter("records", "lines")
        for word in line.split():
            yield word, 1

    def total(self, word, counts):
        doze(0.01)
        yield sum(counts), word

    def listed(self, count, words):
        self.increment_counter("records", "counts")
        yield count, " ".join(words)


class Scatter(mapred.Job):
    """No two attempts of a map agree, and each signs both its records and its counters."""

    def mapper_init(self):
        self.signature = os.urandom(6).hex()

    def mapper(self, _, line):
        doze(0.005)
        self.increment_counter("signatures", self.signature)
        yield int.from_bytes(os.urandom(1)), f"{self.signature} {line}"

    def reducer(self, _, lines):
        doze(0.02)
        for line in lines:
            yield None, line
