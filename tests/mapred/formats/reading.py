"""Reads and writes files in memory, the way a job does."""

import io

from mapred import formats


def settings(side, options):
    return {f"rackwise.{side}.{name}": value for name, value in options.items()}


def prepare(files, name="text", skip_header=False, **options):
    """The probed spec and the sources for some bytes, or for a dict of them by path."""
    files = {"/in/a": files} if isinstance(files, bytes) else files
    sources = [formats.MemorySource(path, data) for path, data in files.items()]
    spec = formats.input_spec(name, settings("input", options), skip_header=skip_header)
    return formats.probe(spec, sources), sources


def batches(spec, sources, split_bytes=1 << 40, batch_bytes=1 << 20):
    """Each piece is read by a reader of its own, as by separate tasks."""
    for source in sources:
        for start in range(0, max(source.size, 1), split_bytes):
            yield from formats.read(spec, source, start, min(start + split_bytes, source.size), batch_bytes)


def objects(found):
    return [record for batch in found for record in batch.objects()]


def records(files, name="text", **options):
    return objects(batches(*prepare(files, name, **options)))


def assert_same_at_every_split(spec, sources, expected, batch_bytes=1 << 20):
    for split_bytes in range(1, max(source.size for source in sources) + 2):
        assert objects(batches(spec, sources, split_bytes, batch_bytes)) == expected, split_bytes


def written(name, *writes, **options):
    sink = io.BytesIO()
    writer = formats.open_writer(formats.output_spec(name, settings("output", options)), sink)
    for keys, values in writes:
        writer.write(keys, values)
    writer.close()
    return sink.getvalue()


class WatchedSource(formats.MemorySource):
    """Remembers the ranges that were read."""

    def __init__(self, path, data):
        super().__init__(path, data)
        self.reads = []

    def read(self, offset, length):
        assert 0 <= offset <= offset + length <= self.size
        self.reads.append((offset, offset + length))
        return super().read(offset, length)

    def bytes_read_outside(self, start, end):
        return sum(high - low - max(0, min(high, end) - max(low, start)) for low, high in self.reads)
