"""Short summaries of results, equal only if the results are, and cheap enough for the full size."""

import numpy as np
import xxhash

RECORD_BYTES = 100
_MULTIPLIERS = np.random.default_rng(0).integers(1 << 32, size=RECORD_BYTES // 4, dtype=np.uint32) | 1


def of_bytes(blocks):
    digest, length = xxhash.xxh3_64(), 0
    for block in blocks:
        digest.update(block)
        length += len(block)
    return f"{length} bytes, {digest.hexdigest()}"


def of_output(program, parts):
    """For a sort, of the bytes in order; otherwise of the lines in any order, quoting and spacing."""
    if program == "sort":
        return of_bytes(parts)
    count = total = 0
    for part in parts:
        lines = bytes(part).translate(None, b'" ').replace(b"\t\n", b"\n").splitlines()
        if program == "mean":
            lines = [b"%b\t%.9f" % (movie, float(mean)) for movie, mean in map(bytes.split, lines)]
        count += len(lines)
        total += sum(map(xxhash.xxh3_64_intdigest, lines))
    assert count, "the job wrote nothing"
    return f"{count} lines, {total % (1 << 64):016x}"


class RecordAudit:
    """Of a stream of 100-byte records: how many, a digest that ignores their order, and that order."""

    def __init__(self, blocks):
        """Each block holds whole records."""
        self.count = self.digest = 0
        self.is_sorted = True
        last = b""
        for block in filter(len, blocks):
            records = np.frombuffer(block, f"S{RECORD_BYTES}")
            self.is_sorted = (
                self.is_sorted and last <= records[0] and bool((records[:-1] <= records[1:]).all())
            )
            last = records[-1]
            self.count += len(records)
            self.digest = (self.digest + _sum_of_hashes(block)) % (1 << 64)

    def require_sorted_form_of(self, source):
        assert self.count == source.count, f"{source.count:,} records went in and {self.count:,} came out"
        assert self.digest == source.digest, "the records that came out are not those that went in"
        assert self.is_sorted, "the output is out of order"


def _sum_of_hashes(block):
    hashes = (np.frombuffer(block, np.uint32).reshape(-1, len(_MULTIPLIERS)) @ _MULTIPLIERS).astype(np.uint64)
    # Not linear, or records could swap parts unnoticed.
    hashes *= np.uint64(0x9E3779B97F4A7C15)
    hashes ^= hashes >> np.uint64(29)
    return int(hashes.sum())
