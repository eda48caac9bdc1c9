import pytest

from tests.bench import digests, storage
from tests.bench.datasets import record_blocks
from tests.bench.digests import RecordAudit
from tests.bench.report import report
from tests.bench.results import Outcome, Reading, Results


def records(count):
    (block,) = record_blocks(100 * count)
    return sorted(block.splitlines(keepends=True))


def audit(lines):
    return RecordAudit([b"".join(lines[:20]), b"".join(lines[20:])])


def test_the_audit_passes_the_sorted_records():
    audit(records(50)).require_sorted_form_of(audit(records(50)[::-1]))


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda lines: lines[1:], "49 came out"),
        (lambda lines: [lines[1], *lines[1:]], "not those"),
        (
            lambda lines: [lines[0][:48] + lines[1][48:], lines[1][:48] + lines[0][48:], *lines[2:]],
            "not those",
        ),
        (lambda lines: [lines[1], lines[0], *lines[2:]], "out of order"),
        (lambda lines: lines[30:] + lines[:30], "out of order"),
    ],
)
def test_the_audit_finds_lost_repeated_mixed_and_misplaced_records(spoil, complaint):
    with pytest.raises(AssertionError, match=complaint):
        audit(spoil(records(50))).require_sorted_form_of(audit(records(50)))


def test_digests_ignore_only_order_quotes_and_spaces():
    def digest(*parts):
        return digests.of_output("ratings", parts)

    assert digest(b'"1"\t23\n', b"2\t[1, 2]\n") == digest(b"2\t[1,2]\n1\t23\n")
    assert digest(b"1\t23\n") != digest(b"12\t3\n")
    assert digests.of_output("sort", [b"a\n", b"b\n"]) != digests.of_output("sort", [b"b\n", b"a\n"])


def test_the_saved_report_shows_misses_wins_of_peers_failures_and_disagreements(tmp_path):
    results = Results(tmp_path / "results.json")
    results.runs["run"] = {"machine": "m", "commit": "c", "ours": {}, "peers": {}, "scale": 1}
    for workload, system, fields in [
        (storage.PUT, storage.API, {"tries_s": [2, 1], "is_ours": True}),
        (storage.PUT, storage.MOOSE, {"tries_s": [5, 4]}),
        (storage.PUT, storage.SEAWEED, {"tries_s": [9, 1, 0.5]}),
        (storage.GET, storage.API, {"tries_s": [7], "trouble": "hung"}),
        ("grep", "batch", {"digests": {"input": "a"}}),
        ("grep", "Dask", {"digests": {"input": "b"}}),
        ("idle", "Rackwise", {"readings": [Reading("CPU", 2.5, "%", at_most=2)]}),
    ]:
        results.add(Outcome(workload, system, "run", **fields))
    results.save()
    text = report(Results(results.path))
    assert "| 2.00 s | 1.00 s: 0.50× (≥ 2, **missed**, peer wins) | 4.00 s: 2.00× (≥ 2) |" in text
    assert "| CPU | 2.50 % | ≤ 2, **missed** |" in text
    assert "Missed targets: 2." in text
    assert "batch gave a; Dask gave b" in text
    assert "get 1 GiB, Python client: hung" in text
    assert "7.00 s" not in text
